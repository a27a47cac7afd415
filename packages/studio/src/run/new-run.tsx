/** Where a chat or a run begins, beside the drawing of what will run. */

import { Braces, MessagesSquare, PencilRuler, Play } from "lucide-react";
import { useMemo, useState } from "react";
import { Button, Empty, Notice, Tabs } from "../../../../js/ui/controls.js";
import { Canvas } from "../../../../js/ui/graph/canvas.js";
import { drawingOf } from "../../../../js/ui/run/chart.js";
import { useMessages as useRunMessages } from "../../../../js/ui/run/messages.js";
import { useChecks } from "../edit/checks.js";
import { useDocument } from "../edit/document.js";
import { get, type Json, type JsonObject, set, textOf } from "../edit/json/value.js";
import { referencesIn } from "../edit/model/expressions.js";
import { linkTo, navigate } from "../shell/address.js";
import { JsonEditor } from "../shell/json-editor.js";
import { newId, parsed, startRun, useAction } from "./actions.js";
import { Composer } from "./chat.js";
import { setDraft, useDraft } from "./drafts.js";
import { useMessages } from "./messages.js";

export function offerInput(input: unknown): void {
  setDraft("input", JSON.stringify(input, null, 2));
  setDraft("start", "input");
  navigate("run");
}

/** With a `thread`, the chat goes on in that. */
export function NewRun({ thread }: { thread: string | undefined }) {
  const t = useMessages();
  const disk = useDocument((it) => it.disk);
  const { agentId, unserved } = disk ?? {};
  const hint = useChecks((it) => it.problems.find(({ message }) => message === unserved)?.hint);
  const definition = useDocument((it) => it.definition);
  const sample = useMemo(() => sampleInput(definition), [definition]);
  const readsMessage = Object.hasOwn(sample, "message");
  const way = useDraft("start") ?? (readsMessage ? "chat" : "input");
  const [newThread] = useState(newId);
  if (!disk) return null;
  const toEditor = <a href={linkTo("edit")}>{t.toEditor}</a>;
  if (agentId === undefined) {
    return (
      <Empty icon={PencilRuler} title={t.nothingToRun}>
        {unserved === undefined ? t.noAgent : t.unserved(unserved)}
        {hint && <small>{hint}</small>}
        {toEditor}
      </Empty>
    );
  }
  const tabs = [
    { id: "chat", label: t.chat, icon: MessagesSquare },
    { id: "input", label: t.input, icon: Braces },
  ];
  return (
    <div className="run">
      <div className="run-panels">
        <div className="run-main">
          <div className="run-notices">
            {unserved !== undefined && (
              <Notice tone="warn" actions={toEditor}>
                {t.unserved(unserved)}
              </Notice>
            )}
          </div>
          <Preview />
        </div>
        <aside className="run-side">
          <header className="run-side-tabs">
            <Tabs value={way} tabs={tabs} onChange={(id) => setDraft("start", id)} />
          </header>
          {way === "chat" ? (
            <>
              <Empty icon={MessagesSquare} title={t.chatWith(agentId)}>
                {readsMessage ? t.chatHelp : t.readsNoMessage}
              </Empty>
              <Composer thread={() => thread ?? newThread} draft={`message ${thread ?? ""}`} />
            </>
          ) : (
            <InputForm sample={sample} />
          )}
        </aside>
      </div>
    </div>
  );
}

/** Of the text in the editor, since a start saves that first. */
function Preview() {
  const { diagram, graph } = useRunMessages();
  const outline = useChecks((it) => it.outline);
  const drawing = useMemo(() => outline && drawingOf(outline, diagram), [outline, diagram]);
  return (
    <section className="run-graph" aria-label={graph}>
      {drawing && <Canvas drawing={drawing} />}
    </section>
  );
}

function InputForm({ sample }: { sample: JsonObject }) {
  const t = useMessages();
  const { act, isBusy, refusal } = useAction();
  const isDirty = useDocument((it) => it.isDirty);
  const text = useDraft("input") ?? JSON.stringify(sample, null, 2);
  const start = () => act(async () => startRun(await parsed(text, t), t));
  return (
    <div
      className="run-form"
      onKeyDownCapture={(event) => {
        if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey)) return;
        event.preventDefault();
        start();
      }}
    >
      <p className="faint">{t.inputHelp}</p>
      <JsonEditor label={t.input} value={text} onChange={(it) => setDraft("input", it)} />
      {refusal}
      <Button kind="primary" icon={Play} disabled={isBusy} onClick={start}>
        {isDirty ? t.saveAndRun : t.run}
      </Button>
    </div>
  );
}

/** An input with the fields that the definition refers to, as a start for the user. */
function sampleInput(definition: JsonObject | undefined): JsonObject {
  const sample: JsonObject = {};
  function visit(value: Json | undefined): void {
    if (typeof value !== "object" || value === null || get(value, "$literal") !== undefined) return;
    const { $ref = null, $template = null, default: given = "" } = value as JsonObject;
    for (const path of referencesIn({ $ref, $template })) {
      const [root, ...keys] = path.split(".");
      const listAt = keys.findIndex((key, at) => at > 0 && /^(\d+|length)$/.test(key));
      const own = listAt < 0 ? keys : keys.slice(0, listAt);
      const isKnown = get(sample, ...own) !== undefined;
      if (root === "input" && !isKnown) set(sample, own, listAt < 0 ? structuredClone(given) : []);
    }
    Object.values(value).forEach(visit);
  }
  const loop = get(definition, "loop");
  const step = get(loop, "steps", textOf(get(loop, "entry")));
  visit(loop);
  // The first Graph sees the run's input only if its step hands that on whole.
  if (!loop) visit(get(definition, "graphs", "main"));
  else if (get(step, "input", "$ref") === "input")
    visit(get(definition, "graphs", textOf(get(step, "graph"))));
  return sample;
}
