// The project of `ditto init`, with a model on a loopback server that does what the user's message says.

import { mkdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { json as bodyOf } from "node:stream/consumers";
import { sse } from "../providers/support.mjs";
import { listen } from "../support/http.mjs";
import { projectRoot } from "../support/process.mjs";
import { project, ref } from "./support.mjs";

const chunk = (delta, finish_reason = null) => ({ choices: [{ index: 0, delta, finish_reason }] });

/**
 * | The message          | The model                                                       |
 * | `call NAME JSON`     | Calls that tool, and then says `Got: ` and the result           |
 * | `repeat NAME JSON`   | Calls it at every step                                          |
 * | `hang`               | Writes `Half`, and never ends                                   |
 * | `refuse`             | Gives HTTP 401                                                  |
 * | Any other            | Says `Heard ` and each of the user's messages, `ESC` as that key |
 */
function answer({ messages }, response) {
  const said = messages.filter(({ role }) => role === "user").map(({ content }) => content);
  const [, verb, name, given] = /^(\w*) ?(\S*) ?(.*)/s.exec(said.at(-1));
  if (verb === "refuse")
    return response.writeHead(401).end(JSON.stringify({ error: { message: "Wrong key" } }));
  response.writeHead(200, { "content-type": "text/event-stream" });
  if (verb === "hang") return response.write(sse(chunk({ content: "Half" })));
  const { role, content } = messages.at(-1);
  if (verb === "repeat" || (verb === "call" && role === "user")) {
    const call = { index: 0, id: "c", type: "function", function: { name, arguments: given } };
    return response.end(sse(chunk({ tool_calls: [call] }, "tool_calls"), "[DONE]"));
  }
  const [first, rest] = role === "tool" ? ["Got: ", content] : ["Heard ", said.join(" + ")];
  const last = chunk({ content: rest.replaceAll("ESC", "\x1b") }, "stop");
  response.end(sse(chunk({ content: first }), last, "[DONE]"));
}

export function install({ cwd }) {
  mkdirSync(join(cwd, "node_modules/@codesoul-co"), { recursive: true });
  symlinkSync(projectRoot, join(cwd, "node_modules/@codesoul-co/ditto"));
}

export async function assistant(t, files = {}, variables = {}) {
  const requests = [];
  const origin = await listen(t, async (request, response) => {
    requests.push(await bodyOf(request));
    answer(requests.at(-1), response);
  });
  const folder = project(t, files, variables);
  install(folder);
  await folder.ditto(["init"]);
  const example = readFileSync(join(folder.cwd, ".env.example"), "utf8");
  folder.write(
    ".env",
    example
      .replace("PRESET=openai", "PRESET=vllm")
      .replace("BASE_URL=", `BASE_URL=${origin}/v1`)
      .replace("gpt-5-mini", "tiny"),
  );
  return { ...folder, requests };
}

export const agentNode = (id, fields) => ({
  id,
  kind: "agent",
  input: ref("input.message"),
  ...fields,
});

/** A definition like `chat.json`, with these `fields` and further `graphs`. */
export const chatting = (fields, graphs) => ({
  version: 1,
  id: "demo",
  graphs: {
    main: {
      nodes: [agentNode("chat", { thread: ref("input.thread"), ...fields })],
      output: ref("nodes.chat.text"),
    },
    ...graphs,
  },
});

/** `chat` has the sub-agent `clerk`, which has the tool `pay`. */
export const delegating = chatting(
  { tools: ["note", { graph: "clerk", description: "Pays", inputSchema: { type: "object" } }] },
  { clerk: { nodes: [agentNode("ask", { tools: ["pay"] })], output: ref("nodes.ask.text") } },
);
export const DELEGATE = `call clerk ${JSON.stringify({ message: 'call pay {"amount":5}' })}`;
