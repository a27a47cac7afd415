// Requests, sources, drafts and reviews from which nothing may be published.

import assert from "node:assert/strict";
import { mkdirSync, renameSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { createDitto, createInteractionWorker } from "@codesoul-co/ditto";
import { says, stagesIn } from "../../support/examples.mjs";
import {
  approval,
  artifactNames,
  assertPublished,
  assertStoppedAfter,
  draftFor,
  editing,
  goodAnswer,
  newCommand,
  newTask,
  skip,
} from "./support.mjs";

const badRequests = [
  [/runs generate, and the request is for cite/, (request) => (request.mode = "cite")],
  [/request.id must be/, (request) => (request.id = "a:b")],
  [/request.tenant must be/, (request) => delete request.tenant],
  [/anchors must be three texts/, (request) => request.anchors.pop()],
  [/sources must be a list/, (request) => request.sources.push(null)],
  [/source "brief" is missing/, (request) => request.sources.shift()],
  [/source ids must differ/, ({ sources }) => sources.push(sources[0])],
  [/lower-case letters/, ({ sources }) => (sources[2].id = "../draft")],
];

for (const [reason, spoil] of badRequests) {
  test(`a request is refused: ${reason.source}`, { skip }, async (t) => {
    const task = await newTask(t, "generate");
    spoil(task.request);
    await assert.rejects(task.run(), reason);
    await assertStoppedAfter(task.directory, undefined);
  });
}

const badSources = [
  [/brief.txt does not have the hash/, (_task, path) => writeFileSync(path, "Other\ntext")],
  [/ENOENT.*brief.txt/, (_task, path) => rmSync(path)],
  [/brief.txt is not UTF-8/, (task) => task.setSource("brief", Buffer.from("A\né", "latin1"))],
  [/brief.txt is over 262144 bytes/, (task) => task.setSource("brief", "a\n".repeat(131_073))],
  [/brief.txt needs a title and/, (task) => task.setSource("brief", "Title\n\n")],
  [/is not in the task's directory/, ({ request }) => (request.sources[0].file = "../brief.txt")],
  [
    /brief.txt is not a regular file/,
    (_task, path) => {
      renameSync(path, `${path}.real`);
      symlinkSync(`${path}.real`, path);
    },
  ],
  [
    /folder is not a regular file/,
    ({ request, directory }) => {
      mkdirSync(join(directory, "folder"));
      request.sources[0].file = "folder";
    },
  ],
];

for (const [reason, spoil] of badSources) {
  test(`a source is refused: ${reason.source}`, { skip }, async (t) => {
    const task = await newTask(t, "generate");
    spoil(task, join(task.directory, "brief.txt"));
    await assert.rejects(task.run(), reason);
    await assertStoppedAfter(task.directory, "input");
    assert.deepEqual(task.model.requests, []);
  });
}

const firstText = (change) => (draft) => (draft.sections[0].text = change(draft.sections[0].text));
const quotesAsText = ({ sections: [first] }) =>
  (first.text = first.citations.map(({ quote }) => quote).join(" "));

const badDrafts = [
  ["generate", /INVALID_MODEL_OUTPUT/, (draft) => delete draft.title],
  ["generate", /heading or text is empty/, (draft) => (draft.sections[0].heading = " ")],
  ["generate", /language is not en/, (draft) => (draft.language = "zh-CN")],
  ["generate", /"Atlas" is missing/, firstText((text) => text.replace("Atlas", "Atlases"))],
  ["generate", /section 1 has the number 20,/, firstText((text) => `${text} 20 are left.`)],
  ["generate", /section 2 has the number 120,/, ({ sections }) => (sections[1].text = "120")],
  ["generate", /the title has the number 2.0,/, (draft) => (draft.title = "Atlas 2.0")],
  ["generate", /misquotes brief:3/, ({ sections }) => (sections[0].citations[0].quote += " ")],
  ["generate", /unknown block "x:1"/, ({ sections }) => (sections[0].citations[0].blockId = "x:1")],
  ["generate", /section 2 cites nothing/, ({ sections }) => sections[1].citations.pop()],
  ["generate", /source "notes" is not cited/, ({ sections }) => sections.pop()],
  ["rewrite", /nothing was reworded/, quotesAsText],
  ["summarize", /over 280 characters/, firstText((text) => text.padEnd(281, "!"))],
  ["expand", /source "notes" is not cited/, ({ sections }) => sections.pop()],
  ["translate", /language is not zh-CN/, firstText(() => "Atlas is still in English. ".repeat(3))],
  ["convert", /title was changed/, (draft) => (draft.title += "!")],
  ["convert", /paragraphs were changed/, firstText((text) => text.replace("folks", "all"))],
  ["convert", /changed or reordered/, ({ sections }) => sections.reverse()],
  ["cite", /notes:5 is not cited/, ({ sections }) => sections.pop()],
];

for (const [mode, reason, edit] of badDrafts) {
  test(`${mode} refuses a draft: ${reason.source}`, { skip }, async (t) => {
    const task = await newTask(t, mode);
    task.model.answer = editing("draft", edit);
    await assert.rejects(task.run(), reason);
    await assertStoppedAfter(task.directory, "material");
    assert.equal(task.model.requests.length, 1);
  });
}

const badAnswers = [
  ["material", /INCOMPLETE_MODEL_OUTPUT/, (it) => says(draftFor(stagesIn(it)), "length")],
  ["material", /INVALID_MODEL_OUTPUT/, () => says("It is published.")],
  ["material", /PROVIDER_HTTP_ERROR/, () => 503],
  ["draft", /approved is false/, editing("review", (review) => (review.approved = false))],
  ["draft", /fidelity is false/, editing("review", ({ checks }) => (checks.fidelity = false))],
  ["draft", /- Too vague/, editing("review", ({ issues }) => issues.push("Too vague"))],
  ["draft", /INVALID_MODEL_OUTPUT/, editing("review", ({ checks }) => delete checks.coverage)],
];

for (const [stage, reason, answer] of badAnswers) {
  test(`a task stops after ${stage}, and can go on: ${reason.source}`, { skip }, async (t) => {
    const task = await newTask(t, "generate");
    task.model.answer = answer;
    await assert.rejects(task.run(), reason);
    await assertStoppedAfter(task.directory, stage);

    task.model.answer = goodAnswer;
    await assertPublished(task.directory, await task.run());
    assert.equal(task.model.requests.length, 3);
  });
}

test("a tool that the Sandbox does not permit is not run", { skip }, async (t) => {
  const task = await newTask(t, "generate");
  await task.run({ stopAfter: "review" });
  const runtimeOptions = { sandbox: { tools: ["content_read"] } };
  await assert.rejects(task.run({ runtimeOptions }), { name: "PermissionDeniedError" });
  await assertStoppedAfter(task.directory, "review");
});

test("the publishing tool checks all that it is given again", { skip }, async (t) => {
  const { tools, request, directory } = await newTask(t, "expand");
  const workers = [createInteractionWorker({ tools })];
  const runtime = createDitto({ sandbox: { tools: ["*"] }, workers });
  t.after(() => runtime.close());
  const call = (name, args) =>
    runtime.invoke("INTERACTION.ACT.TOOL", { call: { id: "1", name, arguments: args } });
  const { structuredContent: material } = await call("content_read", {});
  const blocks = material.sources.flatMap((source) => source.blocks);
  const draft = draftFor({ input: request, material: blocks });
  const { text } = blocks.find(({ id }) => id === "draft:3");
  draft.sections.unshift({
    heading: "Lead",
    text,
    citations: [{ blockId: "draft:3", quote: text }],
  });
  const good = { material, draft, review: approval() };

  for (const [reason, spoil] of [
    [/does not have the hash/, ({ material }) => (material.sources[0].text += "More\n")],
    [/the lead was changed/, ({ draft }) => (draft.sections[0].text += " Truly.")],
    [/approved is false/, ({ review }) => (review.approved = false)],
    [/arguments\/review\/checks/, ({ review }) => (review.checks = {})],
    [/additional properties/i, (args) => (args.path = "elsewhere")],
  ]) {
    const args = structuredClone(good);
    spoil(args);
    await assert.rejects(call("content_publish", args), reason);
  }
  assert.deepEqual(artifactNames(directory), []);
  await call("content_publish", good);
  assert.equal(artifactNames(directory).length, 7);
});

test("the command names what is wrong with its flags or environment", { skip }, async (t) => {
  const { run, env, model } = await newCommand(t, "generate");
  async function assertFails(flags, reason) {
    const { code, stdout, stderr } = await run(flags);
    assert.deepEqual([code, stdout], [1, ""]);
    assert.match(stderr, reason);
  }
  await assertFails(["--stop-after=end"], /^--stop-after takes material, draft, review\n$/);
  await assertFails(["--provider=none"], /^DITTO_SHARED_PROVIDERS does not list "none"\n$/);
  await assertFails(["--directory=none"], /^ENOENT.*none\/request.json'\n$/);
  delete env.DITTO_SHARED_SANDBOX_ALLOW_NETWORK;
  await assertFails([], /denied.*network.*\nResume with --directory /i);
  delete env.DITTO_WORKER_CONTEXT_REDIS_URL;
  await assertFails([], /^Set DITTO_WORKER_CONTEXT_REDIS_URL\n/);
  assert.deepEqual(model.requests, []);
});
