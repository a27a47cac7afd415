/** Which part of a canvas is in sight, and where an arrow key leads. */

import { useReactFlow, type Viewport } from "@xyflow/react";
import { type RefObject, useEffect, useEffectEvent, useRef } from "react";
import type { CardNode } from "./card.js";
import type { Layout } from "./layout.js";

const MARGIN = 24;
/** A large drawing opens on its top rather than too small to read. */
const SMALLEST_AT_FIRST = 0.62;

/** The drawing is kept fitted to its room until the user moves it. */
export function useCamera(
  root: RefObject<HTMLElement | null>,
  layout: Layout,
  reveal: string | undefined,
) {
  const { getViewport, setViewport, zoomTo, viewportInitialized } = useReactFlow();
  const isMoved = useRef(false);
  const room = () => ({
    width: root.current?.clientWidth ?? 0,
    height: root.current?.clientHeight ?? 0,
  });

  function fitted(smallest: number): Viewport {
    const { width, height } = room();
    const fitting = Math.min(
      (width - 2 * MARGIN) / layout.width,
      (height - 2 * MARGIN) / layout.height,
    );
    const zoom = Math.min(1, Math.max(smallest, fitting));
    const y = Math.max(MARGIN, (height - layout.height * zoom) / 2);
    const [first] = layout.rects.values();
    const isTooWide = first && layout.width * zoom > width;
    const x = isTooWide
      ? Math.min(MARGIN, width / 2 - (first.x + first.width / 2) * zoom)
      : (width - layout.width * zoom) / 2;
    return { x, y, zoom };
  }

  function showing(id: string | undefined, view: Viewport): Viewport {
    const rect = id === undefined ? undefined : layout.rects.get(id);
    if (!rect) return view;
    const { width, height } = room();
    const shifted = (offset: number, start: number, length: number, limit: number) => {
      const [near, far] = [offset + start * view.zoom, offset + (start + length) * view.zoom];
      return near >= 0 && far <= limit ? offset : offset + (limit - near - far) / 2;
    };
    const x = shifted(view.x, rect.x, rect.width, width);
    return { x, y: shifted(view.y, rect.y, rect.height, height), zoom: view.zoom };
  }

  const settle = useEffectEvent(() => {
    if (isMoved.current || room().width === 0) return;
    setViewport(showing(reveal, fitted(SMALLEST_AT_FIRST)));
  });
  // An observer reports once as it begins, so a drawing of another size is fitted too.
  useEffect(() => {
    if (!viewportInitialized || !root.current) return;
    const observer = new ResizeObserver(settle);
    observer.observe(root.current);
    return () => observer.disconnect();
  }, [viewportInitialized, root, layout.width, layout.height]);

  const bringIntoSight = useEffectEvent((id: string | undefined) => {
    const [now, next] = [getViewport(), showing(id, getViewport())];
    if (room().width > 0 && (next.x !== now.x || next.y !== now.y)) setViewport(next);
  });
  useEffect(() => bringIntoSight(reveal), [reveal]);

  return {
    fit: () => setViewport(fitted(0.1), { duration: 200 }),
    zoomBy(factor: number) {
      isMoved.current = true;
      zoomTo(getViewport().zoom * factor, { duration: 150 });
    },
    /** The code's own moves come without an event. */
    onMoveStart(event: unknown) {
      if (event) isMoved.current = true;
    },
    async focus(id: string) {
      await setViewport(showing(id, getViewport()));
      // A card that was out of sight is built by the next frame.
      requestAnimationFrame(() => {
        const card = root.current?.querySelector<HTMLElement>(`[data-id="${CSS.escape(id)}"]`);
        card?.focus({ preventScroll: true });
      });
    },
  };
}

const DIRECTIONS = new Map<string, readonly [number, number]>([
  ["ArrowLeft", [-1, 0]],
  ["ArrowRight", [1, 0]],
  ["ArrowUp", [0, -1]],
  ["ArrowDown", [0, 1]],
]);

/** The nearest card in the direction of `key`, where straight ahead counts as nearer. */
export function neighbour(nodes: readonly CardNode[], id: string, key: string): string | undefined {
  const [from, direction] = [nodes.find((node) => node.id === id), DIRECTIONS.get(key)];
  if (!from || !direction) return undefined;
  const middle = ({ position, width = 0, height = 0 }: CardNode) =>
    [position.x + width / 2, position.y + height / 2] as const;
  const [[x, y], [dx, dy]] = [middle(from), direction];
  let [nearest, least]: [string | undefined, number] = [undefined, Infinity];
  for (const node of nodes) {
    const [across, down] = [middle(node)[0] - x, middle(node)[1] - y];
    const ahead = across * dx + down * dy;
    const distance = ahead + Math.abs(across * dy) / 2 + Math.abs(down * dx) * 6;
    if (!node.data.isFrame && ahead > 1 && distance < least) [nearest, least] = [node.id, distance];
  }
  return nearest;
}
