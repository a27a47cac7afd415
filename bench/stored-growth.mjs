// How a stored run's CPU time and file grow with its size. Each run fails at its last call, and is
// then resumed and listed by a store that has not seen it before.

import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { rmSync, statSync } from "node:fs";
import { createAgent, createInferWorker, extendWorker } from "@codesoul-co/ditto";
import { openRunStore } from "@codesoul-co/ditto/backends";
import { agent, node, op, ref, repeating } from "../__test__/support/agent.mjs";
import { config } from "../__test__/support/runtime.mjs";
import { newFile } from "./files.mjs";
import { median, report } from "./measure.mjs";

const ROUNDS = 5;

const list = (length, make = (index) => index) => Array.from({ length }, (_, index) => make(index));

/** Texts that share nothing with each other. */
const texts = (count, length) =>
  list(count, (n) =>
    createHash("shake256", { outputLength: length / 2 })
      .update(`${n}`)
      .digest("hex"),
  );

/** Counts the calls of a run, and fails the one whose number is `failing`. */
const calls = { count: 0, failing: 0 };
function counted(output) {
  if (++calls.count === calls.failing) throw new Error("The line went dead");
  return output;
}

function echoing(main, outputOf) {
  const worker = extendWorker("T", { nodes: { ECHO: async (n) => counted(outputOf(n)) } });
  return createAgent(agent(main), { config, workers: { worker } });
}

async function elements(size) {
  const each = node("each", [], ref("item"), { forEach: { items: ref("input") } });
  const subject = await echoing({ nodes: [each], output: ref("nodes.each") }, (n) => n + 1);
  return { size, subject, input: list(size), expected: list(size, (n) => n + 1) };
}

async function chain(size) {
  const outputs = texts(size, 10_000);
  const nodes = list(size, (n) => node(`n${n}`, n > 0 ? [`n${n - 1}`] : [], n));
  const subject = await echoing({ nodes, output: ref(`nodes.n${size - 1}`) }, (n) => outputs[n]);
  return { size, subject, input: null, expected: outputs.at(-1) };
}

/** Each turn adds a question, sends the whole conversation to a model, and adds the answer. */
async function conversation(size) {
  const answers = texts(size, 500);
  const question = { role: "user", content: "And what happened then?" };
  const answer = (turn) => ({ role: "assistant", content: answers[turn] });
  const invoke = async ({ messages }) =>
    counted({ message: answer(messages.length >> 1), finishReason: "stop" });
  const request = { model: { provider: "instant", model: "m" }, messages: ref("input") };
  const reply = node("reply", [], request, {
    type: "INFER.REASONING.SAMPLE",
    require: { path: "status", equals: "success" },
  });
  const messages = ref("state.messages");
  const loop = repeating({
    maxIterations: size,
    state: { messages: [] },
    input: op("append", messages, question),
    assign: { messages: op("concat", messages, [question, ref("result")]) },
    until: op("gte", op("length", messages), 2 * size),
  });
  const main = { nodes: [reply], output: ref("nodes.reply.output.message") };
  const infer = createInferWorker({ providers: { instant: { invoke } } });
  const subject = await createAgent(agent(main, { loop }), { config, workers: { infer } });
  const expected = { messages: list(size, (turn) => [question, answer(turn)]).flat() };
  return { size, subject, input: null, expected };
}

/** The CPU time of all threads, in milliseconds. */
async function cpuOf(work) {
  globalThis.gc();
  const before = process.cpuUsage();
  const result = await work();
  const { user, system } = process.cpuUsage(before);
  return { result, cpu: (user + system) / 1000 };
}

async function unstored({ subject, input, expected }) {
  Object.assign(calls, { count: 0, failing: 0 });
  const { result, cpu } = await cpuOf(() => subject.run(input));
  assert.deepEqual(result, expected);
  return { cpu };
}

async function stored({ size, subject, input, expected }) {
  Object.assign(calls, { count: 0, failing: size });
  const path = newFile();
  // Making the file costs the same at any size, and would hide growth.
  const first = openRunStore(path);
  const { result, cpu } = await cpuOf(async () => {
    await assert.rejects(first.run(subject, input, { id: "job" }));
    await first.close();
    const second = openRunStore(path);
    const [{ id }] = (await second.get("job")).uncertain;
    const output = await second.resume(subject, "job", { resolutions: { [id]: { retry: true } } });
    const [{ status }] = await second.list();
    await second.close();
    return { output, status };
  });
  assert.deepEqual(result, { output: expected, status: "completed" });
  assert.equal(calls.count, size + 1);
  const file = statSync(path).size / 1000;
  rmSync(path);
  return { cpu, file };
}

/** The median costs of each contender. After a round to warm up, they take turns. */
async function measureEach(...contenders) {
  const samples = contenders.map(() => []);
  for (let round = -1; round < ROUNDS; round++) {
    for (const [at, work] of contenders.entries()) {
      const sample = await work();
      if (round >= 0) samples[at].push(sample);
    }
  }
  return samples.map((all) => ({
    cpu: median(all.map(({ cpu }) => cpu)),
    file: median(all.map(({ file }) => file)),
  }));
}

function reportGrowth(label, cost, large, small) {
  report(`B11 ${label}, ${cost === "cpu" ? "CPU" : cost}`, {
    ours: large[cost],
    reference: small[cost],
    name: "a tenth",
    unit: cost === "cpu" ? "ms" : "KB",
    atMost: 13,
  });
}

export async function run() {
  for (const [label, prepare, size] of [
    ["forEach of 10,000", elements, 10_000],
    ["chain of 300 outputs of 10 KB", chain, 300],
  ]) {
    const jobs = [await prepare(size), await prepare(size / 10)];
    const costs = await measureEach(...jobs.map((job) => () => stored(job)));
    for (const cost of ["cpu", "file"]) reportGrowth(label, cost, ...costs);
  }

  // Every turn sends all earlier ones, so its CPU time is quadratic even when nothing is stored.
  const [long, short] = [await conversation(1000), await conversation(100)];
  const [large, plainLarge, small, plainSmall] = await measureEach(
    ...[long, short].flatMap((job) => [() => stored(job), () => unstored(job)]),
  );
  for (const [turns, ours, reference] of [
    ["100", small, plainSmall],
    ["1,000", large, plainLarge],
  ]) {
    report(`B11 conversation of ${turns} turns, CPU`, {
      ours: ours.cpu,
      reference: reference.cpu,
      name: "unstored",
      unit: "ms",
      atMost: 3,
    });
  }
  reportGrowth("conversation of 1,000 turns", "file", large, small);
}
