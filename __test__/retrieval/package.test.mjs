// The package as a consumer gets it: packed, and installed beside the main one.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import * as core from "@codesoul-co/ditto";
import { projectRoot, temporaryDirectory } from "../support/process.mjs";

const source = join(projectRoot, "packages/retrieval");
const manifestOf = (root) => JSON.parse(readFileSync(join(root, "package.json"), "utf8"));

test("it asks for exactly the main package whose addon holds its rules", () => {
  const { name, version } = manifestOf(projectRoot);
  assert.deepEqual(manifestOf(source).peerDependencies, { [name]: version });
});

test("each entry has its own names, and the main package has none of them", async () => {
  const entries = {
    "": `RetrievalError RetrievalTargetRegistry createCosineReranker createHttpEmbeddingProvider
      createHybridSearchProvider createMilvusSearchProvider createRerankSearchProvider
      createRetrieval createRetrievalWorker createSqlSearchProvider createTextSearchProvider
      createVectorSearchProvider embedContents embeddingConfigFromEnv rerankCandidates
      retrievalSearchNode validateVector`,
    "/adapters/memory": `RemoteRetrievalSearchProvider createMemoryRetrievalProvider
      createRetrievalMemorySearchProvider mapMemoryCandidates`,
    "/adapters/context": "createRetrievalContextStrategy mapContextCandidates",
  };
  for (const [entry, expected] of Object.entries(entries)) {
    const names = Object.keys(await import(`@codesoul-co/ditto-retrieval${entry}`));
    assert.deepEqual(names, expected.split(/\s+/));
    assert.deepEqual(
      names.filter((name) => name in core),
      [],
    );
  }
});

test("its tarball installs and searches", (t) => {
  const cwd = temporaryDirectory(t);
  const run = (program, ...values) =>
    execFileSync(program, values, { cwd, encoding: "utf8", stdio: "pipe" }).trim();
  // The scripts would rebuild what other tests are importing.
  const npm = (...values) =>
    run("npm", ...values, "--ignore-scripts", "--offline", "--cache=cache");
  writeFileSync(join(cwd, "package.json"), "{}");
  npm("install", `./${npm("pack", source)}`, "--legacy-peer-deps");
  symlinkSync(projectRoot, join(cwd, "node_modules/@codesoul-co/ditto"), "junction");
  const program = `
    import { createRetrieval, RetrievalTargetRegistry } from "@codesoul-co/ditto-retrieval";
    import { createMemoryRetrievalProvider } from "@codesoul-co/ditto-retrieval/adapters/memory";
    const keyword = createMemoryRetrievalProvider({
      search: ({ query }) => [{ memory: { id: query, content: 1 } }],
    });
    const notes = { defaultStrategy: "keyword", providers: { keyword } };
    const { search } = createRetrieval({ providers: new RetrievalTargetRegistry({ notes }) });
    const found = await search({ query: { content: "hit" }, target: { name: "notes" } });
    const refused = await search({ query: { content: " " }, target: { name: "notes" } });
    console.log(found.output.candidates[0].id, refused.error.code);`;
  const printed = run(process.execPath, "--input-type=module", "--eval", program);
  assert.equal(printed, "hit RETRIEVAL_INVALID_BACKEND_OUTPUT");
});
