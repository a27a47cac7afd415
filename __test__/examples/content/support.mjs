// A scripted writer and reviewer, hosts for the content tasks, and what they leave on disk.

import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join, relative } from "node:path";
import { after } from "node:test";
import { openSqliteMemory } from "@codesoul-co/ditto/backends";
import { createDitto, loadRuntimeConfig } from "@codesoul-co/ditto/runtime";
import { createInferWorker, createInteractionWorker } from "@codesoul-co/ditto/worker";
import {
  entryOf,
  runNode,
  says,
  skipWithoutApplications,
  stagesIn,
  startModel,
  workingDirectory,
} from "../../support/examples.mjs";
import { temporaryDirectory } from "../../support/process.mjs";
import { startRedis } from "../../support/redis.mjs";

export const skip = skipWithoutApplications();
export const redis = skip ? undefined : await startRedis();
after(() => redis?.stop());

export const allStages = ["input", "material", "draft", "review", "report"];
export const sha256 = (data) => createHash("sha256").update(data).digest("hex");

/** By mode, each section's text and the blocks that it cites. */
const prose = {
  generate: [
    ["Atlas opens to 120 teams on 2027-03-15.", "brief:3", "brief:4"],
    ["It works offline.", "notes:2"],
  ],
  rewrite: [["The Atlas pilot begins on 2027-03-15, for 120 teams.", "draft:3", "draft:5"]],
  summarize: [
    ["Atlas works offline. 120 teams start on 2027-03-15.", "brief:3", "brief:4", "notes:2"],
  ],
  expand: [["Each of the 120 teams can export its records.", "draft:5", "notes:3"]],
  translate: [
    ["Atlas 是用于实地研究的共享工作区。", "brief:2"],
    ["试点于 2027-03-15 开始，仅限 120 个团队。", "brief:3", "brief:4"],
  ],
};
export const modes = [...Object.keys(prose), "convert", "cite"];

/** A good draft, whose quotes are taken from what the model was shown. */
export function draftFor({ input: { mode }, material }) {
  const verbatim = material.filter(({ line }) => line > 1).map(({ id, text }) => [text, id]);
  const quote = (blockId) => ({ blockId, quote: material.find(({ id }) => id === blockId).text });
  return {
    title: mode === "convert" ? material[0].text : "Atlas",
    language: mode === "translate" ? "zh-CN" : "en",
    sections: (prose[mode] ?? verbatim).map(([text, ...ids]) => ({
      heading: "Pilot",
      text,
      citations: ids.map(quote),
    })),
  };
}

export const approval = () => ({
  approved: true,
  checks: { fidelity: true, coverage: true, transformation: true, citations: true },
  issues: [],
});

/** `draft` or `review`. */
export const askedFor = (request) => request.response_format.json_schema.name;

export const goodAnswer = (request) =>
  says(askedFor(request) === "draft" ? draftFor(stagesIn(request)) : approval());

/** Good answers, but `edit` changes the one for `stage` in place. */
export const editing = (stage, edit) => (request) => {
  const value = JSON.parse(goodAnswer(request).message.content);
  if (askedFor(request) === stage) edit(value);
  return says(value);
};

const example = (path) => import(`../../../examples/${path}.ts`);

