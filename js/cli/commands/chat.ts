/** `ditto chat`. */

import { type AgentDefinition, threadsOf } from "../../index.js";
import { converse } from "../chat/conversation.js";
import { defineCommand } from "../command.js";
import { UsageError } from "../failure.js";
import { parseJson, readSource } from "../files.js";
import { withOwnHost } from "../host.js";
import { showProblems } from "../problems.js";
import { PROJECT_OPTIONS, withProject } from "../project.js";
import { ADVANCE_OPTIONS, failedStart, requireSound } from "../run/advance.js";
import { withAgent } from "../run/agent.js";
import { interruptSignal } from "../run/interrupt.js";
import { metadataOf } from "../run/remembered.js";
import { memoryPath, newId, storeWords, USER_OPTION, userOf, withNewStore } from "../store.js";
import { commandLine, counted, printable, stderr } from "../terminal.js";

export const chat = defineCommand({
  summary: "Talk with a definition, a recorded run for each message",
  operands: ["FILE"],
  options: {
    thread: { value: "ID", help: "The conversation to go on with (default: a new one)" },
    ...USER_OPTION,
    ...PROJECT_OPTIONS,
    ...ADVANCE_OPTIONS,
  },
  run([file], options) {
    const { thread = newId({}), json = false, quiet = false } = options;
    if (thread.trim() === "") throw new UsageError("--thread is empty");
    const [source, files] = [readSource(file), withOwnHost(options, file)];
    const runOptions = { ...userOf(options), metadata: metadataOf(files) };
    const checks = { definition: () => source, memoryFile: memoryPath(options) };
    return withProject(files, checks, (project) => {
      requireSound(project);
      const definition = parseJson(source) as AgentDefinition;
      const hasThread = keepsThread(definition);
      const signal = interruptSignal(json || quiet);
      const setting = { project, source, thread, runOptions, signal, json, quiet };
      return withNewStore(options, (store) =>
        withAgent(project, definition, signal, async (agent) => {
          // A mistyped id, or a forgotten --user, would otherwise show only as a model that knows nothing.
          if (hasThread && options.thread !== undefined && !json && !quiet) {
            const earlier = await threadsOf(agent.runtime, { ...userOf(options), signal }).read(
              thread,
            );
            const state =
              earlier.length > 0 ? `has ${counted(earlier.length, "message")}` : "is new";
            stderr.line(stderr.paint("dim", `The thread ${printable(thread)} ${state}.`));
          }
          // A second Ctrl-C leaves without unwinding.
          if (!json) process.once("exit", () => sayHowToContinue(file, { ...options, thread }));
          return converse(agent, { ...setting, store, storeWords: storeWords(options) });
        }).catch((error) => failedStart(error, signal, source, json)),
      );
    });
  },
});

function sayHowToContinue(file: string, { store, ...options }: { store?: string; thread: string }) {
  const words = Object.entries(options).flatMap(([name, value]) =>
    typeof value === "string" ? [`--${name}`, value] : [],
  );
  const line = commandLine("chat", file, ...storeWords({ store }), ...words);
  stderr.line(`To continue this chat: ${line}`);
}

/** Warns if there are agent nodes, and none of them does. */
function keepsThread({ graphs }: AgentDefinition): boolean {
  const nodes = Object.values(graphs).flatMap((graph) => graph.nodes);
  const agents = nodes.filter((node) => node.kind === "agent");
  if (agents.length === 0) return false;
  if (agents.some((node) => node.thread != null)) return true;
  const message = "no agent node has a thread, so each message starts a new conversation";
  const hint = 'add "thread": { "$ref": "input.thread" }';
  showProblems(stderr, [{ severity: "warning", code: "NO_THREAD", message, hint }]);
  return false;
}
