// Rank fusion and reranking.

import assert from "node:assert/strict";
import { test } from "node:test";
import { setImmediate } from "node:timers/promises";
import {
  createCosineReranker,
  createHybridSearchProvider,
  createRerankSearchProvider,
  rerankCandidates,
} from "@codesoul-co/ditto-retrieval";
import * as fc from "fast-check";
import {
  backend,
  candidate,
  embedder,
  failure,
  invalidInput,
  itself,
  LIMIT,
  request,
  target,
} from "./support.mjs";

const branch = (strategy, candidates, weight) => ({
  provider: backend(candidates),
  strategy,
  weight,
});
const ids = ({ candidates }) => candidates.map(({ id }) => id);

test("fusion adds weighted reciprocal ranks, and records each contribution", async () => {
  const source = { ref: "b" };
  const text = branch("text", [
    candidate("a"),
    candidate("a"),
    { content: "first", source, score: 9 },
  ]);
  const metadata = { index: "dense" };
  const vector = {
    provider: backend([candidate("b", { metadata }), candidate("c")], { metadata }),
    strategy: "vector",
    weight: 2,
  };
  const { search } = createHybridSearchProvider({
    branches: [text, vector],
    rrfK: 1,
    candidateLimit: 5,
  });
  assert.deepEqual(await search(request("q", { limit: 2, strategy: "both" })), {
    target,
    strategy: "both",
    candidates: [
      { content: "first", source, score: 1 / 4 + 2 / 2 },
      candidate("c", { score: 2 / 3 }),
    ],
    metadata: {
      fusion: {
        method: "rrf",
        k: 1,
        contributions: {
          '["docs","b"]': [
            { strategy: "text", rank: 3, weight: 1, source, score: 9 },
            { strategy: "vector", rank: 1, weight: 2, metadata },
          ],
          '["docs","c"]': [{ strategy: "vector", rank: 2, weight: 2 }],
        },
        branches: [{}, metadata],
      },
    },
  });
  assert.deepEqual(text.provider.calls[0][0], request("q", { limit: 5, strategy: "text" }));
});

test("fused scores and their order are exactly those of the formula", async () => {
  const ranking = fc.array(fc.constantFrom(..."abcdefgh", '"', "\ud83d"), { maxLength: 12 });
  const weight = fc.oneof(fc.constant(1), fc.double({ min: 0.01, max: 9, noNaN: true }));
  const property = fc.asyncProperty(
    fc.array(fc.tuple(ranking, weight), { minLength: 1, maxLength: 40, size: "max" }),
    async (lists) => {
      const scores = new Map();
      for (const [list, weight] of lists) {
        for (const id of new Set(list))
          scores.set(id, (scores.get(id) ?? 0) + weight / (61 + list.indexOf(id)));
      }
      const branches = lists.map(([list, weight]) =>
        branch(
          "s",
          list.map((id) => candidate(id)),
          weight,
        ),
      );
      const { candidates, metadata } = await createHybridSearchProvider({ branches }).search(
        request(),
      );
      const expected = [...scores].sort((left, right) => right[1] - left[1]);
      assert.deepEqual(
        candidates.map(({ id, score }) => [id, score]),
        expected,
      );
      assert.deepEqual(
        Object.keys(metadata.fusion.contributions),
        expected.map(([id]) => JSON.stringify(["docs", id])),
      );
    },
  );
  await fc.assert(property, { seed: 1, numRuns: 40 });
});

test("identity is the host's key, or else the source target with the id or ref", async () => {
  const elsewhere = candidate("a", { source: { target: "wiki" } });
  const branches = [branch("s", [candidate("a"), candidate("b")]), branch("t", [elsewhere])];
  const fused = (key) => createHybridSearchProvider({ branches, key }).search(request());
  assert.deepEqual(ids(await fused()), ["a", "a", "b"]);
  const keyed = await fused(({ id }) => (id === "a" ? "__proto__" : undefined));
  assert.deepEqual(Object.keys(keyed.metadata.fusion.contributions), ["__proto__", '["docs","b"]']);

  const nameless = failure(
    "INVALID_BACKEND_OUTPUT",
    "Hybrid candidates require an id, source ref or explicit identity mapper",
  );
  await assert.rejects(
    fused(() => ""),
    nameless,
  );
  branches.push(branch("u", [{ content: "anonymous" }]));
  await assert.rejects(fused(), nameless);
});

test("all branches start at once and finish, and the first in order gives the error", async () => {
  const events = [];
  const failing = (name, turns) => ({
    strategy: name,
    provider: {
      async search() {
        events.push(`start ${name}`);
        for (let turn = 0; turn < turns; turn++) await setImmediate();
        events.push(`end ${name}`);
        throw name;
      },
    },
  });
  const { search } = createHybridSearchProvider({
    branches: [failing("a", 2), failing("b", 1), failing("c", 3)],
  });
  await assert.rejects(search(request()), itself("a"));
  assert.deepEqual(events, ["start a", "start b", "start c", "end b", "end a", "end c"]);

  const controller = new AbortController();
  const aborted = search(request(), { signal: controller.signal });
  controller.abort("stop");
  await assert.rejects(aborted, itself("stop"));
  assert.equal(events.length, 12);
});

