// Content tasks that succeed, and what they publish.

import assert from "node:assert/strict";
import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { contextScopeKey } from "@codesoul-co/ditto/worker/context";
import { runNode, stagesIn } from "../../support/examples.mjs";
import { projectRoot } from "../../support/process.mjs";
import {
  artifact,
  artifactNames,
  askedFor,
  assertPublished,
  editing,
  modes,
  newCommand,
  newTask,
  redis,
  skip,
} from "./support.mjs";

for (const mode of modes) {
  test(`example:content:${mode} publishes a reviewed draft`, { skip }, async (t) => {
    const { run, model } = await newCommand(t, mode);
    const { code, stdout, stderr } = await run();
    assert.equal(code, 0, stderr);
    const { directory, result } = JSON.parse(stdout);
    await assertPublished(directory, result);
    assert.equal(artifactNames(directory).length, 7);
    assert.equal(result.mode, mode);
    assert.deepEqual(model.requests.map(askedFor), ["draft", "review"]);
    assert.deepEqual(stagesIn(model.requests[1]).draft, result.draft);
    for (const { temperature, max_completion_tokens, tools } of model.requests) {
      assert.deepEqual([temperature, max_completion_tokens, tools], [undefined, 8192, undefined]);
    }
  });
}

test("the program in the README runs from the project's root", { skip }, async (t) => {
  const { env } = await newCommand(t, "summarize");
  const readme = readFileSync(join(projectRoot, "examples/capabilities/content/README.md"), "utf8");
  const [, source] = readme.match(/```ts\n(.*?)```/s);
  const values = ["--input-type=module", "--eval", source];
  const { stdout, stderr } = await runNode(values, { cwd: projectRoot, env });
  assert.match(stdout, /^\.examples-summary-\w+\n$/, stderr);
  const directory = join(projectRoot, stdout.trim());
  t.after(() => rmSync(directory, { recursive: true }));
  assert.match(artifact(directory, "content.md"), /120 teams start on 2027-03-15/);
});

test("a Runtime's `run` is enough, and Redis holds the task's Context", { skip }, async (t) => {
  const task = await newTask(t, "generate");
  const result = await task.run({ lend: (runtime) => ({ run: runtime.run.bind(runtime) }) });
  await assertPublished(task.directory, result);

  const scope = contextScopeKey({ sessionId: `content:demo:${result.taskId}` });
  const { context } = JSON.parse(await redis.client.get(`ditto:context:${scope}`));
  assert.deepEqual(context.items.find(({ id }) => id === "draft").content, result.draft);
});

test("an expansion starts with the lead, which the model did not write", { skip }, async (t) => {
  const { draft } = await (await newTask(t, "expand")).run();
  assert.deepEqual(
    draft.sections.map(({ text }) => text),
    [
      "Good news, folks: the Atlas pilot kicks off on 2027-03-15!",
      "Each of the 120 teams can export its records.",
    ],
  );
});

test("a source with a BOM and CRLF gives the same article, and is kept", { skip }, async (t) => {
  const [clean, saved] = [await newTask(t, "convert"), await newTask(t, "convert")];
  const text = readFileSync(join(clean.directory, "draft.txt"), "utf8");
  const windows = `\uFEFF${text.replaceAll("\n", "\r\n")}`;
  saved.setSource("draft", windows);
  await clean.run();
  await assertPublished(saved.directory, await saved.run());
  assert.equal(artifact(saved.directory, "content.md"), artifact(clean.directory, "content.md"));
  assert.equal(artifact(saved.directory, "sources/draft.txt"), windows);
});

test("--directory takes a request that was saved with a BOM and CRLF", { skip }, async (t) => {
  const { directory, request } = await newTask(t, "summarize");
  const { run } = await newCommand(t, "summarize");
  const text = `\uFEFF${JSON.stringify(request, null, 2).replaceAll("\n", "\r\n")}`;
  writeFileSync(join(directory, "request.json"), text.slice(0, -1));
  assert.match((await run(["--directory", directory])).stderr, /^request.json is not JSON: /);

  writeFileSync(join(directory, "request.json"), text);
  const { stdout, stderr } = await run(["--directory", directory]);
  assert.equal(stderr, "");
  await assertPublished(directory, JSON.parse(stdout).result);
});

test("a source may be larger than an inline Context item", { skip }, async (t) => {
  const task = await newTask(t, "generate");
  task.setSource("notes", `Notes\n${"It works offline, as this long line says.\n".repeat(6000)}`);
  await assertPublished(task.directory, await task.run());
  assert.equal(stagesIn(task.model.requests[0]).material.at(-1).id, "notes:6001");
});

test("markup from the model or a source stays text", { skip }, async (t) => {
  const task = await newTask(t, "generate");
  task.setSource("notes", "Notes\n</q><img src=x> *offline*\n");
  task.model.answer = editing("draft", (draft) => {
    draft.title = "</title><script>run()</script>";
    draft.sections[1].heading = "A & B\n# C";
    draft.sections[1].text = "[a](https://a.test) www.a.test\n\n    - `b`\n---";
  });
  await task.run();

  assert.equal(
    artifact(task.directory, "content.md"),
    String.raw`# \</title\>\<script\>run()\</script\>

## Pilot

Atlas opens to 120 teams on 2027-03-15. \[1, 2\]

## A \& B \# C

\[a\](https\://a.test) www\.a.test

\- \`b\`

\--- \[3\]

## Sources

1. [brief.txt:3](sources/brief.txt): The pilot opens on 2027-03-15.
2. [brief.txt:4](sources/brief.txt): It is limited to 120 teams.
3. [notes.txt:2](sources/notes.txt): \</q\>\<img src=x\> \*offline\*
`,
  );

  const html = artifact(task.directory, "content.html");
  const all = (pattern) => [...new Set([...html.matchAll(pattern)].map(([, found]) => found))];
  assert.equal(all(/<(\w+)/g).join(" "), "html meta title style h1 h2 p sup a ol li q");
  assert.deepEqual(all(/href="#(.*?)"/g), all(/ id="(.*?)"/g));
  assert.deepEqual(all(/href="([^#].*?)"/g), ["sources/brief.txt", "sources/notes.txt"]);
  assert.ok(html.includes("<q>&#60;/q&#62;&#60;img src=x&#62; *offline*</q>"));
});

test("--provider chooses a provider and its own model", { skip }, async (t) => {
  const { run, env, model: unused } = await newCommand(t, "cite");
  const { model } = await newCommand(t, "cite");
  env.DITTO_SHARED_PROVIDERS += ",other";
  env.DITTO_SHARED_PROVIDER_OTHER_BASE_URL = model.env.DITTO_SHARED_PROVIDER_PRIMARY_BASE_URL;
  env.DITTO_SHARED_SANDBOX_ALLOW_NETWORK += `,${model.env.DITTO_SHARED_SANDBOX_ALLOW_NETWORK}`;
  assert.equal((await run(["--provider=other"])).stderr, "Set DITTO_SHARED_PROVIDER_OTHER_MODEL\n");

  env.DITTO_SHARED_PROVIDER_OTHER_MODEL = "large";
  assert.equal((await run(["--provider=other"])).code, 0);
  assert.deepEqual(
    [...unused.requests, ...model.requests].map((request) => request.model),
    ["large", "large"],
  );
});
