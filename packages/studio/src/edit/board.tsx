/** The canvas of the sheet that is shown, with its problems marked. */

import { ChevronRight } from "lucide-react";
import { type DragEvent, Fragment, useMemo } from "react";
import { Canvas } from "../../../../js/ui/graph/canvas.js";
import type { Mark } from "../../../../js/ui/graph/drawing.js";
import { useChecks } from "./checks.js";
import { add, connect, type Focus, stepInto } from "./commands.js";
import { useCanvasKeys } from "./keys.js";
import { ITEM_TYPE } from "./library.js";
import { useMessages } from "./messages.js";
import { holderOf } from "./model/parts.js";
import { isError } from "./problems.js";
import { LOOP, open, select } from "./view.js";

export function Board({ focus }: { readonly focus: Focus }) {
  const t = useMessages();
  const { sheet, ids, place, trail } = focus;
  const problems = useChecks((it) => it.problems);
  const marks = useMemo(() => {
    const held = Map.groupBy(problems, ({ path = "" }) => holderOf(sheet, path) ?? "");
    const markOf = (own: typeof problems): Mark => ({
      problem: own.map(({ message, hint }) => (hint ? `${message}: ${hint}` : message)).join("\n"),
      severity: own.some(isError) ? "error" : "warning",
    });
    return new Map([...held].map(([id, own]) => [id, markOf(own)]));
  }, [problems, sheet]);
  useCanvasKeys(focus);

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
        key={place}
        drawing={sheet.drawing}
        marks={marks}
        selected={ids}
        reveal={[...ids].at(-1)}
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
