// One turn of a conversation that outlives the process. SQLite keeps every turn, and Redis holds the
// working set: those of the latest turns that fit a token budget.

import { randomUUID } from "node:crypto";
import { mkdir } from "node:fs/promises";
import { parseArgs } from "node:util";
import type { ContextScope } from "@codesoul-co/ditto/contracts";
import {
  createDitto,
  createRuntimeServices,
  graph,
  type ModelSelection,
} from "@codesoul-co/ditto/runtime";
import { createInferWorker, type Message } from "@codesoul-co/ditto/worker/infer";
import { configuredModel } from "../_shared/model.ts";
import { outputOf } from "../_shared/steps.ts";
import { openAgentStorage } from "../_shared/tools/storage/workers.ts";

type Input = { session: string; scope: ContextScope; question: string; model: ModelSelection };
type Turn = { question: string; answer?: string };

const messagesOf = ({ question, answer }: Turn): Message[] => [
  { role: "user", content: question },
  ...(answer === undefined ? [] : [{ role: "assistant", content: answer } as const]),
];

const turn = graph<Input>("turn")
  .node("history", "MEMORY.QUERY", [], ({ session }) => ({
    filter: { session },
    orderBy: [{ field: "number", direction: "desc" }],
    limit: 50,
  }))
  .node("loaded", "CONTEXT.LOAD", ["history"], ({ scope, question }, { history }) => ({
    scope,
    sources: [
      // A turn is one item, so no answer is kept without its question.
      ...outputOf(history)
        .items.toReversed()
        .map(({ id, content }) => ({
          id,
          content: content as Turn,
          source: { uri: `memory:${id}` },
        })),
      { id: "question", content: { question }, metadata: { currentGoal: true } },
    ],
  }))
  .node("context", "CONTEXT.COMPRESS", ["loaded"], ({ scope }) => ({ scope, maxTokens: 4000 }))
  .node("reply", "INFER.REASONING.SAMPLE", ["context"], ({ model }, { context }) => ({
    model,
    messages: [
      { role: "system", content: "You are a helpful assistant. Answer briefly." },
      ...context.items.flatMap(({ content }) => messagesOf(content as Turn)),
    ],
  }))
  .node("saved", "MEMORY.WRITE", ["history", "reply"], ({ session, question }, outputs) => {
    const { message, finishReason } = outputOf(outputs.reply);
    if (finishReason !== "stop") throw new Error(`The model ended with ${finishReason}`);
    const number = Number(outputOf(outputs.history).items[0]?.metadata?.number ?? 0) + 1;
    const content = { question, answer: message.content };
    // Keys are unique, so of two turns that start from the same history only one is saved.
    return { memories: [{ key: `${session}:${number}`, content, metadata: { session, number } }] };
  });

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    session: { type: "string", default: "default" },
    directory: { type: "string", default: ".examples-basics" },
    provider: { type: "string" },
  },
});
const question = positionals.join(" ").trim();
if (!question) throw new Error("Give a message: agent.ts [--session <name>] <message>");

const { config } = createRuntimeServices({});
const model = configuredModel(config, values.provider);
await mkdir(values.directory, { recursive: true });
const storage = await openAgentStorage(values.directory, config);
const runtime = createDitto({ config, workers: [...storage.workers, createInferWorker()] });
try {
  const { session } = values;
  const scope = { sessionId: `chat:${session}`, turnId: randomUUID() };
  const { saved } = await runtime.run(turn, { session, scope, question, model });
  for (const { content } of outputOf(saved)) console.log((content as Turn).answer);
} finally {
  await runtime.close();
  await storage.close();
}
