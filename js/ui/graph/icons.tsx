/** The icon and the hue of each kind of node. */

import {
  Bot,
  Box,
  Database,
  Footprints,
  Layers,
  type LucideIcon,
  Plug,
  Repeat,
  Search,
  Sparkles,
  Workflow,
  Wrench,
} from "lucide-react";
import "./icons.css";

/** By a Worker's type, or else by the kind of a card or a tool. */
const ICONS = new Map<string, LucideIcon>(
  Object.entries({
    INFER: Sparkles,
    INTERACTION: Wrench,
    MEMORY: Database,
    CONTEXT: Layers,
    RETRIEVAL: Search,
    agent: Bot,
    call: Workflow,
    graph: Workflow,
    sheet: Workflow,
    step: Footprints,
    repeat: Repeat,
    tool: Wrench,
    mcp: Plug,
  }),
);

/** `of` is a Node type, or a kind. */
export function KindIcon({ of }: { readonly of: string }) {
  const [kind = ""] = of.split(".");
  const Icon = ICONS.get(kind) ?? Box;
  return (
    <span className="kind-icon" data-kind={kind}>
      <Icon aria-hidden />
    </span>
  );
}
