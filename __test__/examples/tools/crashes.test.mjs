// However a run ends, the next one finishes the task, and its effect has happened once.

import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { never } from "../../support/models.mjs";
import { cases } from "./cases.mjs";
import { untilGone, untilRunning } from "./programs.mjs";
import { scenario } from "./support.mjs";

for (const mode of ["message", "system-write", "desktop", "files"]) {
  scenario(mode, "SIGKILL between the effect and its receipt repeats nothing", async (task) => {
    await task.crashes({ fault: "kill-before-commit:receipt" });
    cases[mode].check(task);
    assert.deepEqual(task.stages, ["input", "plan"]);
    await task.succeeds();
    assert.equal(task.model.requests.length, 1);
  });
}

for (const [signal, ends] of [
  ["KILL", (task, options) => task.crashes(options)],
  ["INT", (task, options) => task.fails(/Cancelled by SIGINT/, options)],
]) {
  scenario("desktop", `SIG${signal} with the window open leaves no editor`, async (task, t) => {
    // The screenshot comes right after the save. This stands in for its program, and then waits.
    const program = `#!/bin/sh\nkill -${signal} $PPID\nexec cat\n`;
    writeFileSync(join(task.cwd, "import"), program, { mode: 0o755 });
    await ends(task, { env: { PATH: task.cwd + delimiter + process.env.PATH } });
    assert.equal(task.json("artifacts/note.json").revision, 1);
    await untilGone(t, task.path("artifacts/note.json"));
    await task.succeeds();
  });
}

scenario("system-write", "SIGKILL at each commit in turn loses nothing", async (task) => {
  await task.crashes({ fault: "kill-after-commit:plan" });
  task.assertNoEffect();
  await task.crashes({ fault: "kill-after-commit:receipt" });
  assert.ok(!task.has("artifacts/operation.json"));
  // From here on the CRM is not needed.
  await task.crashes({ fault: "kill-before-commit:report" });
  await task.succeeds({ fault: "targets-down" });
  assert.equal(task.model.requests.length, 1);
});

scenario("system-write", "a later change by someone else survives the resume", async (task) => {
  await task.crashes({ fault: "kill-before-commit:receipt" });
  task.rows("UPDATE tickets SET status = 'waiting', version = 5 WHERE tenant = 'acme'");
  assert.equal((await task.run()).code, 0);
  assert.deepEqual(task.rows("SELECT status FROM tickets WHERE tenant = 'acme'"), [["waiting"]]);
});

scenario("message", "a publication that failed is retried alone", async (task) => {
  await task.checkpoint();
  rmSync(task.path("artifacts"), { recursive: true });
  writeFileSync(task.path("artifacts"), "in the way");
  await task.fails(/artifacts/);
  assert.deepEqual(task.stages, ["input", "plan", "receipt"]);
  rmSync(task.path("artifacts"));
  mkdirSync(task.path("artifacts"));
  await task.succeeds({ fault: "targets-down" });
});

scenario("system-write", "Ctrl-C while the model thinks commits no plan", async (task) => {
  const { answer } = task.model;
  const running = task.run();
  task.model.answer = () => running.child.kill("SIGINT") && never();
  assert.match((await running).stderr, /Cancelled by SIGINT/);
  assert.deepEqual(task.stages, ["input"]);
  task.assertNoEffect();
  task.model.answer = answer;
  await task.succeeds();
});

for (const mode of ["api", "message", "browser"]) {
  scenario(mode, "Ctrl-C ends the wait for a target that hangs", async (task) => {
    await task.fails(/Cancelled by SIGINT/, { fault: "targets-hang-then-ctrl-c" });
    assert.deepEqual(task.stages, ["input", "plan"]);
    task.assertNoEffect();
  });
}

for (const signal of ["SIGINT", "SIGKILL"]) {
  scenario("code", `${signal} also ends the code that is running`, async (task, t) => {
    // The title shows only once the code itself has started.
    const id = randomUUID();
    task.modelChanges({ source: `process.title = "started" + "${id}"; for (;;);` });
    const running = task.run();
    await untilRunning(t, `started${id}`);
    running.child.kill(signal);
    await running;
    await untilGone(t, id);
    assert.deepEqual(task.stages, ["input", "plan"]);
  });
}
