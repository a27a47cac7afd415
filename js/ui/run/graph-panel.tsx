/** The Loop and the Graphs, with the status of each step, node and tool. */

import { Panel } from "@xyflow/react";
import { Maximize2, Minimize2 } from "lucide-react";
import { memo, useMemo, useState } from "react";
import type { Outline } from "../../cli/report/outline.js";
import { IconButton } from "../controls.js";
import { Canvas } from "../graph/canvas.js";
import { type Selection, spotId } from "./calls.js";
import { drawingOf, marksOf } from "./chart.js";
import { useMessages } from "./messages.js";
import type { Call } from "./trace.js";

interface Props extends Selection {
  readonly outline: Outline;
  readonly calls: readonly Call[];
}

export const GraphPanel = memo(({ outline, calls, selected, onSelect }: Props) => {
  const t = useMessages();
  const [isLarge, setLarge] = useState(false);
  const drawing = useMemo(() => drawingOf(outline, t.diagram), [outline, t]);
  const marks = useMemo(() => marksOf(drawing, calls), [drawing, calls]);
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
