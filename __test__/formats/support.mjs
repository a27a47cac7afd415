import { readFileSync } from "node:fs";

export const sampleUrl = (name) => new URL(`../fixtures/formats/${name}`, import.meta.url);
export const sample = (name) => JSON.parse(readFileSync(sampleUrl(name), "utf8"));
