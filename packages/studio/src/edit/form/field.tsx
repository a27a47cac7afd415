/** The controls of a form. Each is bound to a place in the definition, and shows that place's problems. */

import { ChevronRight } from "lucide-react";
import { type ReactNode, useId, useLayoutEffect, useState } from "react";
import { create } from "zustand";
import { useChecks } from "../checks.js";
import { setText, unfinishedAt, useDocument } from "../document.js";
import { rewrite, withSource } from "../json/text.js";
import {
  get,
  isWithin,
  type Json,
  keysOf,
  type Path,
  parse,
  pointerOf,
  set,
  textOf,
} from "../json/value.js";
import { useMessages } from "../messages.js";
import { ProblemNote } from "../problems.js";

export interface FieldProps {
  readonly path: Path;
  readonly text: readonly [label: string, help?: string];
  readonly placeholder?: string | undefined;
  /** Emptying an optional field removes it, and a `member` takes its object along if it was the last. */
  readonly presence?: "required" | "optional" | "member";
}

/** The pointers of the fields on the screen. A problem elsewhere is shown above them all. */
export const useShownFields = create<{ pointers: readonly string[] }>(() => ({ pointers: [] }));

export const useValue = (path: Path) => useDocument((it) => get(it.definition, ...path));

export const useUnfinished = (path: Path) => useDocument((it) => unfinishedAt(it, path));

/** One often empties a field in order to type anew. Its key is then to be where it was. */
let emptied: { pointer: string; before: string; after: string } | undefined;

function textToChange(pointer: string): string {
  const { text } = useDocument.getState();
  return emptied?.pointer === pointer && emptied.after === text ? emptied.before : text;
}

export function write({ path, presence }: FieldProps, value: Json | undefined): void {
  const [pointer, parent] = [pointerOf(path), path.slice(0, -1)];
  const before = textToChange(pointer);
  const draft = parse(before) as Json;
  set(draft, path, value);
  const isLast = presence === "member" && keysOf(get(draft, ...parent)).length === 0;
  if (isLast) set(draft, parent, undefined);
  const after = rewrite(before, draft);
  emptied = value === undefined ? { pointer, before, after } : undefined;
  setText(after, pointer);
}

/** Writes JSON as it was typed. */
export function writeSource({ path }: FieldProps, source: string): void {
  setText(withSource(textToChange(pointerOf(path)), path, source), pointerOf(path));
  emptied = undefined;
}

interface FrameProps extends FieldProps {
  readonly aside?: ReactNode;
  /** What keeps the text in the control from going into the file. */
  readonly refusal?: string | undefined;
  children(control: { id: string; "aria-invalid": boolean }): ReactNode;
}

export function Field({ path, text: [label, help], aside, refusal, children }: FrameProps) {
  const [id, pointer] = [useId(), pointerOf(path)];
  const problems = useChecks((it) => it.problems).filter((it) => isWithin(it.path ?? "", pointer));
  useLayoutEffect(() => {
    useShownFields.setState(({ pointers }) => ({ pointers: [...pointers, pointer] }));
    return () =>
      useShownFields.setState(({ pointers }) => ({
        pointers: pointers.toSpliced(pointers.indexOf(pointer), 1),
      }));
  }, [pointer]);
  const isInvalid = refusal !== undefined || problems.some((it) => it.severity === "error");
  return (
    <div className="field" data-field={path.at(-1)}>
      <div className="field-label">
        <label htmlFor={id}>{label}</label>
        {aside}
      </div>
      {children({ id, "aria-invalid": isInvalid })}
      {refusal && <ProblemNote problem={{ severity: "warning", code: "", message: refusal }} />}
      {problems.map((problem) => (
        <ProblemNote key={`${problem.path} ${problem.message}`} problem={problem} />
      ))}
      {help && problems.length === 0 && !refusal && <p className="field-help">{help}</p>}
    </div>
  );
}

