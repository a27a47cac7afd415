/** One run, with all that can be done to it. */

import {
  GitCompareArrows,
  GitFork,
  MessagesSquare,
  PencilLine,
  Play,
  RotateCw,
  ScanSearch,
  SearchX,
  Square,
} from "lucide-react";
import { type ReactNode, useCallback, useEffect, useMemo, useState } from "react";
import { Button, Empty, IconButton, Notice, Tabs } from "../../../../js/ui/controls.js";
import { firstSight } from "../../../../js/ui/run/calls.js";
import { Writing } from "../../../../js/ui/run/conversation.js";
import { Situation } from "../../../../js/ui/run/summary.js";
import type { Call, Trace } from "../../../../js/ui/run/trace.js";
import { RunView } from "../../../../js/ui/run/view.js";
import { useDocument } from "../edit/document.js";
import { showNode } from "../edit/view.js";
import { linkTo, navigate } from "../shell/address.js";
import { useConnection } from "../shell/api.js";
import { changeRun, savedAgent, useAction } from "./actions.js";
import { Composer, Turns, threadOf } from "./chat.js";
import { Decisions } from "./decisions.js";
import { setDraft, useDraft } from "./drafts.js";
import { type Followed, isLive, isOver, useRun } from "./follower.js";
import { ForkDialog } from "./fork.js";
import { useMessages } from "./messages.js";
import { offerInput } from "./new-run.js";
import { ReplayNotice } from "./replay.js";

const TICK_MS = 500;

export function OpenRun({ id }: { id: string }) {
  const t = useMessages();
  const followed = useRun(id);
  // The run before stays until this one has come, so that nothing flashes.
  const [before, setBefore] = useState(followed);
  if (followed.trace && followed !== before) setBefore(followed);
  const { trace, ...rest } = followed.trace || followed.error ? followed : before;
  if (trace) return <Loaded key={threadOf(trace.run) ?? trace.run.id} trace={trace} {...rest} />;
  if (!rest.error) return <div className="runs-loading" aria-busy />;
  return (
    <Empty icon={SearchX} title={rest.error.status === 404 ? t.noSuchRun : t.cannotShow}>
      {rest.error.message}
      <a href={linkTo("run")}>{t.newRun}</a>
    </Empty>
  );
}

