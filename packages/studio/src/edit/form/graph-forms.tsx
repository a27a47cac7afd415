/** The forms of a connection, a local loop, a whole Graph and the Agent. */

import { Split, Trash2, X } from "lucide-react";
import { Button } from "../../../../../js/ui/controls.js";
import type { Focus } from "../commands.js";
import { change } from "../document.js";
import { keysOf } from "../json/value.js";
import { MODIFIER } from "../keys.js";
import { useMessages } from "../messages.js";
import { addCondition, removeCondition, removeGraph } from "../model/graph-changes.js";
import type { Connection } from "../model/parts.js";
import { idsOf, renameGraph } from "../model/renaming.js";
import { open } from "../view.js";
import { ConditionField } from "./condition.js";
import { ExpressionField } from "./expression.js";
import { ChoiceField, NameField, NumberField, Section, TextField } from "./field.js";
import type { FormProps } from "./node-form.js";

export function ConnectionForm({ focus, connection }: { focus: Focus; connection: Connection }) {
  const t = useMessages();
  const { from, to, condition } = connection;
  return (
    <div className="form-fields">
      {condition ? (
        <>
          <ConditionField
            root="result"
            path={[...condition, "when"]}
            text={t.fields.when}
            presence="required"
          />
          <Button
            icon={X}
            onClick={() => change((draft) => removeCondition(draft, focus.place, connection))}
          >
            {t.removeCondition}
          </Button>
        </>
      ) : (
        <>
          <p className="faint">{t.unconditional}</p>
          <Button
            icon={Split}
            onClick={() => change((draft) => addCondition(draft, focus.place, from, to))}
          >
            {t.addCondition}
          </Button>
        </>
      )}
    </div>
  );
}

export function LocalLoopForm({ focus, path }: FormProps) {
  const t = useMessages();
  const ids = idsOf(focus.definition, focus.place);
  return (
    <div className="form-fields">
      <div className="form-row">
        <ChoiceField path={[...path, "entry"]} text={t.fields.loopEntry} choices={ids} />
        <ChoiceField path={[...path, "end"]} text={t.fields.loopEnd} choices={ids} />
      </div>
      <NumberField path={[...path, "maxIterations"]} text={t.fields.maxRounds} />
      <ConditionField root="result" path={[...path, "until"]} text={t.fields.until} />
    </div>
  );
}

export function OutputField({ graph }: { readonly graph: string }) {
  const t = useMessages();
  return (
    <ExpressionField path={["graphs", graph, "output"]} text={t.fields.output} starts="reference" />
  );
}

export function GraphForm({ focus: { definition, place, trail } }: { readonly focus: Focus }) {
  const t = useMessages();
  const isMain = place === "main";
  function rename(name: string) {
    change((draft) => renameGraph(draft, place, name));
    open(...trail.slice(0, -1), name);
  }
  return (
    <div className="form-fields">
      {!isMain && (
        <NameField
          path={["graphs", place, "@name"]}
          text={t.fields.name}
          value={place}
          taken={keysOf(definition.graphs)}
          onRename={rename}
        />
      )}
      <OutputField graph={place} />
      {!isMain && (
        <Button kind="danger" icon={Trash2} onClick={() => change((it) => removeGraph(it, place))}>
          {t.removeGraph}
        </Button>
      )}
    </div>
  );
}

export function AgentSections() {
  const t = useMessages();
  const keys: [string, string][] = [
    ["/", t.keys.add],
    ["← ↑ → ↓", t.keys.move],
    ["Enter", t.keys.enter],
    ["Esc", t.keys.leave],
    ["Shift", t.keys.several],
    ["Delete", t.remove],
    [`${MODIFIER} C, X, V, D`, t.keys.clipboard],
    [`${MODIFIER} Z, Shift Z`, t.keys.history],
    [`${MODIFIER} S`, t.save],
  ];
  return (
    <>
      <Section title={t.sections.agent}>
        <TextField path={["id"]} text={t.fields.agentId} presence="required" />
        <ExpressionField path={["config"]} text={t.fields.config} starts="data" />
        <ExpressionField path={["deployment"]} text={t.fields.deployment} starts="data" />
      </Section>
      <Section title={t.sections.keys}>
        <dl className="form-keys">
          {keys.map(([key, meaning]) => (
            <div key={key}>
              <dt>{meaning}</dt>
              <dd>
                <kbd>{key}</kbd>
              </dd>
            </div>
          ))}
        </dl>
      </Section>
    </>
  );
}
