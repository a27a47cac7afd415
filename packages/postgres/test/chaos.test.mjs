import assert from "node:assert/strict";
import { test } from "node:test";
import { chaos } from "./support/chaos.mjs";

const name = "no effect is lost or doubled through SIGKILL, SIGSTOP and a crash of Postgres";

test(name, { timeout: 240_000 }, async (t) => {
  const counts = await chaos(t, 1);
  t.diagnostic(JSON.stringify(counts));
  assert.ok(counts.resolved > 0 && counts.fenced > 0);
});
