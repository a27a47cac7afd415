/** How large each part of a drawing is. `canvas.css` fills these sizes, so nothing is measured. */

import type { Card } from "./drawing.js";

export interface Size {
  readonly width: number;
  readonly height: number;
}

const CARD = { width: 248, height: 56 };
const [TRAITS_HEIGHT, TOOL_HEIGHT, TOOLS_PADDING] = [24, 28, 9];
const LABEL = { character: 6.7, line: 15, padding: 16, maxWidth: 232, maxLines: 3 };

/** The room between a frame and what it holds. */
export const INSET = { top: 44, side: 20, bottom: 20 };

export function cardSize({ kind, title, traits, tools }: Card): Size {
  if (kind === "terminal")
    return { width: Math.min(CARD.width, 36 + 7.4 * columns(title)), height: 30 };
  const toolsHeight = tools?.length ? TOOLS_PADDING + TOOL_HEIGHT * tools.length : 0;
  return { ...CARD, height: CARD.height + (traits?.length ? TRAITS_HEIGHT : 0) + toolsHeight };
}

export function labelSize(label: string): Size {
  const [length, room] = [LABEL.character * columns(label), LABEL.maxWidth - LABEL.padding];
  return {
    width: Math.ceil(Math.min(length, room)) + LABEL.padding,
    height: LABEL.line * Math.min(LABEL.maxLines, Math.ceil(length / room)) + 7,
  };
}

/** The least that shows a frame's heading, within reason. */
export const headingWidth = ({ title, subtitle = "" }: Pick<Card, "title" | "subtitle">) =>
  Math.min(420, 76 + 7 * columns(title + subtitle));

/** A Chinese character takes two. */
const columns = (text: string) => text.length + (text.match(/[\u2e80-\uffef]/g)?.length ?? 0);
