/** A node, a step, an end or a frame on the canvas. */

import { Handle, type Node, type NodeProps, Position } from "@xyflow/react";
import { TriangleAlert } from "lucide-react";
import { createContext, type MouseEvent, memo, useContext } from "react";
import { StatusSign } from "../status.js";
import type { Card, Mark, Tool } from "./drawing.js";
import { KindIcon } from "./icons.js";

export type CardNode = Node<{
  readonly card: Omit<Card, "inside">;
  readonly isFrame: boolean;
  readonly hasPorts: boolean;
  readonly mark: Mark | undefined;
  readonly tools: readonly ShownTool[];
}>;

type ShownTool = Tool & { readonly mark: Mark | undefined; readonly isSelected: boolean };

/** Selects a part that React Flow does not know of. */
export const PickPart = createContext<(id: string, event: MouseEvent) => void>(() => {});

export const CardView = memo(({ data, selected, isConnectable }: NodeProps<CardNode>) => {
  const { card, isFrame, hasPorts, mark, tools } = data;
  const { kind, title, subtitle, traits, ports } = card;
  return (
    <div
      className={isFrame ? "graph-frame" : "graph-card"}
      data-kind={kind}
      {...stateOf(mark, selected)}
    >
      <div className="graph-heading">
        {kind !== "terminal" && <KindIcon of={kind === "node" ? (card.type ?? kind) : kind} />}
        <b title={title}>{title}</b>
        {subtitle && <small title={subtitle}>{subtitle}</small>}
        <Marks mark={mark} />
      </div>
      {!isFrame && !!traits?.length && (
        <div className="graph-traits" title={traits.join(", ")}>
          {traits.map((trait) => (
            <span key={trait}>{trait}</span>
          ))}
        </div>
      )}
      {tools.length > 0 && (
        <div className="graph-tools">
          {tools.map((tool) => (
            <ToolRow key={tool.id} {...tool} />
          ))}
        </div>
      )}
      {hasPorts && (
        <>
          <Handle
            type="target"
            position={Position.Top}
            isConnectable={isConnectable && ports !== "out"}
          />
          <Handle
            type="source"
            position={Position.Bottom}
            isConnectable={isConnectable && ports !== "in"}
          />
        </>
      )}
    </div>
  );
});

function ToolRow({ id, name, kind, mark, isSelected }: ShownTool) {
  const pick = useContext(PickPart);
  return (
    <button
      type="button"
      className="graph-tool"
      data-id={id}
      onClick={(event) => pick(id, event)}
      // React Flow would take Enter for the whole card.
      onKeyDown={(event) => ["Enter", " "].includes(event.key) && event.stopPropagation()}
      {...stateOf(mark, isSelected)}
    >
      <KindIcon of={kind} />
      <b title={name}>{name}</b>
      <Marks mark={mark} />
    </button>
  );
}

function Marks({ mark }: { readonly mark: Mark | undefined }) {
  return (
    <span className="graph-marks">
      {mark?.amount}
      {mark?.status && <StatusSign status={mark.status} />}
      {mark?.problem && (
        <span className="graph-problem" role="img" aria-label={mark.problem} title={mark.problem}>
          <TriangleAlert aria-hidden />
        </span>
      )}
    </span>
  );
}

export const stateOf = (mark: Mark | undefined, isSelected: boolean | undefined) => ({
  "data-status": mark?.status,
  "data-problem": mark?.problem ? (mark.severity ?? "error") : undefined,
  "data-selected": isSelected || undefined,
});
