/** The file that is being edited. Its text is the one state: all else is read from it. */

import { create } from "zustand";
import type { FileState } from "../../../../js/cli/studio/protocol.js";
import { ApiError, api } from "../shell/api.js";
import { follow, rewrite } from "./json/text.js";
import { isObject, type JsonObject, type Path, parse, pointerOf } from "./json/value.js";

const MAX_UNDO = 300;
/** Keystrokes in one place that come within this of each other are undone together. */
const TYPING_MS = 1000;
const POLL_MS = 1000;
/** A tunnel that has broken refuses nothing: it only never answers. */
const SILENCE_MS = 20_000;

/** What was typed into a field and cannot go into the file, since it is not JSON yet. */
export interface Unfinished {
  /** Absent once the field is gone. */
  readonly path: Path | undefined;
  readonly label: string;
  readonly text: string;
}

interface Document {
  /** What is on disk now. Absent until the server has answered. */
  readonly disk: FileState | undefined;
  /** The version on disk from which `text` comes. If that is not `disk`, the two are in conflict. */
  readonly base: Pick<FileState, "revision" | "text"> | undefined;
  readonly text: string;
  /** Absent while the text is not a JSON object. */
  readonly definition: JsonObject | undefined;
  /** The last that there was. While JSON is being typed it is often not JSON. */
  readonly lastDefinition: JsonObject | undefined;
  readonly unfinished: readonly Unfinished[];
  readonly isDirty: boolean;
  readonly past: readonly string[];
  readonly future: readonly string[];
  readonly saveError: string | undefined;
}

export const useDocument = create<Document>(() => ({
  disk: undefined,
  base: undefined,
  text: "",
  definition: undefined,
  lastDefinition: undefined,
  unfinished: [],
  isDirty: false,
  past: [],
  future: [],
  saveError: undefined,
}));

const current = useDocument.getState;

export const hasConflict = ({ base, disk }: Document) => base?.revision !== disk?.revision;

function update(changes: Partial<Document>): void {
  const { text, base, lastDefinition: last, unfinished } = { ...current(), ...changes };
  const value = text === current().text ? current().definition : parse(text);
  const definition = isObject(value) ? value : undefined;
  const moved = (it: Unfinished) => ({ ...it, path: it.path && follow(it.path, last, definition) });
  useDocument.setState({
    ...changes,
    definition,
    lastDefinition: definition ?? last,
    unfinished: definition && unfinished.length > 0 ? unfinished.map(moved) : unfinished,
    isDirty: text !== (base?.text ?? ""),
  });
}

let typing: { place: string; at: number } | undefined;

/** `place` names where the user is typing, if this comes from a keystroke. */
export function setText(text: string, place?: string): void {
  const { text: before, past } = current();
  if (text === before) return;
  const goesOn = typing && typing.place === place && Date.now() - typing.at < TYPING_MS;
  typing = place === undefined ? undefined : { place, at: Date.now() };
  update({ text, past: goesOn ? past : [...past.slice(1 - MAX_UNDO), before], future: [] });
}

/** Lets `edit` change a copy of the definition, and makes the least change to the text for that. */
export function change<T>(edit: (draft: JsonObject) => T, place?: string): T | undefined {
  const { text, definition } = current();
  if (!definition) return undefined;
  const draft = parse(text) as JsonObject;
  const result = edit(draft);
  setText(rewrite(text, draft), place);
  return result;
}

export const unfinishedAt = ({ unfinished }: Document, path: Path) =>
  unfinished.find((it) => it.path && pointerOf(it.path) === pointerOf(path));

export function replaceUnfinished(old: Unfinished | undefined, next?: Unfinished): void {
  if (!old && !next) return;
  const others = current().unfinished.filter((it) => it !== old);
  useDocument.setState({ unfinished: next ? [...others, next] : others });
}

export function undo(): void {
  const { text, past, future } = current();
  const previous = past.at(-1);
  typing = undefined;
  if (previous === undefined) return;
  update({ text: previous, past: past.slice(0, -1), future: [...future, text] });
}

export function redo(): void {
  const { text, past, future } = current();
  const next = future.at(-1);
  typing = undefined;
  if (next === undefined) return;
  update({ text: next, past: [...past, text], future: future.slice(0, -1) });
}

/** Reads and writes take turns, so that an old answer never follows a newer one. */
let turn: Promise<unknown> = Promise.resolve();
function inTurn<T>(task: () => Promise<T>): Promise<T> {
  const done = turn.then(task);
  turn = done.catch(() => {});
  return done;
}

/** Tells whether the file now holds the text. `revision` is the version that it may replace. */
export function save(revision?: string): Promise<boolean> {
  return inTurn(async () => {
    const { text, base, isDirty } = current();
    if (!isDirty && revision === undefined) return !hasConflict(current());
    try {
      const body = { text, revision: revision ?? base?.revision };
      const disk = await api<FileState>("/studio/file", { method: "PUT", body });
      update({ disk, base: disk, saveError: undefined });
      return true;
    } catch (error) {
      if (error instanceof ApiError && error.code === "FILE_CHANGED") await refresh();
      else update({ saveError: (error as Error).message });
      return false;
    }
  });
}

/** Gives up the edits for what is on disk. Undo brings them back. */
export function takeDisk(): void {
  const { disk } = current();
  setText(disk?.text ?? "");
  update({ base: disk });
}

async function refresh(): Promise<void> {
  const known = current().disk;
  const query = known ? `?unless=${known.revision}` : "";
  const signal = AbortSignal.timeout(SILENCE_MS);
  const disk = await api<FileState | undefined>(`/studio/file${query}`, { signal }).catch(
    () => undefined,
  );
  if (!disk) return;
  update({ ...(known?.path !== disk.path && turnTo(disk)), disk });
  const { isDirty, text, base } = current();
  if (base?.revision !== disk.revision && (!isDirty || text === disk.text)) takeDisk();
}

/** The studio may be started again on another file, which must not get this one's edits or undo. */
const otherFiles = new Map<string, Document>();

const draftKey = ({ path }: FileState) => `ditto-draft ${path}`;

function turnTo(disk: FileState): Document {
  const left = current();
  if (left.disk) otherFiles.set(left.disk.path, left);
  const known = otherFiles.get(disk.path);
  otherFiles.delete(disk.path);
  const draft = JSON.parse(sessionStorage.getItem(draftKey(disk)) ?? "{}");
  return known ?? { ...useDocument.getInitialState(), base: disk, text: disk.text ?? "", ...draft };
}

/** Follows the file on disk for as long as the page is open, and guards what is not saved. */
export function openDocument(): void {
  const poll = () => inTurn(refresh).finally(() => setTimeout(poll, POLL_MS));
  poll();
  const all = () => [current(), ...otherFiles.values()];
  const hasEdits = ({ isDirty, unfinished }: Document) => isDirty || unfinished.length > 0;
  addEventListener("beforeunload", (event) => all().some(hasEdits) && event.preventDefault());
  // A browser may discard a hidden tab to save memory, and then sends it no further event.
  addEventListener("visibilitychange", keepDrafts);
  addEventListener("pagehide", keepDrafts);

  function keepDrafts() {
    for (const document of all()) {
      const { disk, text, base, unfinished } = document;
      if (!disk) continue;
      // If this draft is too long to store, an older one must not come back in its place.
      sessionStorage.removeItem(draftKey(disk));
      if (!hasEdits(document)) continue;
      sessionStorage.setItem(draftKey(disk), JSON.stringify({ text, base, unfinished }));
    }
  }
}
