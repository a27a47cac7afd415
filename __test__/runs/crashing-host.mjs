// Resumes the run `r`, and kills itself at the chosen hook or effect, or some time after it.
//
//   node crashing-host.mjs STORE TICK [MILLISECONDS]

import { openRuns } from "../support/stores.mjs";
import { ledgerAgent, resolutionsFor } from "./ledger.mjs";

const [path, fatalTick, delay] = process.argv.slice(2);
const die = () => process.kill(process.pid, "SIGKILL");

let ticks = 0;
function tick() {
  if (ticks++ !== Number(fatalTick)) return;
  if (delay === undefined) die();
  setTimeout(die, Number(delay));
}

const store = openRuns(path);
const agent = ledgerAgent(path, tick);
await store.resume(agent, "r", {
  resolutions: resolutionsFor(path, await store.get("r")),
  beforeNode: tick,
  onBoundary: tick,
  onGraph: tick,
});
