/** The forms of a node, and of an agent node's tool. */

import { LogIn, Plus, X } from "lucide-react";
import { useId, useState } from "react";
import { Button, IconButton } from "../../../../../js/ui/controls.js";
import { KindIcon } from "../../../../../js/ui/graph/icons.js";
import { useChecks } from "../checks.js";
import { addTool, type Focus, graphOf, stepInto } from "../commands.js";
import { change } from "../document.js";
import {
  get,
  isObject,
  keysOf,
  listOf,
  type Path,
  pointerOf,
  removeWhere,
  textOf,
} from "../json/value.js";
import { describe } from "../library.js";
import { useMessages } from "../messages.js";
import { referencesIn } from "../model/expressions.js";
import { addGraph, connect, disconnect } from "../model/graph-changes.js";
import { connectionId, toolOf } from "../model/graph-sheet.js";
import { idsOf, renameNode } from "../model/renaming.js";
import { select } from "../view.js";
import { ExpressionField } from "./expression.js";
import {
  ChoiceField,
  Field,
  FlagField,
  NameField,
  NumberField,
  ProseField,
  Section,
  TextField,
} from "./field.js";

export interface FormProps {
  readonly focus: Focus;
  readonly path: Path;
}

export function NodeForm({ focus, path }: FormProps) {
  const t = useMessages();
  const { definition, place } = focus;
  const types = useChecks((it) => it.library.nodeTypes);
  const at = (...keys: Path) => [...path, ...keys];
  const kind = get(definition, ...at("kind"));
  const [isAgent, isCall] = [kind === "agent", kind === "subgraph"];
  return (
    <>
      <div className="form-fields">
        <NameField
          path={at("id")}
          text={t.fields.id}
          value={textOf(get(definition, ...at("id")))}
          taken={idsOf(definition, place)}
          onRename={(name) => change((draft) => renameNode(draft, path, name))}
        />
        {isCall && <GraphChoice focus={focus} path={path} />}
        {!isCall && !isAgent && (
          <TextField
            path={at("type")}
            text={[t.fields.type[0], describe(textOf(get(definition, ...at("type"))), t) ?? ""]}
            presence="required"
            suggestions={types}
          />
        )}
        {isAgent && (
          <ExpressionField path={at("instructions")} text={t.fields.instructions} starts="text" />
        )}
        <ExpressionField
          path={at("input")}
          text={isAgent ? t.fields.agentInput : t.fields.input}
          presence="required"
        />
        {isAgent && <Tools focus={focus} path={path} />}
        <Dependencies focus={focus} path={path} />
      </div>
      {isAgent && <ModelSection path={path} />}
      {!isCall && <CallSections path={path} isAgent={isAgent} />}
    </>
  );
}

function ModelSection({ path }: { readonly path: Path }) {
  const t = useMessages();
  const model = useChecks((it) => it.library.model?.model);
  const at = (key: string) => [...path, key];
  const keys = ["model", "thread", "maxSteps", "contextWindow", "generation", "outputFormat"];
  return (
    <Section title={t.sections.model} paths={keys.map(at)}>
      <ExpressionField path={at("model")} text={t.fields.model} starts="text" placeholder={model} />
      <ExpressionField path={at("thread")} text={t.fields.thread} starts="reference" />
      <ExpressionField path={at("maxSteps")} text={t.fields.maxSteps} />
      <ExpressionField path={at("contextWindow")} text={t.fields.contextWindow} />
      <ExpressionField
        path={at("generation")}
        text={t.fields.generation}
        placeholder='{ "temperature": 0.2 }'
      />
      <ExpressionField
        path={at("outputFormat")}
        text={t.fields.outputFormat}
        placeholder='{ "schema": { "type": "object" } }'
      />
    </Section>
  );
}

function CallSections({ path, isAgent }: { readonly path: Path; readonly isAgent: boolean }) {
  const t = useMessages();
  const at = (...keys: Path) => [...path, ...keys];
  const member = (...keys: Path) => ({ path: at(...keys), presence: "member" as const });
  return (
    <>
      <Section title={t.sections.require} paths={[at("require")]}>
        <div className="form-row">
          <TextField {...member("require", "path")} text={t.fields.requirePath} />
          <ExpressionField {...member("require", "equals")} text={t.fields.equals} starts="data" />
        </div>
      </Section>
      <Section title={t.sections.retry} paths={[at("retry"), at("timeoutMs"), at("idempotent")]}>
        <div className="form-row">
          <NumberField {...member("retry", "maxAttempts")} text={t.fields.maxAttempts} />
          <NumberField path={at("timeoutMs")} text={t.fields.timeoutMs} />
          <NumberField {...member("retry", "delayMs")} text={t.fields.delayMs} />
          <NumberField {...member("retry", "maxDelayMs")} text={t.fields.maxDelayMs} />
        </div>
        {!isAgent && <FlagField path={at("idempotent")} text={t.fields.idempotent} on={true} />}
      </Section>
      <Section title={t.sections.forEach} paths={[at("forEach")]}>
        <ExpressionField {...member("forEach", "items")} text={t.fields.items} starts="reference" />
        <NumberField {...member("forEach", "concurrency")} text={t.fields.concurrency} />
      </Section>
    </>
  );
}

/** For anything that has a `graph`. */
export function GraphChoice({ focus, path }: FormProps) {
  const t = useMessages();
  const part = { kind: "node", path } as const;
  const choices = keysOf(focus.definition.graphs).filter((name) => name !== focus.place);
  return (
    <div className="form-with-button">
      <ChoiceField path={[...path, "graph"]} text={t.fields.graph} choices={choices} />
      <Button icon={LogIn} disabled={!graphOf(part)} onClick={() => stepInto(focus, part)}>
        {t.open}
      </Button>
    </div>
  );
}

