/** The editor's shortcuts and its use of the clipboard. */

import { useEffect, useEffectEvent, useLayoutEffect } from "react";
import { copy, type Focus, graphOf, paste, remove, stepInto } from "./commands.js";
import { redo, save, undo } from "./document.js";
import { open, select } from "./view.js";

export const MODIFIER = /Mac|iP/.test(navigator.platform) ? "⌘" : "Ctrl";

const within = (event: Event, selector: string) =>
  event.target instanceof Element && event.target.closest(selector) !== null;

const isTyping = (event: Event) =>
  within(event, "input, textarea, select, [contenteditable], dialog");

/** `Mod+Shift+z`. Another script's letters are known by their place on the keyboard. */
function chordOf({ key, code, ctrlKey, metaKey, shiftKey, altKey }: KeyboardEvent): string {
  if (altKey) return "";
  if (!ctrlKey && !metaKey) return key;
  const letter = /^[ -~]$/.test(key) ? key : code.replace("Key", "");
  return `Mod+${shiftKey ? "Shift+" : ""}${letter.toLowerCase()}`;
}

function useListener<Type extends keyof DocumentEventMap>(
  type: Type,
  listener: (event: DocumentEventMap[Type]) => void,
): void {
  const listen = useEffectEvent(listener);
  useEffect(() => {
    const own = (event: DocumentEventMap[Type]) => listen(event);
    document.addEventListener(type, own);
    return () => document.removeEventListener(type, own);
  }, [type]);
}

function useKeys(actionsFor: (event: KeyboardEvent) => Record<string, (() => void) | undefined>) {
  useListener("keydown", (event) => {
    const action = !event.isComposing && actionsFor(event)[chordOf(event)];
    if (!action) return;
    event.preventDefault();
    action();
  });
}

/** A field whose text is not yet in the file keeps the browser's undo, and says so by `data-draft`. */
export function useDocumentKeys(): void {
  useKeys((event) => ({
    "Mod+s": () => {
      // A name is taken when its field is left.
      if (within(event, "input[data-draft]")) (event.target as HTMLElement).blur();
      save();
    },
    ...(!event.defaultPrevented &&
      !within(event, "[data-draft], .cm-panels, dialog") && {
        "Mod+z": undo,
        "Mod+Shift+z": redo,
        "Mod+y": redo,
      }),
  }));
}

const SELECTED_CARD = ".react-flow__node.selected";

/** On the first of `selectors` that is there. */
function focusOn(...selectors: string[]): void {
  const found = selectors.map((it) => document.querySelector<HTMLElement>(it)).find(Boolean);
  found?.focus({ preventScroll: found.matches(".react-flow__node") });
}

/** After a paste or an addition, the keys are to act on the new card and not on the last one clicked. */
export function useFocusOnSelection(ids: readonly string[]): void {
  useLayoutEffect(() => {
    const card = document.activeElement?.closest<HTMLElement>(".react-flow__node");
    if (card && card === document.activeElement && !ids.includes(card.dataset.id ?? ""))
      card.blur();
    const frame = requestAnimationFrame(() => {
      if (document.activeElement === document.body) focusOn(SELECTED_CARD);
    });
    return () => cancelAnimationFrame(frame);
  }, [ids]);
}

export function useCanvasKeys(focus: Focus): void {
  const { sheet, parts, trail } = focus;
  const [first] = parts;
  const toCanvas = () => focusOn(SELECTED_CARD, ".react-flow__node");
  useKeys((event) => {
    if (isTyping(event)) {
      return event.defaultPrevented || within(event, "dialog") ? {} : { Escape: toCanvas };
    }
    const isOnControl = within(event, "button, a, summary");
    return {
      Delete: () => remove(focus),
      Backspace: () => remove(focus),
      Escape: () => (first || trail.length < 2 ? select() : open(...trail.slice(0, -1))),
      Enter:
        isOnControl || !first
          ? undefined
          : () =>
              graphOf(first)
                ? stepInto(focus, first)
                : focusOn(
                    ".field :is(input.input, select.input, .cm-content)",
                    ".form-fields button",
                  ),
      "/": () => focusOn(".library input"),
      "Mod+a": () => select(...sheet.drawing.cards.map(({ id }) => id)),
      "Mod+d": () => paste(focus, copy(focus)),
    };
  });

  function toClipboard(event: ClipboardEvent): boolean {
    const text = isTyping(event) || `${getSelection()}` !== "" ? undefined : copy(focus);
    if (text === undefined) return false;
    event.preventDefault();
    event.clipboardData?.setData("text/plain", text);
    return true;
  }
  useListener("copy", toClipboard);
  useListener("cut", (event) => toClipboard(event) && remove(focus));
  useListener("paste", (event) => {
    if (!isTyping(event)) paste(focus, event.clipboardData?.getData("text/plain"));
  });
}
