// `ditto ingest`, and the search tool that it leaves to Agents.

import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { test } from "node:test";
import { embed } from "../sqlite/support.mjs";
import { passagesFor, searching } from "../support/documents.mjs";
import { project } from "./support.mjs";

const files = { "docs/tea.md": "# Tea\n\nSteep it.\n", "agent.json": searching() };
const allowed = { DITTO_SHARED_SANDBOX_ALLOW_TOOLS: "search_documents,search_wiki" };

async function listen(t, server) {
  await new Promise((listening) => server.listen(0, "127.0.0.1", listening));
  t.after(() => server.close());
  return `http://127.0.0.1:${server.address().port}`;
}

test("an agent.json can search what was ingested, with no host and no model", async (t) => {
  const more = {
    "docs/old.txt": Buffer.from([0xe9]),
    "docs/a.pdf": "",
    "wiki/b.txt": "Steep hills",
  };
  const folder = project(t, { ...files, ...more }, allowed);
  const { code, stdout, stderr } = await folder.ditto(["ingest", "docs"]);
  assert.deepEqual(
    [code, stdout],
    [1, "1 file added, 0 changed, 0 removed, 0 unchanged, 1 failed\n"],
  );
  assert.match(stderr, /old\.txt is not UTF-8 text.*Skipped.*a\.pdf.*tool search_documents\./s);

  assert.match((await folder.ditto(["ingest", "wiki"])).stderr, /another folder.*--collection/s);
  const report = await folder.json(["ingest", "wiki", "--collection", "wiki"]);
  assert.deepEqual([report.exit, report.added], [0, ["b.txt"]]);
  assert.deepEqual(await passagesFor(folder, "steeping"), [
    { source: "tea.md", line: 1, heading: "Tea", text: "# Tea\n\nSteep it." },
  ]);
  folder.write("agent.json", searching("search_wiki"));
  assert.equal((await passagesFor(folder, "steep"))[0].source, "b.txt");
});

test("a mistake is named, and leaves nothing behind", async (t) => {
  const { ditto, cwd } = project(t, files);
  const url = { DITTO_WORKER_RETRIEVAL_EMBEDDING_BASE_URL: "http://127.0.0.1:1" };
  for (const [words, env, expected] of [
    [["dcos"], {}, /no folder at dcos/],
    [["docs/tea.md"], {}, /no folder at docs.tea\.md/],
    [["docs", "--collection", "../up"], {}, /--collection takes/],
    [["docs"], url, /_BASE_URL and _MODEL/],
    [["docs"], { ...url, DITTO_WORKER_RETRIEVAL_EMBEDDING_MODEL: "m" }, /:1 to .*ALLOW_NETWORK/],
  ]) {
    assert.match((await ditto(["ingest", ...words], { env })).stderr, expected);
  }
  assert.ok(!existsSync(join(cwd, ".ditto")));
});

test("the configured provider embeds, in batches of the configured size", async (t) => {
  const requests = [];
  const server = createServer(async (request, response) => {
    const { input, model } = await json(request);
    requests.push([request.headers.authorization, model, input.length]);
    const data = embed({ contents: input }).map((embedding) => ({ embedding }));
    response.end(JSON.stringify({ data }));
  });
  const origin = await listen(t, server);
  const settings = { workers: { retrieval: { embedding: { batchSize: 2 } } } };
  const more = { "docs/b.txt": "bbb", "docs/c.txt": "ccc", "ditto.yaml": settings };
  const folder = project(
    t,
    { ...files, ...more },
    {
      ...allowed,
      DITTO_SHARED_SANDBOX_ALLOW_NETWORK: origin,
      DITTO_WORKER_RETRIEVAL_EMBEDDING_BASE_URL: origin,
      DITTO_WORKER_RETRIEVAL_EMBEDDING_MODEL: "m",
      DITTO_WORKER_RETRIEVAL_EMBEDDING_API_KEY: "k",
    },
  );
  assert.equal((await folder.ditto(["ingest", "docs"])).code, 0);
  assert.equal((await passagesFor(folder, "cc"))[0].source, "c.txt");
  assert.deepEqual(
    requests,
    [2, 1, 1].map((count) => ["Bearer k", "m", count]),
  );
});

test("an agent node searches the documents, and its thread can then be read", async (t) => {
  const server = createServer(async (request, response) => {
    const last = (await json(request)).messages.at(-1);
    const search = { name: "search_documents", arguments: '{"query":"steep"}' };
    const message =
      last.role === "tool"
        ? { content: `See ${JSON.parse(last.content).passages[0].source}` }
        : { tool_calls: [{ id: "1", type: "function", function: search }] };
    response.end(JSON.stringify({ choices: [{ message, finish_reason: "stop" }] }));
  });
  const origin = await listen(t, server);
  const nodes = [
    { id: "chat", kind: "agent", input: "How?", thread: "t", tools: ["search_documents"] },
  ];
  const main = { nodes, output: { $ref: "nodes.chat.text" } };
  const { ditto } = project(
    t,
    { ...files, "agent.json": { version: 1, id: "a", graphs: { main } } },
    {
      ...allowed,
      DITTO_SHARED_SANDBOX_ALLOW_NETWORK: origin,
      DITTO_SHARED_PROVIDERS: "p",
      DITTO_SHARED_PROVIDER_P_BASE_URL: origin,
      DITTO_WORKER_INFER_MODEL_PROVIDER: "p",
      DITTO_WORKER_INFER_MODEL: "m",
    },
  );
  await ditto(["ingest", "docs"]);
  const { stdout, stderr } = await ditto(["run", "agent.json"]);
  assert.equal(stdout, "See tea.md\n", stderr);
  assert.match(
    (await ditto(["threads", "t"])).stdout,
    /^user: How\?\nassistant calls search_documents {"query":"steep"}\ntool: .*\nassistant: See tea.md\n$/,
  );
});
