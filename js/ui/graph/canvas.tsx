/** A drawing that can be moved, zoomed and selected in. It fills its parent. */

import "@xyflow/react/dist/base.css";
import "./canvas.css";
import {
  Background,
  type EdgeChangeset,
  type NodeChangeset,
  Panel,
  ReactFlow,
  type ReactFlowProps,
  ReactFlowProvider,
} from "@xyflow/react";
import { Minus, Plus, Scan } from "lucide-react";
import {
  type KeyboardEvent,
  type MouseEvent,
  type ReactNode,
  useCallback,
  useMemo,
  useRef,
} from "react";
import { IconButton } from "../controls.js";
import { type CardNode, CardView, PickPart } from "./card.js";
import type { Drawing, Mark } from "./drawing.js";
import { type Elements, elementsOf } from "./elements.js";
import { type Layout, layOut } from "./layout.js";
import { useMessages } from "./messages.js";
import { neighbour, useCamera } from "./moving.js";
import { type WireEdge, WireView } from "./wire.js";

export interface CanvasProps {
  readonly drawing: Drawing;
  readonly marks?: ReadonlyMap<string, Mark> | undefined;
  readonly selected?: ReadonlySet<string> | undefined;
  readonly onSelect?: ((ids: string[]) => void) | undefined;
  /** A double click on a card or a tool. */
  readonly onOpen?: ((id: string) => void) | undefined;
  /** With this, wires can be drawn. */
  readonly onConnect?: ((from: string, to: string) => void) | undefined;
  /** A card to bring into sight. */
  readonly reveal?: string | undefined;
  readonly flow?: ReactFlowProps<CardNode, WireEdge> | undefined;
  readonly children?: ReactNode;
}

const [NODE_TYPES, EDGE_TYPES] = [{ default: CardView }, { default: WireView }];
/** Of more cards, only those in sight are built. */
const BUILT_AT_ONCE = 120;

export const Canvas = (props: CanvasProps) => (
  <ReactFlowProvider>
    <Flow {...props} />
  </ReactFlowProvider>
);

function Flow(props: CanvasProps) {
  const { drawing, marks, selected, onOpen, onConnect, reveal, flow, children } = props;
  const t = useMessages();
  const layout = useLayout(drawing);
  const shown = useRef<Elements>(undefined);
  const { nodes, edges } = useMemo(() => {
    shown.current = elementsOf(drawing, layout, marks, selected, shown.current);
    return shown.current;
  }, [drawing, layout, marks, selected]);
  const root = useRef<HTMLDivElement>(null);
  const camera = useCamera(root, layout, reveal);
  const { pick, change, select } = useSelection(props, shown);

  function onKeyDown(event: KeyboardEvent) {
    const from = (event.target as Element).closest<HTMLElement>(".react-flow__node")?.dataset.id;
    const to = from && neighbour(nodes, from, event.key);
    if (!to) return;
    event.preventDefault();
    select([to]);
    camera.focus(to);
  }

  function onDoubleClick({ target }: MouseEvent) {
    const id = (target as Element).closest<HTMLElement>("[data-id]")?.dataset.id;
    if (id !== undefined) onOpen?.(id);
  }

  return (
    <div className="graph-canvas" ref={root} data-editable={onConnect ? "" : undefined}>
      <PickPart value={pick}>
        <ReactFlow<CardNode, WireEdge>
          nodes={nodes}
          edges={edges}
          nodeTypes={NODE_TYPES}
          edgeTypes={EDGE_TYPES}
          onNodesChange={change}
          onEdgesChange={change}
          onPaneClick={() => select([])}
          onNodeDoubleClick={onDoubleClick}
          onConnect={({ source, target }) => onConnect?.(source, target)}
          onKeyDown={onKeyDown}
          onMoveStart={camera.onMoveStart}
          nodesDraggable={false}
          nodesConnectable={onConnect !== undefined}
          edgesFocusable={onConnect !== undefined}
          elevateNodesOnSelect={false}
          elevateEdgesOnSelect={false}
          onlyRenderVisibleElements={nodes.length > BUILT_AT_ONCE}
          deleteKeyCode={null}
          multiSelectionKeyCode={MULTI_SELECTION_KEYS}
          zoomOnDoubleClick={false}
          connectionRadius={48}
          panOnScroll
          minZoom={0.1}
          maxZoom={2}
          {...flow}
        >
          <Background gap={20} size={1.2} />
          <Panel position="bottom-left" className="graph-zoom">
            <IconButton icon={Minus} label={t.zoomOut} onClick={() => camera.zoomBy(0.8)} />
            <IconButton icon={Plus} label={t.zoomIn} onClick={() => camera.zoomBy(1.25)} />
            <IconButton icon={Scan} label={t.fit} onClick={camera.fit} />
          </Panel>
          {children}
        </ReactFlow>
      </PickPart>
    </div>
  );
}

const MULTI_SELECTION_KEYS = ["Shift", "Meta", "Control"];

/** A drawing that is built anew but looks the same keeps its layout. */
function useLayout(drawing: Drawing): Layout {
  const last = useRef<{ text: string; layout: Layout }>(undefined);
  return useMemo(() => {
    const text = JSON.stringify(drawing);
    if (last.current?.text !== text) last.current = { text, layout: layOut(drawing) };
    return last.current.layout;
  }, [drawing]);
}

function useSelection(props: CanvasProps, shown: { readonly current: Elements | undefined }) {
  const latest = useRef(props);
  latest.current = props;
  const pending = useRef<Set<string>>(undefined);
  const select = useCallback((ids: string[]) => latest.current.onSelect?.(ids), []);
  const pick = useCallback(
    (id: string, event: MouseEvent) => {
      event.stopPropagation();
      select([id]);
    },
    [select],
  );

  /** One click changes nodes and edges in two calls, which make one selection. */
  function change(changes: NodeChangeset<CardNode> | EdgeChangeset<WireEdge>) {
    for (const it of changes) {
      if (it.type !== "select") continue;
      if (!pending.current) {
        const { nodes = [], edges = [] } = shown.current ?? {};
        const ids = new Set([...nodes, ...edges].filter((it) => it.selected).map((it) => it.id));
        pending.current = ids;
        queueMicrotask(() => {
          pending.current = undefined;
          select([...ids]);
        });
      }
      pending.current[it.selected ? "add" : "delete"](it.id);
    }
  }
  return { pick, change, select };
}
