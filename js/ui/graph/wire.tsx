/** An arrow along its route, with its condition. */

import { BaseEdge, type Edge, EdgeLabelRenderer, type EdgeProps } from "@xyflow/react";
import { memo, useContext } from "react";
import { PickPart, stateOf } from "./card.js";
import type { Mark } from "./drawing.js";
import type { Point, Rect, Route } from "./layout.js";
import { labelSize } from "./sizes.js";

export type WireEdge = Edge<{
  readonly from: Rect;
  readonly to: Rect;
  readonly route: Route;
  readonly label: string | undefined;
  readonly mark: Mark | undefined;
}>;

const HEAD = 7;

export const WireView = memo(({ id, data, selected }: EdgeProps<WireEdge>) => {
  const pick = useContext(PickPart);
  if (!data) return null;
  const { from, to, route, label, mark } = data;
  const { line, head } = from.x === to.x && from.y === to.y ? toItself(from, route) : between(data);
  const state = stateOf(mark, selected);
  return (
    <g className="wire" data-direct={route.isDirect} {...state}>
      <BaseEdge path={line} />
      <path className="wire-head" d={head} />
      {label && route.label && (
        <EdgeLabelRenderer>
          <button
            type="button"
            className="wire-label nopan"
            title={mark?.problem ?? label}
            tabIndex={-1}
            style={{ ...labelSize(label), left: route.label.x, top: route.label.y }}
            onClick={(event) => pick(id, event)}
            {...state}
          >
            <span>{label}</span>
          </button>
        </EdgeLabelRenderer>
      )}
    </g>
  );
});

/** A wire that leads back leaves at the top and arrives from below, beside those that lead on. */
function between({ from, to, route }: { from: Rect; to: Rect; route: Route }) {
  const down = to.y >= from.y ? 1 : -1;
  const side = (route.through[0]?.x ?? 0) < from.x + from.width / 2 ? -1 : 1;
  const edgeOf = ({ x, y, width, height }: Rect, isBottom: boolean): Point => ({
    x: x + width / 2 + (down > 0 ? 0 : (side * width) / 4),
    y: isBottom ? y + height : y,
  });
  const [start, tip] = [edgeOf(from, down > 0), edgeOf(to, down < 0)];
  const end = { x: tip.x, y: tip.y - down * HEAD };
  const isBeside = ({ y }: Point, rect: Rect) => y >= rect.y && y <= rect.y + rect.height;
  const through = route.through.filter((it) => !isBeside(it, from) && !isBeside(it, to));
  // The one bend between neighbouring rows would only put a kink in the curve.
  const points = through.length === 1 && !route.label ? [end] : [...through, end];
  let [line, last] = [`M${start.x},${start.y}`, start];
  for (const point of points) {
    const middle = (last.y + point.y) / 2;
    line += `C${last.x},${middle} ${point.x},${middle} ${point.x},${point.y}`;
    last = point;
  }
  return { line, head: `M${tip.x},${tip.y}l-4,${-down * HEAD}h8z` };
}

function toItself({ x, y, width, height }: Rect, { label }: Route) {
  const [right, middle] = [x + width, y + height / 2];
  const reach = Math.max(28, (label?.x ?? 0) - right) - 10;
  return {
    line: `M${right},${middle + 20}h${reach}q10,0 10,-10v-20q0,-10 -10,-10H${right + HEAD}`,
    head: `M${right},${middle - 20}l${HEAD},-4v8z`,
  };
}