test("branches are checked by the factory, and the other options by a search", async () => {
  for (const branches of [[], undefined]) {
    assert.throws(
      () => createHybridSearchProvider({ branches }),
      invalidInput("Hybrid search requires branches"),
    );
  }
  for (const bad of [branch(" "), branch("s", [], 0), branch("s", [], Number.POSITIVE_INFINITY)]) {
    assert.throws(
      () => createHybridSearchProvider({ branches: [bad] }),
      invalidInput("Invalid hybrid branch"),
    );
  }
  const branches = [branch("s")];
  for (const [options, message] of [
    [{ candidateLimit: 0, rrfK: 0 }, LIMIT],
    [{ rrfK: 0.5 }, "rrfK must be a positive integer"],
  ]) {
    await assert.rejects(
      createHybridSearchProvider({ branches, ...options }).search(request()),
      invalidInput(message),
    );
  }
  const defaults = { searchLimit: 8, hybrid: { candidateLimit: 4, rrfK: 2 } };
  const { metadata } = await createHybridSearchProvider({ branches }).search(request(), {
    defaults,
  });
  assert.deepEqual([metadata.fusion.k, branches[0].provider.calls[0][0].limit], [2, 8]);
});

test("a reranker's order is kept, and only a rescored candidate is copied", async () => {
  const candidates = ["a", "b", "c"].map((id) => Object.freeze(candidate(id, { score: 5 })));
  const rerank = (reply, limit = 2) =>
    rerankCandidates({ rank: () => reply }, { query: { content: "q" }, candidates, limit });
  const reranked = await rerank([{ index: 2, score: -1 }, { index: 0 }]);
  assert.deepEqual(reranked[0], candidate("c", { score: -1 }));
  assert.equal(reranked[1], candidates[0]);
  assert.deepEqual(await rerankCandidates({}, { candidates: [], limit: 1 }), []);

  await assert.rejects(rerank([], 0), invalidInput(LIMIT));
  for (const reply of [undefined, [{ index: 0 }]]) {
    await assert.rejects(
      rerank(reply),
      failure("INVALID_BACKEND_OUTPUT", "Reranker returned an invalid result count"),
    );
  }
  for (const second of [
    null,
    { index: 0 },
    { index: 3 },
    { index: -1 },
    { index: 1.5 },
    { index: 1, score: Number.NaN },
  ]) {
    await assert.rejects(
      rerank([{ index: 0 }, second]),
      failure("INVALID_BACKEND_OUTPUT", "Reranker returned an invalid candidate index or score"),
    );
  }
});

test("the cosine reranker is exact on the axes, keeps ties in order and does not overflow", async () => {
  const { MAX_VALUE } = Number;
  const vectors = [
    [-2, 0],
    [0, 0],
    [0, -3],
    [MAX_VALUE, MAX_VALUE],
    [5e-324, 0],
    [7, 0],
  ];
  const embedding = embedder((content) => content);
  const { rank } = createCosineReranker(embedding);
  const input = {
    query: { content: [MAX_VALUE, 0] },
    candidates: vectors.map((content) => ({ content })),
    limit: 9,
  };
  const ranks = await rank(input, { defaults: { embedding: { batchSize: 4 } } });
  assert.deepEqual(
    ranks.map(({ index }) => index),
    [4, 5, 3, 1, 2, 0],
  );
  assert.deepEqual(
    ranks.map(({ score }) => score),
    [1, 1, 1 / Math.SQRT2, 0, 0, -1],
  );
  assert.deepEqual(
    embedding.inputs.map(({ purpose, contents }) => [purpose, contents.length]),
    [
      ["query", 1],
      ["document", 4],
      ["document", 2],
    ],
  );
  await assert.rejects(rank({ ...input, query: { content: [1, 2, 3] } }), {
    code: "RETRIEVAL_INVALID_EMBEDDING",
  });
});

test("reranked search draws a pool, and keeps the rest of the inner output", async () => {
  const branches = [
    branch(
      "s",
      ["far", "near", "mid"].map((id) => candidate(id)),
    ),
  ];
  const vectors = { q: [1, 0], "text far": [0, 1], "text near": [1, 0], "text mid": [1, 1] };
  const { search } = createRerankSearchProvider({
    search: createHybridSearchProvider({ branches, candidateLimit: 1 }),
    reranker: createCosineReranker(embedder((content) => vectors[content])),
  });
  const output = await search(request("q", { limit: 2, strategy: "best" }), {
    defaults: { rerank: { candidateLimit: 30 } },
  });
  assert.deepEqual([ids(output), output.strategy], [["near", "mid"], "best"]);
  assert.equal(Object.keys(output.metadata.fusion.contributions).length, 3);
  assert.equal(branches[0].provider.calls[0][0].limit, 30);
});
