/** The form for whatever is selected, or for the whole sheet if nothing is. */

import "./form.css";
import { CopyPlus, Repeat, Trash2 } from "lucide-react";
import type { ReactNode } from "react";
import { IconButton } from "../../../../../js/ui/controls.js";
import { KindIcon } from "../../../../../js/ui/graph/icons.js";
import { useChecks } from "../checks.js";
import { copy, type Focus, paste, remove, repeat } from "../commands.js";
import { get, isWithin, textOf } from "../json/value.js";
import { type Messages, useMessages } from "../messages.js";
import { toolOf } from "../model/graph-sheet.js";
import { holderOf, ofKind } from "../model/parts.js";
import { ProblemNote } from "../problems.js";
import { LOOP, placeOf } from "../view.js";
import { useShownFields } from "./field.js";
import {
  AgentSections,
  ConnectionForm,
  GraphForm,
  LocalLoopForm,
  OutputField,
} from "./graph-forms.js";
import { EndForm, LoopForm, StepForm, TransitionFields } from "./loop-forms.js";
import { NodeForm, ToolForm } from "./node-form.js";

export function Details({ focus }: { readonly focus: Focus }) {
  const t = useMessages();
  const { parts, ids, place } = focus;
  const [icon, title, subtitle, form] = contentOf(focus, t);
  const hasNodes = ofKind(parts, "node").length > 0;
  const isRemovable = parts.some(({ kind }) => !["input", "output", "start"].includes(kind));
  return (
    <div className="form" key={[place, ...ids].join()}>
      <header className="form-heading">
        <KindIcon of={icon} />
        <div>
          <h2>{title}</h2>
          <p>{subtitle}</p>
        </div>
        {hasNodes && <IconButton icon={Repeat} label={t.repeat} onClick={() => repeat(focus)} />}
        {(hasNodes || ofKind(parts, "step").length > 0) && (
          <IconButton
            icon={CopyPlus}
            label={t.duplicate}
            onClick={() => paste(focus, copy(focus))}
          />
        )}
        {isRemovable && <IconButton icon={Trash2} label={t.remove} onClick={() => remove(focus)} />}
      </header>
      <OtherProblems focus={focus} />
      {form}
    </div>
  );
}

type Content = [icon: string, title: string, subtitle: string, form: ReactNode];

function contentOf(focus: Focus, t: Messages): Content {
  const { definition, place, parts } = focus;
  const [part] = parts;
  const fields = (children: ReactNode) => <div className="form-fields">{children}</div>;
  const note = (text: string) => fields(<p className="faint">{text}</p>);
  if (parts.length > 1) return ["sheet", t.selected(parts.length), place, note(t.selectedHelp)];
  const whole = (form: ReactNode) => (
    <>
      {form}
      <AgentSections />
    </>
  );
  if (!part || part.kind === "start") {
    return place === LOOP
      ? ["repeat", t.loop, t.loopHelp, whole(<LoopForm focus={focus} />)]
      : ["graph", place, t.graph, whole(<GraphForm focus={focus} />)];
  }
  switch (part.kind) {
    case "node": {
      const text = (key: string) => textOf(get(definition, ...part.path, key));
      const form = <NodeForm focus={focus} path={part.path} />;
      if (text("kind") === "agent") return ["agent", text("id"), t.agent, form];
      if (text("kind") === "subgraph") return ["call", text("id"), t.subgraph, form];
      return [text("type"), text("id"), text("type"), form];
    }
    case "tool": {
      const { kind, name } = toolOf(get(definition, ...part.path) ?? null, "");
      const what = kind === "graph" ? t.subAgent : t.tool;
      return [kind, name, what, <ToolForm focus={focus} path={part.path} />];
    }
    case "connection": {
      const form = <ConnectionForm focus={focus} connection={part} />;
      return ["graph", `${part.from} → ${part.to}`, t.connection, form];
    }
    case "localLoop":
      return ["repeat", t.localLoop, place, <LocalLoopForm focus={focus} path={part.path} />];
    case "input":
      return ["graph", t.input, place, note(t.inputHelp)];
    case "output":
      return ["graph", t.output, place, fields(<OutputField graph={place} />)];
    case "step":
      return ["step", part.name, t.step, <StepForm focus={focus} name={part.name} />];
    case "transition": {
      const form = fields(<TransitionFields focus={focus} path={part.path} />);
      return ["step", t.transition, `${part.path[2]}`, form];
    }
    case "end":
      return ["step", t.ends(part.reason), t.loop, <EndForm reason={part.reason} />];
  }
}

/** Those of the selection that no field on the screen shows. */
function OtherProblems({ focus: { sheet, ids, place } }: { readonly focus: Focus }) {
  const { pointers } = useShownFields();
  const problems = useChecks((it) => it.problems).filter(({ path = "" }) => {
    const holder = holderOf(sheet, path);
    const isOwn =
      ids.size > 0
        ? ids.size === 1 && holder !== undefined && ids.has(holder)
        : holder === undefined && (placeOf(path) ?? place) === place;
    return isOwn && !pointers.some((pointer) => isWithin(path, pointer));
  });
  if (problems.length === 0) return null;
  return (
    <div className="form-problems">
      {problems.map((problem) => (
        <ProblemNote key={`${problem.path} ${problem.message}`} problem={problem} />
      ))}
    </div>
  );
}
