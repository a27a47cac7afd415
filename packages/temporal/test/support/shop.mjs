// A worker process of the chaos test. Each effect is a line in the ledger.

import { appendFileSync, existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { idempotencyKey } from "@codesoul-co/ditto";
import { node, ref, rounds } from "./agents.mjs";
import { fleetSettings, joinFleet } from "./fleet.mjs";

const { directory, crashes } = fleetSettings();

/** Dies at this point if the test wants that, but only the first time. */
function mayCrash(point) {
  const marker = join(directory, point);
  if (!crashes.includes(point) || existsSync(marker)) return;
  writeFileSync(marker, "");
  process.kill(process.pid, "SIGKILL");
}

async function effect(context, round, output) {
  const { executionId, nodeId } = context.execution;
  const name = `${executionId} ${nodeId} ${round}`;
  mayCrash(`before ${name}`);
  const entry = { name, key: idempotencyKey(context), output };
  appendFileSync(join(directory, "ledger"), `${JSON.stringify(entry)}\n`);
  mayCrash(`after ${name}`);
  process.send("effect");
  await sleep(20);
  return output;
}

const pay = node("pay", { dependsOn: ["quote"], input: [ref("input"), ref("nodes.quote")] });
await joinFleet(rounds(node("quote", { idempotent: true }), pay), {
  QUOTE: (round, context) => effect(context, round, 10 + round),
  PAY: ([round, price], context) =>
    effect(context, round, `${context.execution.executionId} paid ${price}`),
});
