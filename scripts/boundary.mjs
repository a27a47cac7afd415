// Writes js/bridge/generated.ts: the boundary that src/binding declares, for TypeScript to be held to.
//
// This reads declarations from Rust that rustfmt has laid out, so it needs no Rust toolchain. What
// it cannot read is an error. `src/binding/mod.rs` lists what is read.

import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";

/** Any other type stands for a host value, which the TypeScript that passes it describes. */
const TYPES = {
  "()": "void",
  bool: "boolean",
  Text: "string",
  String: "string",
  Signal: "AbortSignal | undefined",
  "Vec<u32>": "number[]",
  "&[u32]": "Uint32Array",
  "[i64; 2]": "[number, number]",
  ...Object.fromEntries(["f64", "i32", "i64", "u32", "u64", "usize"].map((it) => [it, "number"])),
};

const camelCase = (name) => name.replace(/_(.)/g, (_, letter) => letter.toUpperCase());
const withoutComments = (code) => code.replace(/\/\/.*/g, "");
const split = (list) =>
  withoutComments(list)
    .split(",")
    .map((item) => item.trim())
    .filter(Boolean);

/** `none` is what `None` becomes: `undefined` on the tape, and `null` through napi. */
function typeOf(rust, none = "undefined") {
  const [, inner] = /^Option<(.*)>$/.exec(rust) ?? [];
  return inner ? `${typeOf(inner)} | ${none}` : (TYPES[rust] ?? "unknown");
}

function parametersOf(list) {
  const parameters = split(list).map((parameter) => parameter.split(": "));
  return parameters
    .filter(([, type]) => !/^&?Env$/.test(type))
    .map(([name, type]) =>
      type === "&[Value]" ? `...${name}: unknown[]` : `${camelCase(name)}: ${typeOf(type)}`,
    )
    .join(", ");
}

/** The first match of `pattern`, which must have one. */
function find(pattern, { path, code }, wanted) {
  const match = pattern.exec(code);
  if (!match) throw new Error(`${path}: expected ${wanted}`);
  return match;
}

/** Enums without fields or explicit numbers, and constants that are numbers. */
function sharedItems({ path, code }) {
  const marks = code.matchAll(/^\/\/\/.*Shared with JavaScript\.\n(?:#\[.*\n)*(?:pub )?/gm);
  return [...marks].map((mark) => {
    const [, name, variants, constant, value] = find(
      /^(?:enum (\w+) \{\n((?: +(?:\/\/\/.*|#\[.*|\w+,)\n)*)\}|const (\w+): \w+ = ([-\dA-Z_.*<+ ]+);)/,
      { path, code: code.slice(mark.index + mark[0].length) },
      'a plain enum or a number after "Shared with JavaScript."',
    );
    if (constant) return `export const ${constant} = ${value};`;
    return `export const enum ${name} { ${split(variants.replace(/#\[.*/g, "")).join(", ")} }`;
  });
}

function operations(file) {
  const [, list] = find(/^operations! \{(.*?)^\}/ms, file, "operations! { ... }");
  const all = [...withoutComments(list).matchAll(/(\w+) \{(.*?)\}/gs)];
  return [
    `export const enum Operation { ${all.map(([, name]) => name).join(", ")} }`,
    "export interface Operands {",
    ...all.map(([, name, operands]) => `  [Operation.${name}]: [${parametersOf(operands)}];`),
    "}",
  ];
}

function napiFunctions({ code }) {
  const functions = code.matchAll(
    /^#\[napi.*\nfn (\w+)\(([^)]*)\)(?: -> napi::Result<(.*)>)? \{/gm,
  );
  return [...functions].map(
    ([, name, parameters, result = "()"]) =>
      `  ${camelCase(name)}(${parametersOf(parameters)}): ${typeOf(result, "null")};`,
  );
}

function areaOf(file) {
  const names = split(find(/^exports!\[(.*?)\]/ms, file, "exports![...]")[1]);
  return names.map((name) => {
    const [, isAsync, parameters, result] = find(
      new RegExp(`^(?:pub )?(async )?fn ${name}\\(([^)]*)\\) -> Result<(.*)> \\{`, "m"),
      file,
      `fn ${name}(...) -> Result<...>`,
    );
    const answer = isAsync ? `Promise<${typeOf(result)}>` : typeOf(result);
    return { name, type: `Export<[${parametersOf(parameters)}], ${answer}, ${Boolean(isAsync)}>` };
  });
}

/** As `FINGERPRINT` in `src/binding/export.rs` is computed, but from what was read here. */
function fingerprintOf(areas) {
  const names = areas.map(({ exports }) => `${exports.map(({ name }) => `${name},`).join("")}\0`);
  return Buffer.from(names.join("")).reduce((hash, byte) => (Math.imul(hash, 31) + byte) >>> 0, 0);
}

function exportsOf(read) {
  const [, list] = find(/^areas!\[(.*?)\]/ms, read("binding/exports/mod.rs"), "areas![...]");
  const areas = split(list).map((name) => ({
    name,
    exports: areaOf(read(`binding/exports/${name}.rs`)),
  }));
  const size = Number(find(/AREA_SIZE: usize = (\d+)/, read("binding/export.rs"), "AREA_SIZE")[1]);
  return [
    `export const FINGERPRINT = ${fingerprintOf(areas)};`,
    "export const core = {",
    ...areas.flatMap((area, place) => [
      `  ${camelCase(area.name)}: {`,
      ...area.exports.map(
        ({ name, type }, at) => `    ${camelCase(name)}: ${place * size + at} as ${type},`,
      ),
      "  },",
    ]),
    "} as const;",
  ];
}

/** The TypeScript for the crate whose sources are in `folder`. */
function describeBoundary(folder) {
  const read = (name) => {
    const path = join(folder, name);
    return { path, code: readFileSync(path, "utf8").replaceAll("\r\n", "\n") };
  };
  const names = readdirSync(folder, { recursive: true }).filter((name) => name.endsWith(".rs"));
  const files = names.sort().map(read);
  return [
    "// Written by scripts/boundary.mjs from the Rust sources, at each build. Do not edit.",
    'import type { Export } from "./export.js";',
    ...files.flatMap(sharedItems),
    ...operations(read("binding/entry.rs")),
    "export interface Addon {",
    ...files.flatMap(napiFunctions),
    "}",
    ...exportsOf(read),
    "",
  ].join("\n");
}

export function writeBoundary() {
  writeFileSync("js/bridge/generated.ts", describeBoundary("src"));
}
