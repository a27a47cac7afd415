// A stored run whose calls take uneven times, against the same run unstored.

import { setTimeout as sleep } from "node:timers/promises";
import { openRunStore } from "@codesoul-co/ditto/backends";
import { agent, harness, node, ref } from "../__test__/support/agent.mjs";
import { newFile } from "./files.mjs";
import { report, timeEach } from "./measure.mjs";

const [FAST_MS, SLOW_MS] = [20, 200];
const waiting = { type: "T.WAIT" };
const nodes = { "T.WAIT": (milliseconds) => sleep(milliseconds, milliseconds) };

function unevenElements() {
  const items = Array.from({ length: 64 }, (_, n) => (n % 8 === 0 ? SLOW_MS : FAST_MS));
  const each = node("each", [], ref("item"), { ...waiting, forEach: { items, concurrency: 8 } });
  return { main: { nodes: [each], output: ref("nodes.each") }, expected: items };
}

/** They take the same time in all, but each is slow at the steps where the other is fast. */
function unequalBranches() {
  const branch = (name, times) =>
    times.map((time, n) => node(`${name}${n}`, n > 0 ? [`${name}${n - 1}`] : [], time, waiting));
  const steps = [
    ...branch("a", [SLOW_MS, FAST_MS, SLOW_MS, FAST_MS]),
    ...branch("b", [FAST_MS, SLOW_MS, FAST_MS, SLOW_MS]),
  ];
  return {
    main: { nodes: steps, output: [ref("nodes.a3"), ref("nodes.b3")] },
    expected: [FAST_MS, SLOW_MS],
  };
}

export async function run() {
  const store = openRunStore(newFile());
  const workloads = {
    "forEach of 64, one in eight slow": unevenElements(),
    "two branches of unequal steps": unequalBranches(),
  };
  for (const [label, { main, expected }] of Object.entries(workloads)) {
    const subject = harness(agent(main), { nodes });
    const options = { concurrency: 8 };
    const times = await timeEach(
      {
        stored: () => store.run(subject, null, options),
        unstored: () => subject.run(null, options),
      },
      { rounds: 7, expected },
    );
    report(`B10 ${label}`, {
      ours: times.stored / 1000,
      reference: times.unstored / 1000,
      name: "unstored",
      unit: "ms",
      atMost: 1.1,
    });
  }
  await store.close();
}
