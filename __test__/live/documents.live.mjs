// `ditto ingest` and its tool, with the real model that DITTO_WORKER_RETRIEVAL_EMBEDDING_* names.
// The questions avoid their answers' words, so only the vectors can find them.

import assert from "node:assert/strict";
import { test } from "node:test";
import { embeddingConfigFromEnv } from "@codesoul-co/ditto/backends";
import { project } from "../cli/support.mjs";
import { passagesFor, searching } from "../support/documents.mjs";

const { baseUrl, model, apiKey = "" } = embeddingConfigFromEnv(process.env);
const allowed = { DITTO_SHARED_SANDBOX_ALLOW_TOOLS: "search_documents" };
const embedding = {
  DITTO_WORKER_RETRIEVAL_EMBEDDING_BASE_URL: baseUrl,
  DITTO_WORKER_RETRIEVAL_EMBEDDING_MODEL: model,
  DITTO_WORKER_RETRIEVAL_EMBEDDING_API_KEY: apiKey,
  DITTO_SHARED_SANDBOX_ALLOW_NETWORK: new URL(baseUrl).origin,
};

const documents = [
  [
    "refunds.md",
    "# Refunds\n\nReturned goods are reimbursed within five days.",
    "Can I get my money back?",
  ],
  [
    "shipping.md",
    "# Shipping\n\nParcels reach Europe in a week, by courier.",
    "When will my package arrive?",
  ],
  ["account.txt", "Reset a forgotten password from the login page.", "I cannot sign on"],
  [
    "care.md",
    "# Care\n\nWash woollen jumpers by hand in cold water.",
    "How do I clean my sweater?",
  ],
];
const files = {
  ...Object.fromEntries(documents.map(([name, text]) => [`docs/${name}`, text])),
  "agent.json": searching(),
};

test("passages are found by their meaning, also after a change", async (t) => {
  const folder = project(t, files, { ...allowed, ...embedding });
  assert.equal((await folder.json(["ingest", "docs"])).added.length, 4);
  for (const [source, , question] of documents) {
    assert.equal((await passagesFor(folder, question))[0].source, source, question);
  }
  folder.write("docs/care.md", "# Pets\n\nDogs are welcome in our shops.");
  const { changed, unchanged } = await folder.json(["ingest", "docs"]);
  assert.deepEqual([changed, unchanged], [["care.md"], 3]);
  assert.equal((await passagesFor(folder, "May I bring my puppy?"))[0].heading, "Pets");
});

test("words alone find none of them", async (t) => {
  const folder = project(t, files, allowed);
  await folder.ditto(["ingest", "docs"]);
  for (const [, , question] of documents) assert.deepEqual(await passagesFor(folder, question), []);
});