function Loaded({ trace, writing, error, isOutdated = false }: Followed & { trace: Trace }) {
  const t = useMessages();
  const { run, chart, boundaries } = trace;
  const { act, isBusy, refusal } = useAction();
  const { selected, onSelect, tab } = useSelection(trace);
  const [task, setTask] = useState<{ id: string; name: "replay" | "fork" }>();
  const begin = (name: "replay" | "fork") => () => setTask({ id: run.id, name });
  const [doing, end] = [task?.id === run.id && task.name, () => setTask(undefined)];
  const isEdited = useDocument((it) => it.isDirty) || isOutdated;
  const now = useNow(run.status === "running");
  const thread = threadOf(run);

  const resume = (allowChangedDefinition: boolean) => () =>
    act(async () => {
      if (allowChangedDefinition) await savedAgent(t);
      await changeRun(run.id, "resume", { allowChangedDefinition });
    });
  const canResume = !isOver(run) && run.uncertain.length + run.suspended.length === 0;

  const actions = (
    <>
      <Button
        icon={GitCompareArrows}
        title={t.replayHelp}
        disabled={isLive(run)}
        onClick={begin("replay")}
      >
        {t.replay}
      </Button>
      {chart.outline.loop && (
        <Button icon={GitFork} disabled={boundaries.length === 0} onClick={begin("fork")}>
          {t.fork}
        </Button>
      )}
      {!isLive(run) && (
        <Button icon={RotateCw} onClick={() => offerInput(run.input)}>
          {t.runAgain}
        </Button>
      )}
      {!isOver(run) && run.status !== "failed" && (
        <Button
          kind="danger"
          icon={Square}
          disabled={run.cancelRequested}
          onClick={() => act(() => changeRun(run.id, "cancel"))}
        >
          {run.cancelRequested ? t.cancelling : t.cancel}
        </Button>
      )}
    </>
  );
  const notices = (
    <>
      {error && <Notice tone="bad">{error.message}</Notice>}
      <Situation trace={trace} selected={selected} onSelect={onSelect}>
        {canResume && isEdited && (
          <Button disabled={isBusy} onClick={resume(true)}>
            {t.resumeEdited}
          </Button>
        )}
        {canResume && (
          <Button icon={Play} disabled={isBusy} onClick={resume(false)}>
            {t.resume}
          </Button>
        )}
      </Situation>
      {refusal}
      {doing === "replay" && <ReplayNotice trace={trace} onSelect={onSelect} onClose={end} />}
    </>
  );
  const callActions = useCallback(
    ({ graphId, path }: Call) => (
      <IconButton
        icon={PencilLine}
        label={t.editNode}
        onClick={() => showNode(graphId, path.split(/[/:]/)[0] ?? "")}
      />
    ),
    [t],
  );

  function side(details: ReactNode) {
    const isChat = thread !== undefined && tab === "chat";
    const tabs = [
      { id: "chat", label: t.chat, icon: MessagesSquare },
      { id: "details", label: t.details, icon: ScanSearch },
    ];
    const isHeld = isLive(run) || run.status === "suspended";
    return (
      <>
        {thread !== undefined && (
          <header className="run-side-tabs">
            <Tabs value={tab} tabs={tabs} onChange={(id) => setDraft(`tab ${run.id}`, id)} />
          </header>
        )}
        {isChat ? <Turns thread={thread} run={run} onShow={showCall} /> : details}
        <Decisions run={run} />
        {isChat && (
          <Composer
            thread={() => thread}
            draft={`message ${thread}`}
            running={isHeld ? run : undefined}
          />
        )}
      </>
    );
  }

  return (
    <Writing value={writing}>
      <RunView {...{ trace, now, selected, onSelect, actions, notices, callActions, side }} />
      {doing === "fork" && (
        <ForkDialog
          trace={trace}
          iteration={selected?.iteration}
          isOutdated={isEdited}
          onClose={end}
        />
      )}
    </Writing>
  );
}

function choose(id: string, key: string): void {
  setDraft(`call ${id}`, key);
  setDraft(`tab ${id}`, key.startsWith(NONE) ? "chat" : "details");
}

/** Before a status: the user wants no call selected for as long as the run has that. */
const NONE = "none ";

function showCall(id: string, call: Call): void {
  choose(id, call.key);
  navigate("run", "id", id);
}

/** Until the user chooses, a run that has stopped short shows the call that stopped it. */
function useSelection(trace: Trace) {
  const { id, status } = trace.run;
  const key = useDraft(`call ${id}`);
  const selected = useMemo(() => {
    const chosen = trace.calls.find((call) => call.key === key);
    return chosen ?? (key === NONE + status || isLive(trace.run) ? undefined : firstSight(trace));
  }, [trace, key, status]);
  const onSelect = useCallback(
    (call?: Call) => choose(id, call?.key ?? NONE + status),
    [id, status],
  );
  const tab = useDraft(`tab ${id}`) ?? (status === "failed" ? "details" : "chat");
  return { selected, onSelect, tab };
}

/** The clock stands while the server is away, as nothing is known of the run then. */
function useNow(isRunning: boolean): number {
  const [now, setNow] = useState(Date.now);
  const isOnline = useConnection((it) => it.state === "online");
  useEffect(() => {
    if (!isRunning || !isOnline) return;
    const timer = setInterval(() => setNow(Date.now()), TICK_MS);
    return () => clearInterval(timer);
  }, [isRunning, isOnline]);
  return now;
}
