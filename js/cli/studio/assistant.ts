/** Has the configured model propose a change, and lets it mend what the compiler finds. It has no tools. */

import { type AgentAnswer, type ConfiguredAgent, createAgent } from "../../index.js";
import { definitionOf } from "../host.js";
import { isError } from "../problems.js";
import { instructions, listed, request } from "./prompt.js";
import type { Proposal } from "./protocol.js";
import { type Workspace, withoutBom } from "./workspace.js";

const MAX_ANSWERS = 3;

/** JSON has no line that begins with a fence, though a text in it may hold one. */
const BLOCK = /^[ \t]*```[ \t]*\w*[ \t]*\r?\n(\s*\{[\s\S]*?)\n[ \t]*```/gm;

const ASKING = {
  version: 1,
  id: "studio-assistant",
  graphs: {
    main: {
      nodes: [
        {
          id: "ask",
          kind: "agent",
          instructions: { $ref: "input.instructions" },
          input: { $ref: "input.messages" },
        },
      ],
      output: { $ref: "nodes.ask" },
    },
  },
} as const;

export class Assistant {
  readonly #workspace: Workspace;
  #agent: Promise<ConfiguredAgent> | undefined;

  constructor(workspace: Workspace) {
    this.#workspace = workspace;
  }

  async propose(text: string, wish: string, signal: AbortSignal): Promise<Proposal> {
    const workspace = this.#workspace;
    this.#agent ??= this.#create();
    const agent = await this.#agent;
    const content = request(withoutBom(text), workspace.check(text).problems, wish);
    const messages = [{ role: "user", content }];
    const input = { instructions: instructions(workspace.library()), messages };
    let best: Proposal | undefined;
    for (let count = 1; count <= MAX_ANSWERS; count++) {
      const answer = (await agent.run(input, { signal })) as AgentAnswer;
      if (answer.stopReason === "max_tokens") {
        throw new Error("the answer was cut off: raise maxTokens in ditto.yaml");
      }
      const { summary, json } = parts(answer.text ?? "");
      if (json === undefined) return best ?? { summary, problems: [] };
      const { problems } = workspace.check(json);
      if (!problems.some(({ code }) => code === "INVALID_JSON")) {
        // A later summary tells of the mending, and not of the change.
        best = { summary: best?.summary || summary, definition: JSON.parse(json), problems };
      }
      if (best && !problems.some(isError)) break;
      const mend = `${listed(problems.filter(isError))}\n\nGive the whole definition again.`;
      messages.push(
        { role: "assistant", content: answer.text ?? "" },
        { role: "user", content: mend },
      );
    }
    if (!best) throw new Error(`none of ${MAX_ANSWERS} answers was JSON`);
    return best;
  }

  #create(): Promise<ConfiguredAgent> {
    const { config, host, workers } = this.#workspace.project;
    const asking = Object.entries(workers.for(ASKING)).filter(([, worker]) =>
      definitionOf(worker).capabilities.includes("INFER.REASONING.SAMPLE"),
    );
    return createAgent(ASKING, { config, ...host, workers: Object.fromEntries(asking) });
  }

  async close(): Promise<void> {
    await (await this.#agent?.catch(() => undefined))?.close();
  }
}

function parts(answer: string): { summary: string; json?: string } {
  if (answer.trimStart().startsWith("{")) return { summary: "", json: answer };
  const [block, json] = [...answer.matchAll(BLOCK)].at(-1) ?? [];
  if (block === undefined || json === undefined) return { summary: answer.trim() };
  return { summary: answer.replace(block, "").trim(), json };
}
