// The public typings as one text: what each entry exports, then every declaration that those names
// reach. Comments are left out and declarations are sorted, so moving code changes nothing.

import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";

const DECLARATION =
  /^(export )?(?:declare )?(?:abstract )?(?:class|const|enum|function|interface|namespace|type) (\w+)/;
const LINK = /^(import|export) (?:type )?(?:\{(.*)\}|\*(?: as (\w+))?)(?: from "(.*)")?;$/s;
const INLINE_IMPORT = /import\("(\.[^"]*)"\)\.(\w+)/g;

/** The typings of each public entry, by the name under which it is imported. */
export function entriesOf(root, { name, exports }) {
  return Object.entries(exports)
    .filter(([path, { types }]) => types && path !== "./internal")
    .map(([path, { types }]) => [name + path.slice(1), join(root, types)]);
}

export function describe(entries) {
  const modules = new Map();
  const reached = new Set();
  const texts = [];

  function moduleAt(file) {
    if (!modules.has(file)) modules.set(file, parse(file));
    return modules.get(file);
  }

  /** Each exported name, with the module and the local name that lead to its declaration. */
  function exportsOf(file) {
    const { exported, passedOn } = moduleAt(file);
    const own = [...exported].map(([name, local]) => [name, [file, local]]);
    return new Map([...passedOn.flatMap((other) => [...exportsOf(other)]), ...own]);
  }

  function reach(file, name) {
    if (reached.has(`${file} ${name}`)) return;
    reached.add(`${file} ${name}`);
    const { declared, linked } = moduleAt(file);
    if (declared.has(name)) add(file, name, declared.get(name));
    else if (linked.has(name)) reachExport(...linked.get(name));
  }

  function reachExport(file, wanted) {
    for (const [name, place] of exportsOf(file)) if ([name, "*"].includes(wanted)) reach(...place);
  }

  function add(file, name, text) {
    for (const [, path, used] of text.matchAll(INLINE_IMPORT))
      reachExport(fileOf(file, path), used);
    for (const [word] of text.matchAll(/\w+/g)) reach(file, word);
    texts.push([name, text.replace(INLINE_IMPORT, "$2")]);
  }

  const lists = entries.map(([entry, file]) => {
    reachExport(file, "*");
    return [`// ${entry}`, ...[...exportsOf(file).keys()].sort()].join("\n//   ");
  });
  for (const [file, { augmentations }] of modules) {
    for (const text of augmentations) add(file, "~", text.replace(/"\.[^"]*"/, '"…"'));
  }
  return `${[...lists, ...texts.sort().map(([, text]) => text)].join("\n\n")}\n`;
}

const fileOf = (from, path) => join(dirname(from), path.replace(/\.js$/, ".d.ts"));

/** Relies on the compiler's layout, in which a statement starts at the margin. */
function parse(file) {
  const [declared, linked, exported] = [new Map(), new Map(), new Map()];
  const [passedOn, augmentations] = [[], []];
  const code = readFileSync(file, "utf8").replace(/ *\/\*\*.*?\*\/\n?/gs, "");
  for (const statement of code.trim().split(/\r?\n(?=[a-z])/)) {
    const [, isExported, name] = DECLARATION.exec(statement) ?? [];
    const [, verb, names, namespace, path] = LINK.exec(statement) ?? [];
    if (name) {
      const text = statement.replace(/^(export )?(declare )?/, "");
      declared.set(name, declared.has(name) ? `${declared.get(name)}\n${text}` : text);
      if (isExported) exported.set(name, name);
    } else if (statement.startsWith("declare module")) {
      augmentations.push(statement);
    } else if (!verb) {
      if (!/^import "/.test(statement)) throw new Error(`${file}: cannot read ${statement}`);
    } else if (names === undefined && !namespace) {
      passedOn.push(fileOf(file, path));
    } else {
      const pairs = namespace ? [`* as ${namespace}`] : (names.match(/[^\s,][^,]*/g) ?? []);
      for (const pair of pairs) {
        const [source, alias = source] = pair
          .trim()
          .replace(/^type /, "")
          .split(" as ");
        if (path?.startsWith(".")) linked.set(alias, [fileOf(file, path), source]);
        if (verb === "export") exported.set(alias, path ? alias : source);
      }
    }
  }
  return { declared, linked, exported, passedOn, augmentations };
}
