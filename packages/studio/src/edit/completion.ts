/** Completes `$ref` paths, placeholders of templates and operators' names. */

import {
  acceptCompletion,
  autocompletion,
  type CompletionContext,
  startCompletion,
} from "@codemirror/autocomplete";
import { EditorView, keymap } from "@codemirror/view";
import { getLocation, parse as parseLeniently } from "jsonc-parser";
import schema from "../../../../js/runtime/agent/schema.json";
import { useDocument } from "./document.js";
import { get, type Json, listOf, type Path, textOf } from "./json/value.js";
import { referencesAt } from "./model/references.js";

const OPERATORS = listOf(get(schema as unknown as Json, "$defs", "expression", "anyOf"))
  .map((form) => get(form, "properties", "$op"))
  .flatMap((name) => get(name, "const") ?? listOf(get(name, "enum")))
  .map(textOf);

const BEFORE_PATH = /("\$ref"\s*:\s*"|(?<!\$)\$\{)[\w.-]*$/;
const BEFORE_OPERATOR = /"\$op"\s*:\s*"\w*$/;

function offer(context: CompletionContext, labels: readonly string[]) {
  const from = context.matchBefore(/[\w.-]*/)?.from ?? context.pos;
  const rest = /^[\w.-]*/.exec(context.state.sliceDoc(context.pos, context.pos + 200))?.[0] ?? "";
  const typed = context.state.sliceDoc(from, context.pos).toLowerCase();
  // The text that is being typed is in the definition too, and would be offered back.
  const fitting = labels.filter((it) => it.toLowerCase().includes(typed) && it !== typed + rest);
  const options = fitting.map((label) => ({ label }));
  return { from, to: context.pos + rest.length, options, filter: false };
}

/** A reference is often typed before the comma that goes after it. */
function references(path: Path): string[] {
  const { definition, text } = useDocument.getState();
  return referencesAt(definition ?? parseLeniently(text), path);
}

const completing = (source: (context: CompletionContext) => ReturnType<typeof offer> | null) => [
  autocompletion({ override: [source], icons: false }),
  keymap.of([{ key: "Tab", run: acceptCompletion }]),
];

/** For an editor of the JSON at `root`. */
export const jsonCompletion = (root: Path) =>
  completing((context) => {
    if (context.matchBefore(BEFORE_OPERATOR)) return offer(context, OPERATORS);
    if (!context.matchBefore(BEFORE_PATH)) return null;
    const { path } = getLocation(context.state.doc.toString(), context.pos);
    return offer(context, references([...root, ...path]));
  });

/** For an editor that holds nothing but the path of the reference at `root`. */
export const pathCompletion = (root: Path) => [
  completing((context) => offer(context, references(root))),
  EditorView.domEventHandlers({
    focus(_, view) {
      if (view.state.doc.length === 0) startCompletion(view);
    },
  }),
];
