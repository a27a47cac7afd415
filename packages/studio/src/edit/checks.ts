/** What the server knows of the text: its problems, what the compiler made of it, and the host's library. */

import { create } from "zustand";
import type { Check, Library, Outline, Problem } from "../../../../js/cli/studio/protocol.js";
import { api, useConnection } from "../shell/api.js";
import { useDocument } from "./document.js";
import { get, type Json, listOf, objectsOf, parse, textOf } from "./json/value.js";

const PAUSE_MS = 120;

/**
 * From the last text that compiled. Both are looked up by what they describe and not by its
 * place, so they hold while some other part of the definition is unsound.
 */
export interface Compiled {
  /** Each condition as a formula, by its JSON. */
  readonly formulas: ReadonlyMap<string, string>;
  /** The ids of the nodes in each local loop, by `rangeKey`. */
  readonly ranges: ReadonlyMap<string, readonly string[]>;
}

interface Checks {
  /** The text that `problems` are about. */
  readonly text: string | undefined;
  readonly problems: readonly Problem[];
  readonly compiled: Compiled;
  readonly library: Library;
}

export const useChecks = create<Checks>(() => ({
  text: undefined,
  problems: [],
  compiled: { formulas: new Map(), ranges: new Map() },
  library: { nodeTypes: [], tools: [], servers: [] },
}));

export const rangeKey = (graph: string, loop: Json) =>
  JSON.stringify([graph, get(loop, "entry"), get(loop, "end")]);

/** Checks the text after each change, and again when the server has come back. */
export function startChecking(): void {
  let [timer, latest] = [undefined as ReturnType<typeof setTimeout> | undefined, 0];
  async function check() {
    const [{ text }, mine] = [useDocument.getState(), ++latest];
    const { problems, outline } = await api<Check>("/studio/check", { body: { text } }).catch(
      (error): Check => ({
        problems:
          error.status > 401 ? [{ ...error, severity: "error", message: error.message }] : [],
      }),
    );
    if (mine !== latest || useConnection.getState().state !== "online") return;
    const compiled = outline && read(parse(text) as Json, outline);
    useChecks.setState({ text, problems, ...(compiled && { compiled }) });
  }
  function connect() {
    check();
    api<Library>("/studio/library").then(
      (library) => useChecks.setState({ library }),
      () => {},
    );
  }
  useDocument.subscribe((now, before) => {
    if (!before.disk && now.disk) connect();
    else if (now.text !== before.text && now.disk) {
      clearTimeout(timer);
      timer = setTimeout(check, PAUSE_MS);
    }
  });
  useConnection.subscribe((now, before) => {
    if (now.state === "online" && before.state !== "online") connect();
  });
}

function read(definition: Json, outline: Outline): Compiled {
  const [formulas, ranges] = [new Map<string, string>(), new Map<string, string[]>()];
  const note = (condition: Json | undefined, formula: string | undefined) =>
    formula !== undefined && formulas.set(JSON.stringify(condition), formula);

  for (const { name, nodes, connections, loops } of outline.graphs) {
    const graph = get(definition, "graphs", name);
    const idOf = (end: number | string) => (typeof end === "string" ? end : `${nodes[end]?.id}`);
    const byEnds = new Map(connections.map((it) => [`${idOf(it.from)} ${idOf(it.to)}`, it.when]));
    for (const { from, to, when } of objectsOf(get(graph, "conditions"))) {
      note(when, byEnds.get(`${textOf(from)} ${textOf(to)}`));
    }
    for (const loop of objectsOf(get(graph, "loops"))) {
      const found = loops.find(
        ({ members }) =>
          idOf(members[0] as number) === loop.entry && idOf(members.at(-1) as number) === loop.end,
      );
      note(loop.until, found?.until);
      if (found) ranges.set(rangeKey(name, loop), found.members.map(idOf));
    }
  }
  note(get(definition, "loop", "while"), outline.loop?.while);
  for (const { name, transitions } of outline.loop?.steps ?? []) {
    const declared = listOf(get(definition, "loop", "steps", name, "transitions"));
    for (const [at, { when }] of transitions.entries()) note(get(declared, at, "when"), when);
  }
  return { formulas, ranges };
}
