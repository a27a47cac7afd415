// Open runs survive an upgrade only if the new code understands what the old code stored.
//
// Never change a file in histories/. RECORD_HISTORY=NAME adds those of this release under NAME.

import assert from "node:assert/strict";
import { once as event } from "node:events";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { test } from "node:test";
import { checkpointState, createAgent, extendWorker } from "@codesoul-co/ditto";
import { createAgentActivities } from "@codesoul-co/ditto-temporal";
import { asyncLocalStorage } from "@temporalio/activity";
import { historyToJSON } from "@temporalio/common/lib/proto-utils";
import { Worker } from "@temporalio/worker";
import { node, rounds } from "./support/agents.mjs";
import { options, signal, useServer } from "./support/queue.mjs";
import { bundleWorkflow } from "./support/sdk.mjs";

const folder = new URL("histories/", import.meta.url);
const read = (name) => JSON.parse(readFileSync(new URL(name, folder), "utf8"));
const names = readdirSync(folder);
const workflowBundle = await bundleWorkflow();

const definition = rounds(node("pay"));
const PAY = async (round) => `paid ${round}`;
const hooks = {
  beforeNode: ({ input }) => ({ suspend: input === 0 }),
  onBoundary: ({ iteration }) => ({ pause: iteration === 1 }),
};

for (const name of names) {
  test(`the workflow replays ${name}`, () =>
    Worker.runReplayHistory({ workflowBundle }, read(name)));
}

test("a history that the workflow would not have made is noticed", async () => {
  const text = JSON.stringify(read(names[0])).replaceAll("dittoAdvance", "other");
  await assert.rejects(Worker.runReplayHistory({ workflowBundle }, JSON.parse(text)), {
    name: "DeterminismViolationError",
  });
});

test("the activity gives the stored result for each stored request", async (t) => {
  const app = extendWorker("APP", { nodes: { PAY } });
  const agent = await createAgent(definition, { workers: { app } });
  t.after(agent.close);
  const { dittoAdvance } = createAgentActivities(agent, { version: "1", ...hooks });
  const decode = ({ payloads }) => JSON.parse(Buffer.from(payloads[0].data, "base64"));
  const phases = new Set();
  for (const { events } of names.map(read)) {
    const { workflowId } = events[0].workflowExecutionStartedEventAttributes;
    const eventAt = (id) => events[id - 1];
    for (const { activityTaskCompletedEventAttributes: done } of events) {
      if (!done) continue;
      const { input } = eventAt(done.scheduledEventId).activityTaskScheduledEventAttributes;
      const { attempt } = eventAt(done.startedEventId).activityTaskStartedEventAttributes;
      const stored = decode(done.result);
      // That one was cut short by its worker's shutdown.
      if (stored.phase === "saved") continue;
      const context = {
        info: { attempt, workflowExecution: { workflowId } },
        cancellationSignal: new AbortController().signal,
        heartbeat() {},
      };
      const given = await asyncLocalStorage.run(context, () => dittoAdvance(decode(input)));
      assert.deepEqual(JSON.parse(JSON.stringify(given, withoutApproved)), stored);
      phases.add(stored.phase);
    }
  }
  assert.deepEqual([...phases].sort(), [
    "announced",
    "completed",
    "failed",
    "paused",
    "suspended",
    "uncertain",
  ]);
});

/** The stored checkpoints do not list their approved calls. All else, digests too, must be as it was. */
function withoutApproved(key, value) {
  if (key !== "checkpoint" || !value.state.graphCheckpoint) return value;
  const reseal = ({ scope, version, state }, changes) =>
    checkpointState(scope, version, { ...state, ...changes });
  const graphCheckpoint = reseal(value.state.graphCheckpoint, { approved: undefined });
  return reseal(value, { graphCheckpoint });
}

if (process.env.RECORD_HISTORY) {
  const limit = "limit.historyCount.suggestContinueAsNew=60";
  const openQueue = useServer(["--dynamic-config-value", limit]);
  test("record", options, (t) => record(t, openQueue(t), process.env.RECORD_HISTORY));
}

/** One run meets every kind of wait and continues as new, one is denied, and one is cancelled. */
async function record(t, { client, runs, serve }, release) {
  const reached = signal();
  async function hangOnce(round, context) {
    if (round === 0) return PAY(round);
    reached.resolve();
    await event(context.signal, "abort");
    throw context.signal.reason;
  }
  const settings = { ...hooks, identity: "worker", buildId: release };
  const first = await serve(definition, { PAY: hangOnce }, { ...settings, shutdownGraceTime: 0 });
  const answer = async (run, given) => run.answer((await run.wait()).turn, given);
  const [whole, denied, cancelled] = await Promise.all(
    ["whole", "denied", "cancelled"].map((id) => runs.start(id, 2)),
  );
  await answer(denied, { approvals: { pay: false } });
  await cancelled.wait();
  await cancelled.cancel();
  await assert.rejects(answer(whole, {}), /approvals/);
  await answer(whole, { approvals: { pay: true } });
  await answer(whole, { update: { note: "seen" } });
  await reached;
  await first.stop();
  await serve(definition, { PAY }, settings);
  await answer(whole, { resolutions: { pay: { retry: true } } });
  await whole.result();

  for (const { id } of [whole, denied, cancelled]) {
    let runId = (await client.workflow.getHandle(id).describe()).raw.workflowExecutionInfo
      .firstRunId;
    for (let part = 1; runId; part++) {
      const history = await client.workflow.getHandle(id, runId).fetchHistory();
      const file = new URL(`${release}-${id}-${part}.json`, folder);
      writeFileSync(file, `${JSON.stringify(JSON.parse(historyToJSON(history), anonymous))}\n`);
      t.diagnostic(`${file}`);
      runId =
        history.events.at(-1).workflowExecutionContinuedAsNewEventAttributes?.newExecutionRunId;
    }
  }
}

/** Leaves out what tells of the machine that recorded. */
const anonymous = (key, value) => (key === "identity" || key === "stackTrace" ? undefined : value);
