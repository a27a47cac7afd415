import { readFileSync } from "node:fs";

export const sample = (name) =>
  JSON.parse(readFileSync(new URL(`../fixtures/formats/${name}`, import.meta.url), "utf8"));
