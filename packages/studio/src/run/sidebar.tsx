/** The runs, newest first, and the threads. */

import { MessagesSquare, Plus } from "lucide-react";
import { useState } from "react";
import type { RunStatus } from "../../../../js/backends/runs/types.js";
import type { ListedRun, RunList } from "../../../../js/cli/studio/protocol.js";
import { Button, Tabs } from "../../../../js/ui/controls.js";
import { tokensOf } from "../../../../js/ui/run/calls.js";
import { duration, money, number } from "../../../../js/ui/run/format.js";
import { useMessages as useRunMessages } from "../../../../js/ui/run/messages.js";
import { LOOKS } from "../../../../js/ui/run/summary.js";
import { StatusSign } from "../../../../js/ui/status.js";
import type { ThreadSummary } from "../../../../js/worker/memory/threads.js";
import { useDocument } from "../edit/document.js";
import { linkTo, navigate } from "../shell/address.js";
import { setDraft, useDraft } from "./drafts.js";
import { useMessages } from "./messages.js";
import { usePolled } from "./polling.js";

/** `open` is the address of what the page shows. */
export function Sidebar({ open }: { open: string }) {
  const [t, shared] = [useMessages(), useRunMessages()];
  const tab = useDraft("list") ?? "runs";
  const status = useDraft("status") ?? "";
  const tabs = (["runs", "threads"] as const).map((id) => ({ id, label: t[id] }));
  return (
    <nav className="runs-sidebar" aria-label={t.runs}>
      <header>
        <Button icon={Plus} onClick={() => navigate("run")}>
          {t.newRun}
        </Button>
        <Tabs value={tab} tabs={tabs} onChange={(id) => setDraft("list", id)} />
      </header>
      <div className="runs-list">
        {tab === "runs" ? (
          <RunPage key={status} status={status} open={open} />
        ) : (
          <Threads open={open} />
        )}
      </div>
      {tab === "runs" && (
        <select
          className="input"
          aria-label={t.runStatus}
          value={status}
          onChange={({ target }) => setDraft("status", target.value)}
        >
          <option value="">{t.allRuns}</option>
          {(Object.keys(LOOKS) as RunStatus[]).map((it) => (
            <option key={it} value={it}>
              {shared.runStatus[it]}
            </option>
          ))}
        </select>
      )}
    </nav>
  );
}

/** Each page begins where the one before it now ends. */
function RunPage({ status, after = "", open }: { status: string; after?: string; open: string }) {
  const t = useMessages();
  const { data, error } = usePolled<RunList>(
    `/studio/runs?${new URLSearchParams({ status, after })}`,
  );
  const [hasNext, setHasNext] = useState(false);
  if (!data) return error && <p>{error.message}</p>;
  if (data.runs.length === 0 && !after) return <p>{status ? t.noneOfStatus : t.noRuns}</p>;
  return (
    <>
      {data.runs.map((run) => (
        <RunLink key={run.id} run={run} isOpen={open === linkTo("run", "id", run.id)} />
      ))}
      {data.next && hasNext && <RunPage status={status} after={data.next} open={open} />}
      {data.next && !hasNext && (
        <Button kind="quiet" onClick={() => setHasNext(true)}>
          {t.olderRuns}
        </Button>
      )}
    </>
  );
}

export function RunLink({ run, isOpen }: { run: ListedRun; isOpen: boolean }) {
  const [t, shared] = [useMessages(), useRunMessages()];
  const isOwn = useDocument((it) => (it.disk?.agentId ?? run.agentId) === run.agentId);
  const figures = [
    !isOwn && run.agentId,
    run.forkedFrom && t.aFork,
    duration(Math.round(run.updatedAt - run.createdAt)),
    tokensOf(run) > 0 && t.tokens(number(tokensOf(run))),
    !!run.cost && money(run.cost),
  ].filter(Boolean);
  const isToday = new Date(run.createdAt).toDateString() === new Date().toDateString();
  return (
    <a className="runs-item" href={linkTo("run", "id", run.id)} aria-current={isOpen && "page"}>
      <StatusSign status={LOOKS[run.status][1]} label={shared.runStatus[run.status]} />
      <b title={run.id}>{run.title || run.id}</b>
      <time title={shared.time(run.createdAt)}>{(isToday ? t.hour : t.day)(run.createdAt)}</time>
      <small>{figures.join(" · ")}</small>
    </a>
  );
}

function Threads({ open }: { open: string }) {
  const t = useMessages();
  const { data, error } = usePolled<{ threads: ThreadSummary[] }>("/threads");
  // A chat's thread has a random id, so it goes by the earliest of its messages that is at hand.
  const { runs = [] } = usePolled<RunList>("/studio/runs").data ?? {};
  const titles = new Map(runs.map(({ thread, title }) => [thread, title]));
  const ranks = new Map([...titles.keys()].map((thread, at) => [thread, at]));
  const rank = ({ id }: ThreadSummary) => ranks.get(id) ?? ranks.size;
  if (!data) return error && <p>{error.status < 500 ? t.noThreads : error.message}</p>;
  if (data.threads.length === 0) return <p>{t.noThreads}</p>;
  return data.threads
    .toSorted((left, right) => rank(left) - rank(right))
    .map(({ id, turns }) => {
      const address = linkTo("run", "thread", id);
      return (
        <a key={id} className="runs-item" href={address} aria-current={open === address && "page"}>
          <MessagesSquare />
          <b>{titles.get(id) || id}</b>
          <small>
            {t.turns(turns)}
            {titles.get(id) && ` · ${id}`}
          </small>
        </a>
      );
    });
}
