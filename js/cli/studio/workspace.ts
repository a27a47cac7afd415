/** The edited file together with the Agent that is served from it, which follows it. */

import { unwatchFile, watchFile } from "node:fs";
import { relative } from "node:path";
import { Sandbox, ToolRegistry } from "../../index.js";
import { messageOf } from "../failure.js";
import { definitionProblems, failureWarnings } from "../files.js";
import { isError } from "../problems.js";
import type { Project } from "../project.js";
import { outlineOf } from "../report/outline.js";
import type { Serving } from "../serve.js";
import { readContents, writeContents } from "./file.js";
import type { Check, FileState, Library } from "./protocol.js";

const WATCH_MS = 500;

export class Workspace {
  readonly #file: string;
  readonly #serving: Serving;
  #state: FileState | undefined;
  #turn: Promise<unknown> = Promise.resolve();
  readonly #follow = () => void this.read();

  /** Polling sees a file that is replaced or comes later, and works on any file system. */
  constructor(file: string, serving: Serving) {
    this.#file = file;
    this.#serving = serving;
    watchFile(file, { interval: WATCH_MS, persistent: false }, this.#follow);
  }

  get project(): Project {
    return this.#serving.project(this.#file);
  }

  /** Resolves once new runs use this version, if they can. */
  read(): Promise<FileState> {
    return this.#inTurn(() => this.#refresh());
  }

  /** Gives nothing, and writes nothing, unless the file is at `revision`. */
  write(text: string, revision: string): Promise<FileState | undefined> {
    return this.#inTurn(async () => {
      const now = readContents(this.#file);
      if (now.revision !== revision || now.unreadable) return undefined;
      if (now.text !== text) writeContents(this.#file, text);
      return await this.#refresh();
    });
  }

  #inTurn<T>(task: () => Promise<T>): Promise<T> {
    const done = this.#turn.then(task);
    this.#turn = done.catch(() => {});
    return done;
  }

  async #refresh(): Promise<FileState> {
    const contents = readContents(this.#file);
    if (this.#state?.revision === contents.revision) return this.#state;
    let [agentId, unserved] = [this.#state?.agentId, undefined as string | undefined];
    if (contents.text !== undefined) {
      try {
        unserved = (await this.#serving.reload(this.#file)).find(isError)?.message;
        if (unserved === undefined) agentId = JSON.parse(withoutBom(contents.text)).id;
      } catch (error) {
        unserved = messageOf(error);
      }
    }
    const served = { ...(agentId && { agentId }), ...(unserved && { unserved }) };
    this.#state = { file: relative(".", this.#file), ...contents, ...served };
    return this.#state;
  }

  /** What `ditto check` says of the text, and its outline if it compiles. */
  check(withBom: string): Check {
    const source = { file: this.#file, text: withoutBom(withBom) };
    const found = this.project.check(source);
    const compiles = definitionProblems(source).length === 0;
    if (!compiles) return { problems: found };
    const problems = [...found, ...failureWarnings(source)];
    return { problems, outline: outlineOf(JSON.parse(source.text)) };
  }

  /** Tools that the Sandbox denies are listed too: using one gives a problem that says how to permit it. */
  library(): Library {
    const { workers, supplies } = this.#offer();
    const { config, host } = this.project;
    const registry = new ToolRegistry();
    for (const tool of supplies.tools ? this.project.workers.tools : []) registry.register(tool);
    const services = { sandbox: new Sandbox(config.workspace, { tools: ["*"] }) };
    return {
      nodeTypes: [...new Set(workers.flatMap(({ nodeTypes }) => nodeTypes))],
      tools: registry.list({ services } as Parameters<ToolRegistry["list"]>[0]),
      servers: supplies.servers ?? [],
      model: (host.config ?? config).model,
    };
  }

  #offer() {
    const { workers, mcpFile } = this.project;
    const servers = mcpFile?.servers.map(({ name }) => name);
    return workers.offer(true, servers);
  }

  async close(): Promise<void> {
    unwatchFile(this.#file, this.#follow);
    await this.#turn;
  }
}

export const withoutBom = (text: string) => text.replace(/^\uFEFF/, "");
