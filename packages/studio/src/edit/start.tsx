/** What is shown in place of a file that does not exist yet, or is empty. */

import { FilePlus2 } from "lucide-react";
import { Empty } from "../../../../js/ui/controls.js";
import { KindIcon } from "../../../../js/ui/graph/icons.js";
import { save, setText, useDocument } from "./document.js";
import { printFile } from "./json/print.js";
import { type JsonObject, ref } from "./json/value.js";
import { useMessages } from "./messages.js";

const SUCCESS = { path: "status", equals: "success" };

const CHAT = {
  nodes: [
    {
      id: "chat",
      kind: "agent",
      instructions: "You are a helpful assistant. Answer briefly.",
      input: ref("input.message"),
      thread: { ...ref("input.thread"), default: null },
    },
  ],
  output: ref("nodes.chat.text"),
};

const WORKFLOW = {
  nodes: [
    {
      id: "remember",
      type: "MEMORY.WRITE",
      input: { memories: [{ content: ref("input.message") }] },
      require: SUCCESS,
    },
    { id: "recall", type: "MEMORY.QUERY", dependsOn: ["remember"], input: {}, require: SUCCESS },
  ],
  output: ref("nodes.recall.output.items"),
};

function begin(id: string, main: JsonObject): void {
  setText(printFile({ version: 1, id, graphs: { main } }, useDocument.getState().text));
  save();
}

export function Start({ file }: { readonly file: string }) {
  const t = useMessages();
  return (
    <Empty icon={FilePlus2} title={t.startTitle}>
      <p>{t.startHelp(file)}</p>
      <div className="start-choices">
        <button type="button" onClick={() => begin("assistant", CHAT)}>
          <KindIcon of="agent" />
          <b>{t.startChat[0]}</b>
          <small>{t.startChat[1]}</small>
        </button>
        <button type="button" onClick={() => begin("notes", WORKFLOW)}>
          <KindIcon of="graph" />
          <b>{t.startWorkflow[0]}</b>
          <small>{t.startWorkflow[1]}</small>
        </button>
      </div>
    </Empty>
  );
}
