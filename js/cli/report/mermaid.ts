/** An Agent as a Mermaid flowchart. */

import { type Box, type Diagram, sheetsOf } from "./diagram.js";
import type { Outline } from "./outline.js";

const SHAPES = {
  node: ["(", ")"],
  tool: ["{{", "}}"],
  step: ["[[", "]]"],
  terminal: ["([", "])"],
} as const;

export function mermaid(outline: Outline): string {
  const lines = ["flowchart TB"];
  // Ids are counted, since a user's own may be a keyword, such as `end`.
  const ids = new Map<Box, string>();
  let count = 0;

  function group(id: string, title: string, diagram: Diagram, indent: string): void {
    lines.push(`${indent}subgraph ${id}["${title}"]`, `${indent}  direction TB`);
    draw(diagram, `${indent}  `);
    lines.push(`${indent}end`);
  }

  function draw({ boxes, arrows }: Diagram, indent: string): void {
    for (const box of boxes) {
      const id = `n${++count}`;
      ids.set(box, id);
      if (box.inside) {
        group(id, heading(box), box.inside, indent);
      } else {
        const [open, close] = SHAPES[box.kind as keyof typeof SHAPES];
        const label = [box.title, ...box.notes].map(escaped).join("<br>");
        lines.push(`${indent}${id}${open}"${label}"${close}`);
      }
    }
    for (const { from, to, label } of arrows) {
      lines.push(`${indent}${ids.get(from)} -->${label && `|"${escaped(label)}"|`} ${ids.get(to)}`);
    }
  }

  const sheets = sheetsOf(outline);
  if (sheets.length === 1) draw(sheets[0] as Diagram, "  ");
  else for (const sheet of sheets) group(`n${++count}`, heading(sheet), sheet, "  ");
  return lines.join("\n");
}

/** Mermaid leaves room for one line above a subgraph. */
const heading = ({ title, notes }: Pick<Box, "title" | "notes">) =>
  escaped([title, ...notes].join(" · "));

/**
 * Inside quotes Mermaid still reads HTML, Markdown, formulas, icons and directives. So all but
 * plainly harmless characters become entity codes, as do an underscore that could start an emphasis
 * and the space of `direction TB`, which its lexer finds anywhere in a line.
 */
const UNSAFE = /[^\p{L}\p{N} _.,()=+\-/?'≠≤≥×·…]|(?<![a-z\d])_|(?<=direction) /giu;

const escaped = (text: string) =>
  text.replace(UNSAFE, (character) =>
    character === '"' ? "#quot;" : `#${character.codePointAt(0)};`,
  );
