// Resumes the run that its parent names. It says "holding" at its first call and stays there until
// the next message, and then says how the resume ended.
//
//   fork("rival-host.mjs", [STORE])

import { once } from "node:events";
import { openRuns } from "../support/stores.mjs";
import { ledgerAgent } from "./ledger.mjs";

const [path] = process.argv.slice(2);
function tell(message) {
  process.send(message);
  return once(process, "message");
}

const store = openRuns(path);
const [id] = await tell("ready");
let held;
const agent = ledgerAgent(path, () => (held ??= tell("holding")));
const outcome = await store.resume(agent, id).catch((it) => it.code);
await tell(outcome);
