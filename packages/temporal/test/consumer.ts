// Compiled against the installed package, and never run.

import type { CompiledAgent, ConfiguredAgent, DittoRuntime } from "@codesoul-co/ditto";
import { createTemporalWorker, type HostedAgent } from "@codesoul-co/ditto-temporal";
import { createTemporalClient } from "@codesoul-co/ditto-temporal/client";
import type { Client } from "@temporalio/client";

export function serve(agent: ConfiguredAgent) {
  // @ts-expect-error: the version is required.
  createTemporalWorker(agent, { taskQueue: "orders" });
  return createTemporalWorker(agent, {
    taskQueue: "orders",
    version: "1",
    maxConcurrentActivityTaskExecutions: 10,
    onBoundary: ({ iteration }) => ({ pause: iteration === 1 }),
  });
}

export function host(compiled: CompiledAgent, runtime: DittoRuntime): HostedAgent {
  return { compiled, run: (input, options) => compiled.run(runtime, input, options) };
}

export const ask = (client: Client) =>
  createTemporalClient(client, { taskQueue: "chats" }).start("turn-1", "Hello", { user: "ada" });

export async function settle(client: Client): Promise<void> {
  const run = createTemporalClient(client, { taskQueue: "orders" }).get("order-7");
  const status = await run.wait();
  // @ts-expect-error: a run that has ended has no turn.
  status.turn;
  if (status.phase !== "uncertain") return;
  const found = status.nodes.map(({ id, idempotencyKey }) => [id, { output: idempotencyKey }]);
  await run.answer(status.turn, { resolutions: Object.fromEntries(found) });
}
