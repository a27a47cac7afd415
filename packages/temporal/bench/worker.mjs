// A worker process of the benchmark: a Loop of one Node, which waits for `waitMs`.

import { setTimeout as sleep } from "node:timers/promises";
import { fleetSettings, joinFleet } from "../test/support/fleet.mjs";

const { definition, waitMs } = fleetSettings();
await joinFleet(definition, { WAIT: async (round) => (waitMs ? sleep(waitMs, round) : round) });
