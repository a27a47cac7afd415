// One article in three formats. Whatever a source or the model wrote stays text, and every link is
// made here from a source's id.

import { jsonText } from "../../files.ts";
import type { Draft, Material } from "./contracts.ts";

interface Reference {
  readonly number: number;
  readonly blockId: string;
  readonly file: string;
  readonly line: number;
  readonly quote: string;
  readonly sha256: string;
  /** The published copy of the source. */
  readonly snapshot: string;
}

interface Article extends Draft {
  readonly references: readonly Reference[];
}

/** The text of each file to publish, by name. */
export function render(material: Material, draft: Draft): Record<string, string> {
  const article = { ...draft, references: referencesOf(material, draft) };
  return {
    ...Object.fromEntries(material.sources.map(({ id, text }) => [snapshotPath(id), text])),
    "content.json": jsonText(article),
    "content.md": markdown(article),
    "content.html": html(article),
  };
}

const snapshotPath = (sourceId: string) => `sources/${sourceId}.txt`;

/** The cited blocks, numbered in the order of the sources. */
function referencesOf({ sources }: Material, { sections }: Draft): Reference[] {
  const cited = new Set(sections.flatMap(({ citations }) => citations.map((it) => it.blockId)));
  return sources
    .flatMap(({ id, file, sha256, blocks }) =>
      blocks.map(({ id: blockId, line, text: quote }) => {
        return { blockId, file, line, quote, sha256, snapshot: snapshotPath(id) };
      }),
    )
    .filter(({ blockId }) => cited.has(blockId))
    .map((reference, index) => ({ number: index + 1, ...reference }));
}

const sourcesHeading = { en: "Sources", "zh-CN": "来源" };

/** The sections as they are laid out: in paragraphs, and with the numbers of their references. */
const layOut = ({ sections, references }: Article) =>
  sections.map(({ heading, text, citations }) => ({
    heading,
    paragraphs: text.split("\n").filter((paragraph) => paragraph.trim()),
    numbers: references
      .filter(({ blockId }) => citations.some((citation) => citation.blockId === blockId))
      .map(({ number }) => number),
  }));

/** Gives one line, with no inline markup, no start of a list or rule, and no bare link. */
const escapeMarkdown = (text: string) =>
  text
    .trim()
    .replace(/\s+/g, " ")
    .replace(/[\\`*_[\]<>&|~#$@]|^[-+]|(?<=^\d+)[.)]|:(?=\/\/)|(?<=www)\./gi, "\\$&");

function markdown(article: Article): string {
  const body = layOut(article).flatMap(({ heading, paragraphs, numbers }) => [
    `## ${escapeMarkdown(heading)}`,
    `${paragraphs.map(escapeMarkdown).join("\n\n")} \\[${numbers.join(", ")}\\]`,
  ]);
  const sources = article.references.map(
    ({ number, file, line, quote, snapshot }) =>
      `${number}. [${escapeMarkdown(file)}:${line}](${snapshot}): ${escapeMarkdown(quote)}`,
  );
  const title = `# ${escapeMarkdown(article.title)}`;
  const end = [`## ${sourcesHeading[article.language]}`, sources.join("\n")];
  return `${[title, ...body, ...end].join("\n\n")}\n`;
}

const escapeHtml = (text: string) => text.replace(/[&<>"']/g, (it) => `&#${it.charCodeAt(0)};`);

function html(article: Article): string {
  const body = layOut(article).map(({ heading, paragraphs, numbers }) => {
    const links = numbers.map((number) => `<a href="#source-${number}">[${number}]</a>`);
    return `<h2>${escapeHtml(heading)}</h2>
<p>${paragraphs.map(escapeHtml).join("</p>\n<p>")} <sup>${links.join(" ")}</sup></p>`;
  });
  const sources = article.references.map(({ number, file, line, quote, snapshot }) => {
    const link = `<a href="${snapshot}">${escapeHtml(file)}:${line}</a>`;
    return `<li id="source-${number}">${link}: <q>${escapeHtml(quote)}</q></li>`;
  });
  return `<!doctype html>
<html lang="${article.language}">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>${escapeHtml(article.title)}</title>
<style>
  body { max-width: 42rem; margin: 2rem auto; padding: 0 1rem; font: 1rem/1.6 system-ui }
  :target { background: Mark }
</style>
<h1>${escapeHtml(article.title)}</h1>
${body.join("\n")}
<h2>${sourcesHeading[article.language]}</h2>
<ol>
${sources.join("\n")}
</ol>
</html>
`;
}
