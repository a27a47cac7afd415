/** A field for an expression, which is written as a text, a reference, a template or any JSON. */

import { history, redo, undo } from "@codemirror/commands";
import { EditorView, keymap, placeholder } from "@codemirror/view";
import { useEffectEvent, useLayoutEffect, useState } from "react";
import { jsonText, onEdit, plainText, showText, useEditor } from "../../shell/code.js";
import { jsonCompletion, pathCompletion } from "../completion.js";
import { replaceUnfinished, unfinishedAt, useDocument } from "../document.js";
import { sourceAt } from "../json/text.js";
import { get, type Json, keysOf, parse, pointerOf, ref } from "../json/value.js";
import { useMessages } from "../messages.js";
import { Field, type FieldProps, useUnfinished, write, writeSource } from "./field.js";

const MODES = ["text", "reference", "template", "json"] as const;
type Mode = (typeof MODES)[number];

interface Props extends FieldProps {
  /** How an absent value is begun. With `data`, the value is no expression and only ever JSON. */
  readonly starts?: Mode | "data";
}

interface Draft {
  /** What the file held when this was made. If it holds something else, the draft is over. */
  readonly source: string | undefined;
  readonly mode: Mode;
  readonly text: string;
  readonly refusal?: "notJson" | "replaces";
}

export function ExpressionField(props: Props) {
  const { path, starts = "json", presence } = props;
  const t = useMessages();
  const source = useDocument((it) => sourceAt(it.text, path));
  const [kept, setDraft] = useState<Draft>();
  const unfinished = useUnfinished(path);
  const own = kept?.source === source ? kept : undefined;
  const draft: Draft =
    unfinished && (own?.mode ?? "json") === "json"
      ? { source, mode: "json", text: unfinished.text, refusal: "notJson" }
      : (own ?? draftOf(source, modeOf(source, starts)));
  const { mode } = draft;

  function discard() {
    replaceUnfinished(unfinished);
    setDraft(undefined);
  }

  function edit(text: string) {
    const isEmpty = (mode === "json" ? text.trim() : text) === "";
    const isUnfinished =
      mode === "json" && (parse(text) === undefined || text.startsWith("\uFEFF"));
    const isRemoved = isEmpty && presence !== "required";
    const typed = isUnfinished && !isEmpty ? { path, label: props.text[0], text } : undefined;
    replaceUnfinished(unfinishedAt(useDocument.getState(), path), typed);
    if (isRemoved) write(props, undefined);
    else if (mode !== "json") write(props, expressionOf(text, mode));
    else if (!isUnfinished) writeSource(props, text);
    const source = sourceAt(useDocument.getState().text, path);
    setDraft({ source, mode, text, ...(isUnfinished && !isRemoved && { refusal: "notJson" }) });
  }

  const chooser = starts !== "data" && (
    <select
      aria-label={t.writtenAs}
      value={mode}
      onChange={({ target }) => setDraft(draftOf(source, target.value as Mode))}
    >
      {MODES.map((it) => (
        <option key={it} value={it}>
          {t.modes[it]}
        </option>
      ))}
    </select>
  );
  return (
    <Field {...props} aside={chooser} refusal={draft.refusal && t[draft.refusal]}>
      {(control) => (
        <Editor
          {...props}
          draft={draft}
          isInvalid={control["aria-invalid"]}
          onEdit={edit}
          onDiscard={discard}
        />
      )}
    </Field>
  );
}

function modeOf(source: string | undefined, starts: Mode | "data"): Mode {
  if (starts === "data") return "json";
  if (source === undefined) return starts;
  const value = parse(source);
  return MODES.find((mode) => textIn(value, mode) !== undefined) ?? "json";
}

/** An editor would take a carriage return for the end of a line, and lose it. */
function textIn(value: Json | undefined, mode: Mode): string | undefined {
  const only = (key: string) => (keysOf(value).length === 1 ? get(value, key) : undefined);
  const text = { text: value, reference: only("$ref"), template: only("$template"), json: 0 }[mode];
  return typeof text === "string" && !text.includes("\r") ? text : undefined;
}

const expressionOf = (text: string, mode: Mode): Json =>
  mode === "text" ? text : mode === "reference" ? ref(text.trim()) : { $template: text };

function draftOf(source: string | undefined, mode: Mode): Draft {
  if (source === undefined || mode === "json") return { source, mode, text: source ?? "" };
  const value = parse(source);
  const asTemplate = textIn(value, "text")?.replaceAll("${", () => "$${");
  const text = textIn(value, mode) ?? (mode === "template" ? asTemplate : undefined);
  return text === undefined
    ? { source, mode, text: "", refusal: "replaces" }
    : { source, mode, text };
}

interface EditorProps extends Props {
  readonly draft: Draft;
  readonly isInvalid: boolean;
  onEdit(text: string): void;
  onDiscard(): void;
}

const bringBack = (editor: EditorView) =>
  useDocument.getState().future.length === 0 && redo(editor);

function Editor({ path, text: [label], draft, isInvalid, ...props }: EditorProps) {
  const { mode, text, refusal } = draft;
  const edited = useEffectEvent(props.onEdit);
  // The file's undo knows nothing of what has not gone into the file.
  const takeBack = useEffectEvent((editor: EditorView) => {
    if (refusal && !(refusal === "notJson" && undo(editor))) props.onDiscard();
    return refusal !== undefined;
  });
  const { parent, view } = useEditor(
    () => ({
      doc: text,
      extensions: [
        mode === "json" ? jsonText : [],
        mode === "text" ? [] : mode === "reference" ? pathCompletion(path) : jsonCompletion(path),
        history(),
        keymap.of([
          { key: "Mod-z", run: (editor) => takeBack(editor) },
          { key: "Mod-Shift-z", run: bringBack },
          { key: "Mod-y", run: bringBack },
          { key: "Enter", run: () => mode === "reference" },
        ]),
        plainText(label),
        placeholder(props.placeholder ?? ""),
        EditorView.lineWrapping,
        onEdit(({ state }) => edited(state.doc.toString())),
      ],
    }),
    [mode, label, pointerOf(path), props.placeholder],
  );
  useLayoutEffect(() => {
    if (view.current) showText(view.current, text);
  }, [view, text]);
  return (
    <div
      ref={parent}
      className={`input code-field ${mode === "text" || mode === "template" ? "prose" : ""}`}
      data-mode={mode}
      data-draft={refusal}
      data-invalid={isInvalid || undefined}
    />
  );
}
