/** The Loop and the Graphs, with the status of each step, node and tool. */

import { Panel } from "@xyflow/react";
import { Maximize2, Minimize2 } from "lucide-react";
import { memo, useMemo, useState } from "react";
import { IconButton } from "../controls.js";
import { Canvas } from "../graph/canvas.js";
import { type Selection, spotId } from "./calls.js";
import { drawingOf, failedCards, marksOf } from "./chart.js";
import { useMessages } from "./messages.js";
import type { Call, Trace } from "./trace.js";

interface Props extends Selection {
  readonly trace: Trace;
  readonly calls: readonly Call[];
}

export const GraphPanel = memo(({ trace, calls, selected, onSelect }: Props) => {
  const t = useMessages();
  const { outline } = trace.chart;
  const [isLarge, setLarge] = useState(false);
  const drawing = useMemo(() => drawingOf(outline, t.diagram), [outline, t]);
  const marks = useMemo(() => {
    const showsEnd = calls.at(-1) === trace.calls.at(-1);
    return marksOf(drawing, calls, showsEnd ? failedCards(trace) : []);
  }, [drawing, calls, trace]);
  const id = selected && spotId(selected);
  const ids = useMemo(() => new Set(id === undefined ? [] : [id]), [id]);
  return (
    <section className="run-graph" aria-label={t.graph} data-large={isLarge || undefined}>
      <Canvas
        drawing={drawing}
        marks={marks}
        selected={ids}
        // A tool is a row of its agent's card.
        reveal={id?.split(":")[0]}
        onSelect={(ids) => onSelect(marks.get(ids.at(-1) ?? "")?.call)}
      >
        <Panel position="top-right" className="graph-zoom">
          <IconButton
            icon={isLarge ? Minimize2 : Maximize2}
            label={t.enlarge}
            aria-pressed={isLarge}
            onClick={() => setLarge(!isLarge)}
          />
        </Panel>
      </Canvas>
    </section>
  );
});
