import assert from "node:assert/strict";
import { test } from "node:test";
import { createRetrieval, RetrievalTargetRegistry } from "@codesoul-co/ditto-retrieval";
import { createMemoryRetrievalProvider } from "@codesoul-co/ditto-retrieval/adapters/memory";
import { embed, open } from "./support.mjs";

const drafts = (...contents) => contents.map((content) => ({ content }));

test("keyword search matches the stored text literally, and has no score", async (t) => {
  const { save, store, find } = open(t);
  const [memory] = await save(...drafts("100% Tea", "É", { name: 1 }));
  assert.deepEqual(await store.search({ query: "% TEA" }), [{ memory }]);
  assert.deepEqual(await find("keyword", '"name"'), [{ name: 1 }]);
  assert.deepEqual(await find("keyword", "nothing"), []);
  await assert.rejects(find("other", "x"), { code: "INVALID_INPUT" });
  await assert.rejects(find("vector", "x"), { code: "UNSUPPORTED_STRATEGY" });
});

test("keyword search finds any part of a record's text, whatever its case and accents", async (t) => {
  const { save, find } = open(t);
  const notes = ["Поездка в Москву", "Łódź, Straße", 'She said "go"', "C:\\Notes", "one\nice"];
  await save(...drafts(...notes, { ["__proto__"]: ["a\tb", 1.5, null] }));
  for (const note of notes) {
    for (let start = 0; start < note.length; start++) {
      const part = note.slice(start, start + 4);
      assert.ok((await find("keyword", part, { limit: 99 })).includes(note), part);
    }
  }
  for (const [query, expected] of [
    ["МОСКВУ", [notes[0]]],
    ["lodz, STRASSE", [notes[1]]],
    ['said \\"go', [notes[2]]],
    ["nice", []],
  ]) {
    assert.deepEqual(await find("keyword", query), expected, query);
  }
  assert.equal((await find("keyword", '{"__proto__":["a\tb",1.5,null]}')).length, 1);
  assert.equal((await find("keyword", "", { limit: 2 })).length, 2);
});

test("full-text search finds English word forms, and words in scripts without spaces", async (t) => {
  const { save, find } = open(t);
  const notes = [
    ["We cancelled the meetings", "cancel", "MEETING"],
    ["Søren moved to Łódź", "soren", "lodz"],
    ["我家的猫每天早上喝牛奶", "牛奶", "猫", "猫吃什么？"],
    ["来週は京都へ出張します", "京都", "出張する"],
    ["東京でｺｰﾋｰを飲む", "コーヒー"],
    ["회의는 금요일에 열립니다", "금요일", "회의가"],
    ["집은 멀다", "집에서"],
    ["已经把redis升级了", "Redis"],
    ["ฉันชอบดื่มน้ำชา", "น้ำชา"],
  ];
  await save(...notes.map(([content]) => ({ content })));
  for (const [content, ...queries] of notes) {
    for (const query of queries) assert.deepEqual(await find("fulltext", query), [content], query);
  }
});

test("a full-text query is only ever text, in any script", async (t) => {
  const { save, find } = open(t);
  await save(...drafts("Café near", "我喜欢数据库", "车库里的猫", { note: "tea\ud83d" }));
  for (const [query, expected] of [
    ["CAFE", ["Café near"]],
    ['NEAR(" x* ^y terms: -z OR NOT \0', ["Café near"]],
    ["数据", ["我喜欢数据库"]],
    ["猫", ["车库里的猫"]],
    ["tea\ud83d", [{ note: "tea\ud83d" }]],
    ["note", []],
    ['"*', []],
    ["", []],
  ]) {
    assert.deepEqual(await find("fulltext", query), expected, query);
  }
});

test("scores are BM25, and follow writes, updates and deletions", async (t) => {
  const { save, store, path } = open(t);
  const scores = async (from = store) =>
    (await from.search({ strategy: "fulltext", query: "tea pot" })).map(({ score }) => score);
  const [first, second] = await save(...drafts("tea", "pot", "cup cup", "mug"));
  await scores();
  await save(...drafts("tea tea cup cup"));
  await store.update({ memories: [{ id: first.id, content: "jug" }] });
  await store.delete({ ids: [second.id] });
  const [score, ...others] = await scores();
  const expected = (Math.log(1 + 3.5 / 1.5) * 2 * 2.2) / (2 + 1.2 * (0.25 + (0.75 * 4) / 2));
  assert.ok(Math.abs(score - expected) < 1e-5, `${score}`);
  assert.deepEqual(others, []);
  assert.deepEqual(await scores(open(t, {}, path).store), [score]);
});

test("vector search is exact among vectors too close for the cache to tell apart", async (t) => {
  const vector = (n) => Array.from({ length: 24 }, (_, at) => 1 + Math.sin(n * (at + 1)) / 20);
  const { save, find } = open(t, { embed: ({ contents }) => contents.map((n) => vector(+n)) });
  const numbers = Array.from({ length: 300 }, (_, n) => n);
  await save(...numbers.map((n) => ({ content: n, metadata: { odd: n % 2 === 1 } })));
  const query = vector(0.5);
  const cosine = (v) => v.reduce((sum, x, at) => sum + x * query[at], 0) / Math.hypot(...v);
  const best = numbers.toSorted((a, b) => cosine(vector(b)) - cosine(vector(a)));
  assert.deepEqual(await find("vector", "0.5"), best.slice(0, 10));
  const odd = best.filter((n) => n % 2).slice(0, 3);
  assert.deepEqual(await find("vector", "0.5", { filter: { odd: true }, limit: 3 }), odd);
});

test("a content is embedded once, across searches, metadata changes and reopening", async (t) => {
  const embedded = [];
  const provider = {
    async embed(input) {
      if (input.purpose === "document") embedded.push(...input.contents);
      return embed(input);
    },
  };
  const { save, store, find, path } = open(t, { embed: provider });
  const [{ id }] = await save(...drafts("aa", "bb", null));
  await Promise.all([find("vector", "a"), find("hybrid", "a")]);
  await store.update({ memories: [{ id, metadata: { seen: true } }] });
  assert.deepEqual(await open(t, { embed: provider }, path).find("vector", "b"), ["bb", "aa"]);
  await store.update({ memories: [{ id, content: "cc" }] });
  assert.deepEqual(await find("vector", "c"), ["cc", "bb"]);
  assert.deepEqual(embedded, ["aa", "bb", "cc"]);

  const other = { embed: ({ contents }) => contents.map(() => [1]) };
  await assert.rejects(open(t, other, path).find("vector", "a"), { code: "INVALID_EMBEDDING" });
  const renamed = open(t, { ...other, embeddingModel: "other" }, path);
  assert.deepEqual(await renamed.find("vector", "a"), ["bb", "cc"]);
});

test("hybrid search serves RETRIEVAL, and favours what both searches find", async (t) => {
  const { save, store } = open(t, { embed });
  await save(...drafts("ee", "aaa", "a b"));
  const hybrid = createMemoryRetrievalProvider(store);
  const notes = { defaultStrategy: "hybrid", providers: { hybrid } };
  const retrieval = createRetrieval({ providers: new RetrievalTargetRegistry({ notes }) });
  const { output } = await retrieval.search({ query: { content: "a" }, target: { name: "notes" } });
  assert.deepEqual(
    output.candidates.map(({ content }) => content.content),
    ["a b", "aaa", "ee"],
  );
});
