// Collections: splitting, keeping up with a folder, and what a failure costs.

import assert from "node:assert/strict";
import { mkdirSync, renameSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { createDocumentSearchTool, openCollection } from "@codesoul-co/ditto/backends";
import { embed, newPath, open } from "./support.mjs";

const NOTHING = { added: [], changed: [], removed: [], unchanged: 0, skipped: [], failed: [] };

/** A collection beside a folder of `files`. `embedded` has the passages that `options.embed` got. */
function shelf(t, files, options = { embed }, path = newPath(t)) {
  const folder = join(dirname(path), "docs");
  const write = (name, content) => {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content);
  };
  for (const [name, content] of Object.entries(files)) write(name, content);
  const embedded = [];
  const counting = (input) => {
    if (input.purpose === "document") embedded.push(...input.contents);
    return options.embed(input);
  };
  const collection = openCollection(path, { ...options, embed: options.embed && counting });
  t.after(collection.close);
  const texts = async () =>
    (await collection.search("abcde", { limit: 1000 })).map((it) => it.text).sort();
  const ingest = (options) => collection.ingest(folder, options);
  return { collection, path, folder, write, embedded, texts, ingest };
}

test("a second run handles only what changed or went", async (t) => {
  const files = { "a.md": "one", "b/b.TXT": "two", "c.md": "three", "empty.md": "" };
  const { ingest, write, folder, embedded, texts } = shelf(t, files);
  assert.deepEqual(await ingest(), { ...NOTHING, added: Object.keys(files) });
  assert.deepEqual(await ingest(), { ...NOTHING, unchanged: 4 });
  write("a.md", "uno");
  write("d.md", "four");
  rmSync(join(folder, "b"), { recursive: true });
  const report = { added: ["d.md"], changed: ["a.md"], removed: ["b/b.TXT"], unchanged: 2 };
  assert.deepEqual(await ingest(), { ...NOTHING, ...report });
  assert.deepEqual(embedded, [
    "a.md\none",
    "b/b.TXT\ntwo",
    "c.md\nthree",
    "a.md\nuno",
    "d.md\nfour",
  ]);
  assert.deepEqual(await texts(), ["four", "three", "uno"]);
});

test("a passage has its line and headings, however the file was saved", async (t) => {
  const long = (word) => `${word} `.repeat(900 / (word.length + 1)).trim();
  const text = `# Shop\n\n## Refunds\n\n${long("money")}\n\n${long("bank")}\n\n## \`Post\`\n\n${long("parcel")}\n`;
  const { collection, ingest, write } = shelf(t, { "a.md": text }, {});
  await ingest();
  const find = async (word) => {
    const [{ line, heading, text }] = await collection.search(word);
    return [line, heading, text.endsWith(long(word))];
  };
  assert.deepEqual(await find("bank"), [7, "Shop > Refunds", true]);
  assert.deepEqual(await find("parcel"), [9, "Shop > Post", true]);
  for (const saved of [`\ufeff${text.replaceAll("\n", "\r\n")}`, text.replaceAll("\n", "\r")]) {
    write("a.md", saved);
    assert.equal((await ingest()).unchanged, 1);
  }
});

test("no text is lost, and no passage is too long for a small model", async (t) => {
  const text = `${"数据库。".repeat(900)}${"x".repeat(3000)}\n\n${"> ".repeat(2000)}😀 end`;
  for (const name of ["a.md", "a.txt"]) {
    const { ingest, texts } = shelf(t, { [name]: text });
    await ingest();
    const passages = await texts();
    assert.ok(passages.every((passage) => Buffer.byteLength(passage) <= 1000));
    const characters = (all) => [...all.replace(/\s/g, "")].sort().join("");
    assert.equal(characters(passages.join("")), characters(text));
  }
});

test("a file that cannot be read or embedded is named, keeps its old text and costs no other", async (t) => {
  const picky = (input) => {
    if (input.contents.some((text) => text.includes("poison"))) throw new Error("Refused");
    return embed(input);
  };
  const { ingest, write, folder, texts } = shelf(
    t,
    { "a.md": "old a", "b.md": "old b" },
    { embed: picky },
  );
  await ingest();
  write("a.md", Buffer.from("café", "latin1"));
  write("b.md", "poison");
  write("c.md", "fine");
  write("d.txt", Buffer.from("wide", "utf16le"));
  write("e.txt", "x".repeat(2 ** 24 + 1));
  for (const name of ["f.pdf", ".git/g.md", "node_modules/h.md", "._c.md", "../secret.md"])
    write(name, "no");
  symlinkSync("../secret.md", join(folder, "link.md"));
  const { failed, ...rest } = await ingest();
  assert.deepEqual(
    { ...rest, failed: [] },
    { ...NOTHING, added: ["c.md"], skipped: ["f.pdf", "link.md"] },
  );
  assert.match(
    failed.map(({ source, reason }) => `${source} ${reason}`).join("\n"),
    /^a.md is not UTF-8.*\nb.md could not be embedded: Refused\nd.txt has NUL characters.*\ne.txt is larger than 16 MiB$/,
  );
  assert.deepEqual(await texts(), ["fine", "old a", "old b"]);
});

test("a provider that is down, a missing folder and another folder change nothing", async (t) => {
  const down = new Error("Down");
  let isDown = false;
  const flaky = (input) => (isDown ? Promise.reject(down) : embed(input));
  const { collection, ingest, write, folder, texts } = shelf(
    t,
    { "a.md": "old" },
    { embed: flaky },
  );
  await ingest();
  write("a.md", "new");
  isDown = true;
  await assert.rejects(ingest(), (error) => error === down);
  isDown = false;
  await assert.rejects(ingest({ signal: AbortSignal.abort() }), { name: "AbortError" });
  renameSync(folder, `${folder}2`);
  await assert.rejects(ingest(), /The folder cannot be read: no such file/);
  await assert.rejects(collection.ingest(`${folder}2`), { code: "OTHER_FOLDER" });
  assert.deepEqual(await texts(), ["old"]);
  assert.deepEqual((await collection.ingest(`${folder}2`, { replace: true })).changed, ["a.md"]);
  assert.equal((await collection.ingest(`${folder}2`)).unchanged, 1);
});

test("a new model embeds every passage once, and two runs at once store each once", async (t) => {
  const first = shelf(t, { "a.md": "one", "b.md": "two" }, {});
  await Promise.all([first.ingest(), first.ingest()]);
  const { ingest, embedded, texts } = shelf(t, {}, { embed, embeddingModel: "m" }, first.path);
  await ingest();
  assert.equal(embedded.length, 2);
  assert.deepEqual([await texts(), embedded.length], [["one", "two"], 2]);
});

test("documents and memories stay apart, even in one file", async (t) => {
  const { collection, ingest, path } = shelf(t, { "a.md": "tea in a file" });
  const { save, find, store } = open(t, { embed }, path);
  await save({ content: "tea in memory" });
  await ingest();
  for (const strategy of ["keyword", "fulltext", "vector", "hybrid"]) {
    assert.deepEqual(await find(strategy, "tea"), ["tea in memory"]);
  }
  assert.equal((await store.query({})).items.length, 1);
  const tool = createDocumentSearchTool(collection);
  assert.equal(tool.idempotent, true);
  assert.deepEqual((await tool.execute({ query: "tea" }, {})).structuredContent, {
    passages: [{ source: "a.md", line: 1, text: "tea in a file" }],
  });
});
