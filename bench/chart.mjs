// node bench/chart.mjs
//
// Draws docs/performance.svg from the table in docs/performance.md, so that the two cannot disagree.
// Each row whose goal is "≥ N×" becomes a bar, on a logarithmic scale.

import { readFileSync, writeFileSync } from "node:fs";

const [WIDTH, LABEL_WIDTH, ROW_HEIGHT, TOP] = [860, 400, 22, 56];
const DECADES = [1, 10, 100, 1000];
const [INK, GRID, REACHED, MISSED] = ["#1f2328", "#d0d7de", "#54aeff", "#fb8f44"];

const page = new URL("../docs/performance.md", import.meta.url);
const numberIn = (cell) => Number(cell.match(/[\d.,]+/)[0].replaceAll(",", ""));

const bars = readFileSync(page, "utf8")
  .split("\n")
  .map((line) => line.split("|").map((cell) => cell.trim().replaceAll("`", "")))
  .filter((cells) => cells[6]?.startsWith("≥"))
  .map(([, workload, , reference, , ratio, goal]) => ({
    label: `${workload} (${reference})`,
    ratio: numberIn(ratio),
    goal: numberIn(goal),
  }));

const height = TOP + bars.length * ROW_HEIGHT + 12;
const xOf = (ratio) =>
  Math.round(LABEL_WIDTH + ((WIDTH - LABEL_WIDTH - 30) * Math.log10(ratio)) / (DECADES.length - 1));
const text = (x, y, anchor, words) =>
  `<text x="${x}" y="${y}" text-anchor="${anchor}">${words}</text>`;
const box = (x, y, width, height, fill) =>
  `<rect x="${x}" y="${y}" width="${width}" height="${height}" fill="${fill}"/>`;

const gridLine = (ratio) => [
  box(xOf(ratio), TOP - 4, 1, height - TOP - 4, GRID),
  text(xOf(ratio), TOP - 10, "middle", `${ratio}×`),
];

function bar({ label, ratio, goal }, row) {
  const y = TOP + row * ROW_HEIGHT;
  return [
    text(LABEL_WIDTH - 8, y + 13, "end", label),
    box(LABEL_WIDTH, y + 2, xOf(ratio) - LABEL_WIDTH, 14, ratio >= goal ? REACHED : MISSED),
    box(xOf(goal) - 1, y, 2, 18, INK),
    text(xOf(Math.max(ratio, goal)) + 6, y + 13, "start", `${ratio}×`),
  ];
}

const lines = [
  `<svg xmlns="http://www.w3.org/2000/svg" width="${WIDTH}" height="${height}" font-family="sans-serif" font-size="12" fill="${INK}">`,
  "<title>How many times faster Ditto is than each reference</title>",
  box(0, 0, WIDTH, height, "#fff"),
  text(WIDTH / 2, 22, "middle", "Times faster than the reference. A black mark is the goal."),
  ...DECADES.flatMap(gridLine),
  ...bars.flatMap(bar),
  "</svg>\n",
];
writeFileSync(new URL("performance.svg", page), lines.join("\n"));
