// The top 10 of 100,000 records in SQLite, by text and by vector.

import assert from "node:assert/strict";
import { copyFileSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { openSqliteMemory } from "@codesoul-co/ditto/backends";
import { median, report } from "./measure.mjs";

const RECORDS = 100_000;
const WORDS_A_RECORD = 30;
const VOCABULARY = 30_000;
const WIDTH = 384;

let seed = 1;
function random() {
  seed = (seed * 48_271) % 2_147_483_647;
  return seed / 2_147_483_647;
}

/** A log-uniform rank is as frequent as Zipf's law has it. No word is part of another. */
const word = () => `w${Math.floor(VOCABULARY ** random()).toString(30)}z`;
const words = (length) => Array.from({ length }, word).join(" ");

function unitVector() {
  const vector = Array.from({ length: WIDTH }, () => random() - 0.5);
  const length = Math.hypot(...vector);
  return vector.map((component) => component / length);
}

async function timed(work) {
  const start = performance.now();
  const result = await work();
  return { result, ms: performance.now() - start };
}

/** Each query is new, and is put to both in turn. */
async function compare(label, { queries, ours, reference, check, ...goal }) {
  // Or V8 would hold the loop during some search, to collect what filling the file left.
  globalThis.gc();
  const first = await timed(() => ours(queries[0]));
  const samples = [];
  let held = 0;
  for (const query of queries.slice(1)) {
    const theirs = await timed(() => reference(query));
    const before = performance.eventLoopUtilization();
    const mine = await timed(() => ours(query));
    held = Math.max(held, performance.eventLoopUtilization(before).active);
    check(mine.result, theirs.result, query);
    samples.push([mine.ms, theirs.ms]);
  }
  const [mine, theirs] = [0, 1].map((side) => median(samples.map((pair) => pair[side])));
  report(label, { ours: mine, reference: theirs, unit: "ms", ...goal });
  console.log(
    `   first search ${first.ms.toFixed(0)} ms; event loop held at most ${held.toFixed(1)} ms`,
  );
}

function cosineLoop(matrix, query) {
  const best = [];
  for (let row = 0; row < RECORDS; row++) {
    let score = 0;
    for (let at = 0; at < WIDTH; at++) score += matrix[row * WIDTH + at] * query[at];
    if (best.length === 10 && score <= best[9].score) continue;
    best.push({ row, score });
    best.sort((a, b) => b.score - a.score).splice(10);
  }
  return best.map(({ row }) => row);
}

export async function run() {
  const directory = mkdtempSync(join(tmpdir(), "ditto-bench-"));
  const [path, copy] = ["ours.sqlite", "reference.sqlite"].map((name) => join(directory, name));
  const matrix = new Float32Array(RECORDS * WIDTH);
  for (let row = 0; row < RECORDS; row++) matrix.set(unitVector(), row * WIDTH);
  const vectors = Array.from({ length: 31 }, unitVector);
  const rowOf = (text) => Number.parseInt(text, 10);
  const stored = (row) => Array.from(matrix.subarray(row * WIDTH, (row + 1) * WIDTH));
  const embed = ({ contents, purpose }) =>
    contents.map((text) => (purpose === "query" ? vectors[text] : stored(rowOf(text))));

  const filling = openSqliteMemory(path, { embed });
  const draft = (_, row) => ({ content: `${row} ${words(WORDS_A_RECORD)}` });
  await filling.store.write({ memories: Array.from({ length: RECORDS }, draft) });
  for (const strategy of ["fulltext", "vector"]) {
    const { ms } = await timed(() => filling.store.search({ strategy, query: "0" }));
    console.log(`   building the ${strategy} index: ${ms.toFixed(0)} ms`);
  }
  await filling.close();

  // Two SQLite builds in one process must not share a file.
  copyFileSync(path, copy);
  const scan = new DatabaseSync(copy).prepare(`SELECT *,
    (content LIKE :a) + (content LIKE :b) + (content LIKE :c) AS score FROM memories
    WHERE content LIKE :a OR content LIKE :b OR content LIKE :c ORDER BY score DESC LIMIT 10`);
  const { store, close } = openSqliteMemory(path, { embed });
  await compare("B7 text, top 10 of 100,000", {
    queries: Array.from({ length: 102 }, () => words(3)),
    ours: (query) => store.search({ strategy: "fulltext", query }),
    reference(query) {
      const [a, b, c] = query.split(" ").map((term) => `%${term}%`);
      return scan.all({ a, b, c });
    },
    check(hits, rows, query) {
      assert.equal(hits.length, rows.length);
      const terms = query.split(" ");
      assert.ok(hits.every(({ memory }) => terms.some((term) => memory.content.includes(term))));
    },
    name: "LIKE scan",
    atLeast: 20,
  });
  await compare("B7 vector, top 10 of 100,000", {
    queries: Object.keys(vectors),
    ours: (query) => store.search({ strategy: "vector", query }),
    reference: (query) => cosineLoop(matrix, Float32Array.from(vectors[query])),
    check: (hits, rows) =>
      assert.deepEqual(
        hits.map(({ memory }) => rowOf(memory.content)),
        rows,
      ),
    name: "Float32Array loop",
    atLeast: 3,
  });
  console.log(`   vector cache: ${((RECORDS * (WIDTH + 17)) / 1e6).toFixed(0)} MB, by its layout`);
  await close();
  rmSync(directory, { recursive: true });
}