/** A new task in this process. Each `run` opens the stores and a Runtime anew, as a restart would. */
export async function newTask(t, mode, redisUrl = redis.url) {
  const { createFixture } = await example("_shared/tools/content/fixtures");
  const { contentTools } = await example("_shared/tools/content/tools");
  const { openAgentStorage } = await example("_shared/tools/storage/workers");
  const { sandbox } = await example("capabilities/content/cli");
  const { run } = await example(`capabilities/content/${mode}`);

  const model = await startModel(t, goodAnswer);
  const config = loadRuntimeConfig(model.env);
  const directory = temporaryDirectory(t);
  const request = await createFixture(directory, mode);
  return {
    model,
    directory,
    request,
    tools: contentTools(directory, request),
    /** Replaces a source, and its hash in the request. */
    setSource(id, data) {
      const source = request.sources.find((each) => each.id === id);
      writeFileSync(join(directory, source.file), data);
      source.sha256 = sha256(data);
    },
    async run({ runtimeOptions, lend = (runtime) => runtime, ...options } = {}) {
      process.env.DITTO_WORKER_CONTEXT_REDIS_URL = redisUrl;
      const storage = await openAgentStorage(directory, config);
      this.storage = storage;
      const interaction = createInteractionWorker({ tools: this.tools });
      const workers = [...storage.workers, createInferWorker(), interaction];
      const runtime = createDitto({ config, sandbox: sandbox(config), workers, ...runtimeOptions });
      try {
        return await run(lend(runtime), { request, model: config.model }, options);
      } finally {
        await runtime.close();
        await storage.close();
      }
    },
  };
}

/** The command line of one mode, in a working directory of its own. */
export async function newCommand(t, mode) {
  const model = await startModel(t, goodAnswer);
  const cwd = workingDirectory(t);
  const env = { ...model.env, DITTO_WORKER_CONTEXT_REDIS_URL: redis.url };
  const folder = join(cwd, ".examples-content-tasks");
  return {
    model,
    env,
    run: (flags = [], nodeOptions = []) =>
      runNode([...nodeOptions, entryOf(`example:content:${mode}`), ...flags], { cwd, env }),
    /** That of the only task so far. */
    directory: () => join(folder, readdirSync(folder)[0]),
  };
}

/** The stages that Memory holds, in the order of the plan. */
export async function committed(directory) {
  const { store, close } = openSqliteMemory(join(directory, "memory.sqlite"));
  const { items } = await store.query({ limit: 100 });
  await close();
  const stages = items.map(({ key }) => key.split(":").at(-1));
  return stages.sort((a, b) => allStages.indexOf(a) - allStages.indexOf(b));
}

export const artifact = (directory, file) =>
  readFileSync(join(directory, "artifacts", file), "utf8");

export function artifactNames(directory) {
  const folder = join(directory, "artifacts");
  if (!existsSync(folder)) return [];
  return readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => relative(folder, join(entry.parentPath, entry.name)))
    .sort();
}

/** The report, the manifest and the disk agree, and each reference is a line of a source. */
export async function assertPublished(directory, { draft, delivery }) {
  const sources = ["brief", "draft", "notes"].map((id) => `sources/${id}.txt`);
  const names = ["content.html", "content.json", "content.md", "manifest.json", ...sources];
  assert.deepEqual(delivery.files.map(({ file }) => file).sort(), names);
  for (const { file, ...described } of delivery.files) {
    const data = Buffer.from(artifact(directory, file));
    assert.deepEqual(described, { sha256: sha256(data), bytes: data.length });
  }
  const manifest = JSON.parse(artifact(directory, "manifest.json"));
  assert.deepEqual(manifest.files, delivery.files.slice(0, -1));

  const { references, ...published } = JSON.parse(artifact(directory, "content.json"));
  assert.deepEqual(published, draft);
  const cited = draft.sections.flatMap(({ citations }) => citations.map((it) => it.blockId));
  assert.deepEqual(new Set(references.map(({ blockId }) => blockId)), new Set(cited));
  for (const reference of references) {
    const source = artifact(directory, reference.snapshot);
    assert.equal(sha256(source), reference.sha256);
    assert.equal(source.split("\n")[reference.line - 1].trim(), reference.quote);
  }
  assert.deepEqual(await committed(directory), allStages);
}

/** Nothing was published, and `stage` is the last one in Memory. */
export async function assertStoppedAfter(directory, stage) {
  assert.deepEqual(artifactNames(directory), []);
  assert.deepEqual(await committed(directory), allStages.slice(0, allStages.indexOf(stage) + 1));
}
