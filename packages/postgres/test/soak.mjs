// The chaos test at length.
//
//   node packages/postgres/test/soak.mjs [ROUNDS]

import { test } from "node:test";
import { chaos } from "./support/chaos.mjs";

const rounds = Number(process.argv[2] ?? 50);

test(`${rounds} rounds of SIGKILL, SIGSTOP and a crash of Postgres`, async (t) => {
  t.diagnostic(JSON.stringify(await chaos(t, rounds)));
});