export function TextField(props: FieldProps & { readonly suggestions?: readonly string[] }) {
  const [value, list] = [useValue(props.path), useId()];
  const isRequired = props.presence === "required";
  return (
    <Field {...props}>
      {(control) => (
        <>
          <input
            {...control}
            className="input"
            list={list}
            spellCheck={false}
            placeholder={props.placeholder}
            value={textOf(value)}
            onChange={({ target }) => write(props, target.value || (isRequired ? "" : undefined))}
          />
          <datalist id={list}>
            {props.suggestions?.map((it) => (
              <option key={it} value={it} />
            ))}
          </datalist>
        </>
      )}
    </Field>
  );
}

/** For a text that may have several lines, which an `input` would join. */
export function ProseField(props: FieldProps) {
  const value = useValue(props.path);
  return (
    <Field {...props}>
      {(control) => (
        <textarea
          {...control}
          className="input"
          rows={3}
          value={textOf(value)}
          onChange={({ target }) => write(props, target.value)}
        />
      )}
    </Field>
  );
}

export function NumberField(props: FieldProps) {
  const value = useValue(props.path);
  return (
    <Field {...props}>
      {(control) => (
        <input
          {...control}
          className="input"
          type="number"
          placeholder={props.placeholder}
          value={typeof value === "number" ? value : ""}
          onChange={({ target }) => write(props, target.value ? target.valueAsNumber : undefined)}
          // Scrolling the form would count the value up or down.
          onWheel={({ currentTarget }) => currentTarget.blur()}
        />
      )}
    </Field>
  );
}

/** A value that is none of the `choices` is shown among them, so that the form never hides it. */
export function ChoiceField(props: FieldProps & { readonly choices: readonly string[] }) {
  const value = textOf(useValue(props.path));
  const choices = new Set(props.choices).add(value);
  return (
    <Field {...props}>
      {(control) => (
        <select
          {...control}
          className="input"
          value={value}
          onChange={({ target }) => write(props, target.value)}
        >
          {[...choices].map((it) => (
            <option key={it}>{it}</option>
          ))}
        </select>
      )}
    </Field>
  );
}

export function FlagField(props: FieldProps & { readonly on: Json }) {
  const isOn = useValue(props.path) === props.on;
  return (
    <div className="field-flag">
      <Field {...props}>
        {(control) => (
          <input
            {...control}
            type="checkbox"
            checked={isOn}
            onChange={() => write(props, isOn ? undefined : props.on)}
          />
        )}
      </Field>
    </div>
  );
}

interface NameProps extends FieldProps {
  readonly value: string;
  readonly taken: readonly string[];
  onRename(name: string): void;
}

/** A name is taken whole, since half of one might be another's, and their references would mix. */
export function NameField({ value, taken, onRename, ...field }: NameProps) {
  const t = useMessages();
  const [draft, setDraft] = useState<string>();
  const name = draft?.trim() ?? value;
  const refusal = name !== value && taken.includes(name) ? t.nameTaken(name) : undefined;
  function finish() {
    if (name !== value && name !== "" && !refusal) onRename(name);
    setDraft(undefined);
  }
  return (
    <Field {...field} refusal={refusal}>
      {(control) => (
        <input
          {...control}
          className="input mono"
          spellCheck={false}
          data-draft={draft}
          value={draft ?? value}
          onChange={({ target }) => setDraft(target.value)}
          onBlur={finish}
          onKeyDown={(event) => {
            if (event.key === "Enter" && !refusal && !event.nativeEvent.isComposing) finish();
            if (event.key !== "Escape" || draft === undefined) return;
            event.preventDefault();
            setDraft(undefined);
          }}
        />
      )}
    </Field>
  );
}

/** Begins open if one of its `paths` has a value, or a part of one. */
export function Section(props: { title: string; paths?: readonly Path[]; children: ReactNode }) {
  const isUsed = useDocument(
    ({ definition, unfinished }) =>
      props.paths?.some(
        (path) =>
          get(definition, ...path) !== undefined ||
          unfinished.some((it) => isWithin(pointerOf(it.path ?? []), pointerOf(path))),
      ) ?? true,
  );
  const [wish, setWish] = useState<boolean | undefined>(isUsed || undefined);
  const isOpen = wish ?? isUsed;
  return (
    <section className="form-section">
      <button type="button" aria-expanded={isOpen} onClick={() => setWish(!isOpen)}>
        {props.title}
        <ChevronRight />
      </button>
      {isOpen && <div className="form-fields">{props.children}</div>}
    </section>
  );
}
