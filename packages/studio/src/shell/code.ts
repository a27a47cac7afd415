/** CodeMirror as the studio uses it. Its colours are in `code.css`. */

import "./code.css";
import { closeBrackets, closeBracketsKeymap } from "@codemirror/autocomplete";
import { defaultKeymap } from "@codemirror/commands";
import { json } from "@codemirror/lang-json";
import { bracketMatching, indentOnInput, syntaxHighlighting } from "@codemirror/language";
import { Annotation, type Extension, Transaction } from "@codemirror/state";
import { EditorView, keymap, tooltips } from "@codemirror/view";
import { classHighlighter } from "@lezer/highlight";
import { type DependencyList, useLayoutEffect, useRef } from "react";

const fromOutside = Annotation.define<true>();

export const plainText = (label: string): Extension => [
  keymap.of(defaultKeymap),
  EditorView.contentAttributes.of({ "aria-label": label }),
  // Within a panel that scrolls, a list of completions would be cut off.
  tooltips({ parent: document.body }),
];

export const jsonText: Extension = [
  json(),
  syntaxHighlighting(classHighlighter),
  bracketMatching(),
  closeBrackets(),
  indentOnInput(),
  keymap.of(closeBracketsKeymap),
];

/** Tells of what the user changes, and not of what `showText` does. */
export const onEdit = (listener: Parameters<typeof EditorView.updateListener.of>[0]) =>
  EditorView.updateListener.of((update) => {
    const isShown = update.transactions.some((it) => it.annotation(fromOutside));
    if (update.docChanged && !isShown) listener(update);
  });

/** Replaces only the part that differs, so that the cursor and the scroll position stay. */
export function showText(view: EditorView, text: string): void {
  const [before, after] = [view.state.doc.toString(), text.replace(/\r\n?/g, "\n")];
  if (before === after) return;
  const shorter = Math.min(before.length, after.length);
  let [from, tail] = [0, 0];
  while (from < shorter && before[from] === after[from]) from++;
  while (from + tail < shorter && before.at(-1 - tail) === after.at(-1 - tail)) tail++;
  view.dispatch({
    changes: { from, to: before.length - tail, insert: after.slice(from, after.length - tail) },
    annotations: [fromOutside.of(true), Transaction.addToHistory.of(false)],
  });
}

/** An editor in the element that gets `parent` as its ref. It is made anew when `inputs` change. */
export function useEditor(
  setup: () => { doc: string; extensions: Extension },
  inputs: DependencyList,
) {
  const parent = useRef<HTMLDivElement>(null);
  const view = useRef<EditorView>(null);
  useLayoutEffect(() => {
    const made = new EditorView({ ...setup(), parent: parent.current as Element });
    view.current = made;
    return () => made.destroy();
  }, inputs);
  return { parent, view };
}
