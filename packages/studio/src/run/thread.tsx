/** A thread as the Memory has it, which is what the model is sent, and the runs that made it. */

import { MessagesSquare, SearchX, Trash2 } from "lucide-react";
import { useState } from "react";
import type { RunList } from "../../../../js/cli/studio/protocol.js";
import { Button, Empty } from "../../../../js/ui/controls.js";
import { MessageList } from "../../../../js/ui/run/conversation.js";
import { navigate } from "../shell/address.js";
import { api } from "../shell/api.js";
import { useAction } from "./actions.js";
import { turnsPath } from "./chat.js";
import { setDraft } from "./drafts.js";
import { useMessages } from "./messages.js";
import { noteChange, usePolled } from "./polling.js";
import { RunLink } from "./sidebar.js";

export function Thread({ id }: { id: string }) {
  const t = useMessages();
  const { act, refusal } = useAction();
  const [isAsking, setAsking] = useState(false);
  const path = `/threads/${encodeURIComponent(id)}`;
  const { data, error } = usePolled<{ messages: unknown[] }>(path);
  const { runs = [] } = usePolled<RunList>(turnsPath(id)).data ?? {};
  if (!data)
    return (
      error && (
        <Empty icon={SearchX} title={t.cannotShow}>
          {error.message}
        </Empty>
      )
    );

  function goOn() {
    const [last] = runs;
    setDraft(last ? `tab ${last.id}` : "start", "chat");
    navigate("run", ...(last ? ["id", last.id] : ["chat", id]));
  }
  async function remove() {
    await api(path, { method: "DELETE" });
    noteChange();
    navigate("run");
  }

  return (
    <div className="run">
      <header className="run-summary">
        <div className="run-identity">
          <h1>
            <span>{id}</span>
          </h1>
          <p>{t.threadHelp}</p>
        </div>
        <div className="run-actions">
          <Button
            kind="danger"
            icon={Trash2}
            onClick={() => (isAsking ? act(remove) : setAsking(true))}
            onBlur={() => setAsking(false)}
          >
            {isAsking ? t.reallyDelete : t.delete}
          </Button>
          <Button kind="primary" icon={MessagesSquare} onClick={goOn}>
            {t.continueChat}
          </Button>
        </div>
      </header>
      <div className="run-panels">
        <section className="run-scroller" aria-label={t.thread}>
          {refusal}
          <div className="message-list">
            <MessageList messages={data.messages} atFirst={100} />
          </div>
        </section>
        <aside className="run-side runs-list" aria-label={t.runs}>
          {runs.length === 0 && <p>{t.noTurns}</p>}
          {runs.toReversed().map((run) => (
            <RunLink key={run.id} run={run} isOpen={false} />
          ))}
        </aside>
      </div>
    </div>
  );
}
