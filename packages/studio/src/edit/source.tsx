/** The JSON tab. It shows the file without its BOM and with one kind of line end, and keeps both. */

import { foldGutter, indentUnit } from "@codemirror/language";
import { type Diagnostic, lintGutter, setDiagnostics } from "@codemirror/lint";
import { search, searchKeymap } from "@codemirror/search";
import type { Text } from "@codemirror/state";
import {
  EditorView,
  highlightActiveLine,
  keymap,
  lineNumbers,
  type ViewUpdate,
} from "@codemirror/view";
import { getLocation } from "jsonc-parser";
import { useEffect, useLayoutEffect } from "react";
import type { Problem } from "../../../../js/cli/studio/protocol.js";
import { jsonText, onEdit, plainText, showText, useEditor } from "../shell/code.js";
import { useChecks } from "./checks.js";
import { jsonCompletion } from "./completion.js";
import { setText, useDocument } from "./document.js";
import { newlineOf, styleOf } from "./json/print.js";
import { nodeAt } from "./json/text.js";
import { pathOf, pointerOf, withoutBom } from "./json/value.js";
import { pointAt, useView } from "./view.js";

export function Source() {
  const text = useDocument((it) => it.text);
  const { problems, text: checked } = useChecks();
  const cursor = useView((it) => it.cursor);
  const { parent, view } = useEditor(
    () => ({
      doc: withoutBom(text),
      extensions: [
        jsonText,
        jsonCompletion([]),
        plainText("JSON"),
        indentUnit.of(styleOf(text).indent.includes("\t") ? "\t" : styleOf(text).indent || "  "),
        [lintGutter(), lineNumbers(), foldGutter(), highlightActiveLine(), EditorView.lineWrapping],
        [search({ top: true }), keymap.of(searchKeymap)],
        EditorView.updateListener.of(followCursor),
        onEdit((update) => setText(edited(useDocument.getState().text, update), "source")),
      ],
    }),
    [],
  );
  useLayoutEffect(() => {
    if (view.current) showText(view.current, withoutBom(text));
  }, [view, text]);

  useEffect(() => {
    const editor = view.current;
    if (!editor || checked !== text) return;
    const diagnostics = problems.map((problem) => diagnosticOf(problem, editor.state.doc));
    editor.dispatch(setDiagnostics(editor.state, diagnostics));
  }, [view, problems, checked, text]);

  useEffect(() => {
    const editor = view.current;
    const anchor = editor && (cursor ? offsetOf(cursor, editor.state.doc) : selectedOffset());
    if (!editor || anchor === null || anchor === undefined) return;
    editor.dispatch({
      selection: { anchor },
      effects: EditorView.scrollIntoView(anchor, { y: "center" }),
    });
    editor.focus();

    useView.setState({ cursor: undefined });
  }, [view, cursor]);
  return <div ref={parent} className="source" />;
}

/** The file's text after the editor's changes, whose positions count a line end as one character. */
function edited(text: string, { changes, startState }: ViewUpdate): string {
  const breaks = [...text.matchAll(/\r\n?|\n/g)];
  const starts = [
    text.length - withoutBom(text).length,
    ...breaks.map((it) => it.index + it[0].length),
  ];
  const offsetIn = (position: number) => {
    const { number, from } = startState.doc.lineAt(position);
    return (starts[number - 1] as number) + position - from;
  };
  let [result, copied] = ["", 0];
  changes.iterChanges((from, to, _from, _to, inserted) => {
    result += text.slice(copied, offsetIn(from));
    result += inserted.sliceString(0, inserted.length, newlineOf(text));
    copied = offsetIn(to);
  });
  return result + text.slice(copied);
}

/** The form shows what the cursor is in. */
function followCursor({ selectionSet, state }: ViewUpdate): void {
  if (!selectionSet) return;
  pointAt(pointerOf(getLocation(state.doc.toString(), state.selection.main.head).path));
}

function selectedOffset(): number | undefined {
  const [{ text }, [pointer]] = [useDocument.getState(), useView.getState().selection];
  const node = pointer?.startsWith("/") ? nodeAt(text, pathOf(pointer)) : undefined;
  return node && withoutBom(text.slice(0, node.offset)).replaceAll("\r\n", "\n").length;
}

function offsetOf({ line = 1, column = 1 }: Pick<Problem, "line" | "column">, doc: Text): number {
  const { from, to } = doc.line(Math.min(line, doc.lines));
  return Math.min(from + column - 1, to);
}

function diagnosticOf(problem: Problem, doc: Text): Diagnostic {
  const { severity, message, hint } = problem;
  const from = offsetOf(problem, doc);
  const token =
    /^("(?:[^"\\]|\\.)*"|[\w.+-]+|.?)/.exec(doc.sliceString(from, from + 200))?.[0] ?? "";
  return {
    from,
    to: from + token.length,
    severity,
    message: hint ? `${message}\n${hint}` : message,
  };
}
