import { spawnSync } from "node:child_process";

/**
 * The `skip` option of a test that needs something which may be missing. With
 * DITTO_TEST_REQUIRE_ALL set, as in CI, nothing may be missing.
 */
export function skipUnless(present, remedy) {
  if (present) return false;
  if (process.env.DITTO_TEST_REQUIRE_ALL) throw new Error(`This run may skip nothing: ${remedy}`);
  return remedy;
}

export function skipWithoutProgram(program, installLine) {
  const { error } = spawnSync(program, ["--version"], { stdio: "ignore" });
  return skipUnless(!error, `needs ${program}: ${installLine}`);
}

export function skipBeforeNode24() {
  return skipUnless(Number.parseInt(process.versions.node, 10) >= 24, "needs Node 24");
}
