/** The forms of the Loop, its steps, their transitions and its ends. */

import { ArrowUp, Plus, Trash2, X } from "lucide-react";
import { Button, IconButton } from "../../../../../js/ui/controls.js";
import { apply, type Focus } from "../commands.js";
import { change } from "../document.js";
import { get, isObject, keysOf, listOf, type Path, pointerOf, set, textOf } from "../json/value.js";
import { useMessages } from "../messages.js";
import { addTransition, removeFromLoop, retarget } from "../model/loop-changes.js";
import { endId, stepPath } from "../model/loop-sheet.js";
import { renameReason, renameStep } from "../model/renaming.js";
import { ConditionField } from "./condition.js";
import { ExpressionField } from "./expression.js";
import { ChoiceField, Field, NameField, NumberField, Section, TextField } from "./field.js";
import { type FormProps, GraphChoice } from "./node-form.js";

const stepNames = ({ definition }: Focus) => keysOf(get(definition, "loop", "steps"));

export function LoopForm({ focus }: { readonly focus: Focus }) {
  const t = useMessages();
  return (
    <div className="form-fields">
      <div className="form-row">
        <ChoiceField
          path={["loop", "entry"]}
          text={t.fields.firstStep}
          choices={stepNames(focus)}
        />
        <NumberField path={["loop", "maxIterations"]} text={t.fields.maxIterations} />
      </div>
      <ExpressionField path={["loop", "state"]} text={t.fields.state} presence="required" />
      <ConditionField root="state" path={["loop", "while"]} text={t.fields.while} />
      <ExpressionField path={["loop", "output"]} text={t.fields.loopOutput} starts="reference" />
      <Button
        kind="danger"
        icon={Trash2}
        onClick={() => change((it) => set(it, ["loop"], undefined))}
      >
        {t.removeLoop}
      </Button>
    </div>
  );
}

export function StepForm({ focus, name }: { readonly focus: Focus; readonly name: string }) {
  const t = useMessages();
  const path = stepPath(name);
  const list = [...path, "transitions"];
  const transitions = listOf(get(focus.definition, ...list));
  const rename = (to: string) =>
    apply((draft) => {
      renameStep(draft, name, to);
      return pointerOf(stepPath(to));
    });
  const raise = (at: number) =>
    change((draft) => {
      const all = listOf(get(draft, ...list));
      all.splice(at - 1, 0, ...all.splice(at, 1));
    });
  const remove = (path: Path) => change((it) => removeFromLoop(it, [{ kind: "transition", path }]));
  return (
    <>
      <div className="form-fields">
        <NameField
          path={[...path, "@name"]}
          text={t.fields.name}
          value={name}
          taken={stepNames(focus)}
          onRename={rename}
        />
        <GraphChoice focus={focus} path={path} />
        <ExpressionField path={[...path, "input"]} text={t.fields.stepInput} presence="required" />
        <ExpressionField
          path={[...path, "assign"]}
          text={t.fields.assign}
          starts="data"
          placeholder='{ "draft": { "$ref": "result" } }'
        />
      </div>
      <Section title={t.sections.transitions}>
        {transitions.map((_, at) => {
          const [path, isLast] = [[...list, at], at === transitions.length - 1];
          return (
            <div key={pointerOf(path)} className="form-card">
              <header>
                {isLast ? (at > 0 ? t.otherwise : t.always) : t.transitionNumber(at + 1)}
                {!isLast && at > 0 && (
                  <IconButton icon={ArrowUp} label={t.moveUp} onClick={() => raise(at)} />
                )}
                {!isLast && <IconButton icon={X} label={t.remove} onClick={() => remove(path)} />}
              </header>
              <TransitionFields focus={focus} path={path} />
            </div>
          );
        })}
        <Button
          icon={Plus}
          onClick={() => change((it) => addTransition(it, name, { end: "done" }))}
        >
          {t.addTransition}
        </Button>
      </Section>
    </>
  );
}

export function TransitionFields({ focus, path }: FormProps) {
  const t = useMessages();
  const transition = get(focus.definition, ...path);
  const isLast = path.at(-1) === listOf(get(focus.definition, ...path.slice(0, -1))).length - 1;
  const next = textOf(get(transition, "next"));
  const lead = (next: string) =>
    change((draft) => {
      const own = get(draft, ...path);
      if (isObject(own)) retarget(own, next === "" ? { end: "done" } : { next });
    });
  return (
    <>
      {(!isLast || get(transition, "when") !== undefined) && (
        <ConditionField
          root="result"
          path={[...path, "when"]}
          text={t.fields.transitionWhen}
          presence={isLast ? "optional" : "required"}
        />
      )}
      <div className="form-row">
        <Field path={[...path, "next"]} text={t.fields.next}>
          {(control) => (
            <select
              {...control}
              className="input"
              value={next}
              onChange={(it) => lead(it.target.value)}
            >
              {[...new Set([...stepNames(focus), next, ""])].map((name) => (
                <option key={name} value={name}>
                  {name || t.endRun}
                </option>
              ))}
            </select>
          )}
        </Field>
        {next === "" && (
          <TextField path={[...path, "end"]} text={t.fields.reason} presence="required" />
        )}
      </div>
    </>
  );
}

export function EndForm({ reason }: { readonly reason: string }) {
  const t = useMessages();
  const rename = (to: string) =>
    apply((draft) => {
      renameReason(draft, reason, to);
      return endId(to);
    });
  return (
    <div className="form-fields">
      <NameField
        path={["loop", "@end"]}
        text={t.fields.reason}
        value={reason}
        taken={[]}
        onRename={rename}
      />
      <ExpressionField path={["loop", "output"]} text={t.fields.loopOutput} starts="reference" />
    </div>
  );
}