function Dependencies({ focus: { definition, place }, path }: FormProps) {
  const t = useMessages();
  const node = get(definition, ...path);
  const [to, awaited] = [textOf(get(node, "id")), listOf(get(node, "dependsOn")).map(textOf)];
  const others = idsOf(definition, place).filter((id) => id !== to && !awaited.includes(id));
  const unlink = (from: string) => change((draft) => disconnect(draft, place, { from, to }));
  return (
    <>
      <Field path={[...path, "dependsOn"]} text={t.fields.dependsOn}>
        {(control) => (
          <div className="form-list">
            {[...new Set(awaited)].map((from) => (
              <div key={from}>
                <button type="button" onClick={() => select(connectionId(from, to))}>
                  {from}
                </button>
                <IconButton icon={X} label={t.removeNamed(from)} onClick={() => unlink(from)} />
              </div>
            ))}
            <Adder
              id={control.id}
              placeholder={t.addDependency}
              choices={others}
              onAdd={(from) => change((draft) => connect(draft, place, from, to))}
            />
          </div>
        )}
      </Field>
      {(awaited.length > 1 || get(node, "join") !== undefined) && (
        <FlagField path={[...path, "join"]} text={t.fields.join} on="any" />
      )}
    </>
  );
}

function Tools({ focus: { definition, place }, path }: FormProps) {
  const t = useMessages();
  const library = useChecks((it) => it.library);
  const list = [...path, "tools"];
  const tools = listOf(get(definition, ...list)).map((it, at) =>
    toolOf(it, pointerOf([...list, at])),
  );
  const graphs = keysOf(definition.graphs).filter((name) => name !== place && name !== "main");
  const names = library.tools.map(({ name }) => name);
  const choices = [...names, ...library.servers.map((name) => `${name}/*`), ...graphs];
  const offer = (name: string) =>
    addTool(path, (draft) => {
      if (names.includes(name) || !graphs.includes(name)) return name;
      return toolOfGraph(draft, name);
    });
  return (
    <Field path={list} text={t.fields.tools}>
      {(control) => (
        <div className="form-list">
          {tools.map(({ id, kind, name }, at) => (
            <div key={id}>
              <button type="button" onClick={() => select(id)}>
                <KindIcon of={kind} />
                {name}
              </button>
              <IconButton
                icon={X}
                label={t.removeNamed(name)}
                onClick={() => change((draft) => removeWhere(draft, list, (_, it) => it === at))}
              />
            </div>
          ))}
          <Adder
            id={control.id}
            placeholder={t.addTool}
            choices={choices.filter((it) => !tools.some(({ name }) => name === it))}
            onAdd={offer}
          />
          <Button
            kind="quiet"
            icon={Plus}
            onClick={() => addTool(path, (draft) => toolOfGraph(draft, addGraph(draft)))}
          >
            {t.newSubAgent}
          </Button>
        </div>
      )}
    </Field>
  );
}

/** The model is asked for what the Graph reads from its input. The description is the user's to write. */
function toolOfGraph(draft: Focus["definition"], graph: string) {
  const read = referencesIn(get(draft, "graphs", graph)).map(
    (it) => /^input\.([^.]+)/.exec(it)?.[1],
  );
  const required = [...new Set(read)].filter((it) => it !== undefined);
  const properties = Object.fromEntries(required.map((name) => [name, { type: "string" }]));
  return { graph, description: "", inputSchema: { type: "object", properties, required } };
}

/** Takes a choice from its list at once, and any other text on Enter. */
function Adder(props: {
  id: string;
  placeholder: string;
  choices: string[];
  onAdd(it: string): void;
}) {
  const [list, [text, setText]] = [useId(), useState("")];
  const [isWanted, setWanted] = useState(false);
  function add(name: string) {
    if (name !== "") props.onAdd(name);
    setText("");
  }
  return (
    <>
      <input
        id={props.id}
        className="input"
        list={list}
        autoComplete="off"
        onFocus={() => setWanted(true)}
        data-draft={text || undefined}
        placeholder={props.placeholder}
        value={text}
        onChange={({ target: { value }, nativeEvent }) => {
          const isPicked = ((nativeEvent as InputEvent).inputType ?? "Replacement").includes(
            "Replace",
          );
          (isPicked && props.choices.includes(value) ? add : setText)(value);
        }}
        onKeyDown={(event) =>
          event.key === "Enter" && !event.nativeEvent.isComposing && add(text.trim())
        }
      />
      <datalist id={list}>
        {[...new Set(isWanted ? props.choices : [])].map((it) => (
          <option key={it} value={it} />
        ))}
      </datalist>
    </>
  );
}

export function ToolForm({ focus, path }: FormProps) {
  const t = useMessages();
  const { tools } = useChecks((it) => it.library);
  const tool = get(focus.definition, ...path);
  const known = tools.find(({ name }) => name === tool);
  if (isObject(tool)) {
    return (
      <div className="form-fields">
        <GraphChoice focus={focus} path={path} />
        <ProseField path={[...path, "description"]} text={t.fields.description} />
        <ExpressionField
          path={[...path, "inputSchema"]}
          text={t.fields.inputSchema}
          presence="required"
          starts="data"
        />
      </div>
    );
  }
  return (
    <div className="form-fields">
      <TextField
        path={path}
        text={[t.fields.tool[0], known?.description ?? t.fields.tool[1] ?? ""]}
        presence="required"
        suggestions={tools.map(({ name }) => name)}
      />
      {known && <pre className="form-schema">{JSON.stringify(known.inputSchema, null, 2)}</pre>}
    </div>
  );
}
