/** The canvas of the sheet that is shown, with its problems marked. */

import { ChevronRight } from "lucide-react";
import { type DragEvent, Fragment, useEffect, useMemo, useRef, useState } from "react";
import type { Problem } from "../../../../js/cli/studio/protocol.js";
import { Canvas } from "../../../../js/ui/graph/canvas.js";
import type { Drawing, Mark } from "../../../../js/ui/graph/drawing.js";
import { useChecks } from "./checks.js";
import { add, connect, type Focus, stepInto } from "./commands.js";
import { useCanvasKeys, useFocusOnSelection } from "./keys.js";
import { ITEM_TYPE } from "./library.js";
import { useMessages } from "./messages.js";
import { holderOf, type Sheet } from "./model/parts.js";
import { isError } from "./problems.js";
import { LOOP, open, select } from "./view.js";

/** Laying out more cards than this would hold up a keystroke. */
const QUICK_CARDS = 60;
const PAUSE_MS = 500;

export function Board({ focus }: { readonly focus: Focus }) {
  const t = useMessages();
  const { sheet, ids, place, trail } = focus;
  const problems = useChecks((it) => it.problems);
  const drawing = useSettled(useSame(sheet.drawing));
  const marked = useSame(marksOf(sheet, problems));
  const marks = useMemo(() => new Map(marked), [marked]);
  const chosen = useSame([...ids]);
  const selected = useMemo(() => new Set(chosen), [chosen]);
  useCanvasKeys(focus);
  useFocusOnSelection(chosen);

  function onDragOver(event: DragEvent) {
    if (event.dataTransfer.types.includes(ITEM_TYPE)) event.preventDefault();
  }
  function onDrop(event: DragEvent) {
    const item = event.dataTransfer.getData(ITEM_TYPE);
    const id = (event.target as Element).closest<HTMLElement>("[data-id]")?.dataset.id;
    if (item) add(focus, JSON.parse(item), sheet.parts.get(id ?? ""));
  }
  return (
    <>
      <Canvas
        drawing={drawing}
        marks={marks}
        selected={selected}
        reveal={chosen.at(-1)}
        onSelect={(ids) => select(...ids)}
        onOpen={(id) => stepInto(focus, sheet.parts.get(id))}
        onConnect={(from, to) => connect(focus, from, to)}
        flow={{ onDragOver, onDrop }}
      />
      {trail.length > 1 && (
        <nav className="trail" aria-label={t.trail}>
          {trail.map((name, at) => (
            <Fragment key={name}>
              {at > 0 && <ChevronRight />}
              <button
                type="button"
                disabled={name === place}
                onClick={() => open(...trail.slice(0, at + 1))}
              >
                {name === LOOP ? t.loop : name}
              </button>
            </Fragment>
          ))}
        </nav>
      )}
    </>
  );
}

function marksOf(sheet: Sheet, problems: readonly Problem[]): [string, Mark][] {
  const lineOf = ({ message, hint }: Problem) => (hint ? `${message}: ${hint}` : message);
  return [...Map.groupBy(problems, ({ path = "" }) => holderOf(sheet, path) ?? "")].map(
    ([id, own]) => [
      id,
      { problem: own.map(lineOf).join("\n"), severity: own.some(isError) ? "error" : "warning" },
    ],
  );
}

/** The earlier value while it is equal. Most keystrokes change nothing that the canvas shows. */
function useSame<T>(value: T): T {
  const [last, text] = [useRef<{ text: string; value: T }>(undefined), JSON.stringify(value)];
  if (last.current?.text !== text) last.current = { text, value };
  return last.current.value;
}

/** A large drawing follows a field of the form when the typing pauses. */
function useSettled(drawing: Drawing): Drawing {
  const [shown, [, redraw]] = [useRef(drawing), useState(drawing)];
  const isTyping = document.activeElement?.closest(".field") != null;
  if (!isTyping || drawing.cards.length <= QUICK_CARDS) shown.current = drawing;
  useEffect(() => {
    if (shown.current === drawing) return;
    const timer = setTimeout(() => {
      shown.current = drawing;
      redraw(drawing);
    }, PAUSE_MS);
    return () => clearTimeout(timer);
  }, [drawing]);
  return shown.current;
}
