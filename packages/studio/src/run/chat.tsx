/** The runs of one thread as a conversation. Each turn is a run on `{ message, thread }`. */

import "./chat.css";
import { ArrowUp, Square } from "lucide-react";
import { type KeyboardEvent, memo, useEffect, useRef, useState } from "react";
import { answerIn } from "../../../../js/agent-answer.js";
import { isReply, placeOf } from "../../../../js/cli/call-id.js";
import type { RunList } from "../../../../js/cli/studio/protocol.js";
import { IconButton } from "../../../../js/ui/controls.js";
import { causeOf, isModelCall } from "../../../../js/ui/run/calls.js";
import {
  Content,
  Reasoning,
  replyOf,
  Typing,
  useWritten,
  Writing,
} from "../../../../js/ui/run/conversation.js";
import { fieldsOf, textOf } from "../../../../js/ui/run/format.js";
import { useMessages as useRunMessages } from "../../../../js/ui/run/messages.js";
import { LOOKS } from "../../../../js/ui/run/summary.js";
import { CallName } from "../../../../js/ui/run/timeline.js";
import type { Call, Trace } from "../../../../js/ui/run/trace.js";
import { LongText, More } from "../../../../js/ui/run/value.js";
import { StatusSign } from "../../../../js/ui/status.js";
import { useDocument } from "../edit/document.js";
import { linkTo } from "../shell/address.js";
import { changeRun, startRun, useAction } from "./actions.js";
import { setDraft, useDraft } from "./drafts.js";
import { isLive, useRun } from "./follower.js";
import { useMessages } from "./messages.js";
import { usePolled } from "./polling.js";

const [TURNS_AT_FIRST, CALLS_A_TURN] = [12, 100];

/** The thread of which a run is a turn. */
export function threadOf({ input }: Trace["run"]): string | undefined {
  const { message, thread } = fieldsOf(input);
  return message === undefined ? undefined : textOf(thread);
}

export const turnsPath = (thread: string) => `/studio/runs?thread=${encodeURIComponent(thread)}`;

interface TurnsProps {
  readonly thread: string;
  /** The one that the page shows. */
  readonly run: Trace["run"];
  onShow(id: string, call: Call): void;
}

export function Turns({ thread, run, onShow }: TurnsProps) {
  const t = useMessages();
  const [count, setCount] = useState(TURNS_AT_FIRST);
  const { runs = [] } = usePolled<RunList>(turnsPath(thread)).data ?? {};
  // A fork repeats a turn, so it is shown only while it is open.
  const others = runs.filter((it) => it.id !== run.id && !it.forkedFrom);
  const turns = [run, ...others].sort((left, right) => left.createdAt - right.createdAt);
  const from = Math.min(turns.indexOf(run), Math.max(0, turns.length - count));
  return (
    <div className="chat-log" role="log" aria-label={t.chat}>
      <div>
        {from > 0 && <More label={t.earlierTurns(from)} onClick={() => setCount(count * 3)} />}
        {turns.slice(from).map(({ id }) => (
          <Turn key={id} id={id} isOpen={id === run.id} onShow={onShow} />
        ))}
      </div>
    </div>
  );
}

const Turn = memo(
  ({ id, isOpen, onShow }: { id: string; isOpen: boolean; onShow: TurnsProps["onShow"] }) => {
    const [t, { runStatus }] = [useMessages(), useRunMessages()];
    const { trace, writing } = useRun(id);
    const root = useRef<HTMLElement>(null);
    useEffect(() => {
      if (isOpen) root.current?.scrollIntoView({ block: "nearest" });
    }, [isOpen]);
    if (!trace) return null;
    const { run } = trace;
    const calls = trace.calls.filter(isPartOfChat).slice(-CALLS_A_TURN);
    const said = calls.findLast((call) => call.tool === undefined);
    const answer = answerIn(run.result);
    const result = answer ? (answer.text ?? answer.error?.message) : run.result;
    const isSilent = isLive(run) && !calls.some((call) => call.status === "running");
    return (
      <article className="chat-turn" ref={root} aria-current={isOpen}>
        <div className="chat-question">
          <Content content={fieldsOf(run.input).message} />
        </div>
        <Writing value={writing}>
          {calls.map((call) =>
            call.tool === undefined ? (
              <Speech key={call.key} call={call} />
            ) : (
              <button
                key={call.key}
                type="button"
                className="chat-call"
                onClick={() => onShow(id, call)}
              >
                <CallName call={call} />
                <StatusSign status={call.status} />
              </button>
            ),
          )}
        </Writing>
        {isSilent && <Typing text="" />}
        {result !== (said && wordsOf(said)) && <Content content={result} />}
        {run.error && (
          <p className="run-failure" data-tone="bad">
            <span>
              <LongText text={causeOf(trace)?.failure ?? run.error.message} />
            </span>
          </p>
        )}
        <footer>
          {["cancelled", "interrupted", "paused"].includes(run.status) && (
            <span data-tone={LOOKS[run.status][0]}>{runStatus[run.status]}</span>
          )}
          {!isOpen && <a href={linkTo("run", "id", id)}>{t.inspectTurn}</a>}
        </footer>
      </article>
    );
  },
);

const OUTPUT = "INTERACTION.OUTPUT";

/** Tools, deliveries and an agent node's replies. Other models' text shows only as it comes. */
function isPartOfChat(call: Call): boolean {
  if (!call.isLast || call.status === "skipped") return false;
  if (call.tool !== undefined || call.node === OUTPUT) return true;
  if (!isModelCall(call) || call.callers.length > 0) return false;
  return call.nodeId.includes(":") ? isReply(placeOf(call.nodeId)) : call.status === "running";
}

const wordsOf = (call: Call) =>
  call.node === OUTPUT ? fieldsOf(fieldsOf(call.input).message).content : replyOf(call)?.content;

function Speech({ call }: { call: Call }) {
  const written = useWritten(call);
  return (
    <>
      {written?.reasoning && <Reasoning text={written.reasoning} />}
      {call.status === "running" ? (
        <Typing text={written?.text} />
      ) : (
        <Content content={wordsOf(call)} />
      )}
    </>
  );
}

interface ComposerProps {
  /** Gives the thread, which a new chat gets only now. */
  thread(): string;
  readonly draft: string;
  /** The turn that has to end first. */
  readonly running?: Trace["run"] | undefined;
}

export function Composer({ thread, draft, running }: ComposerProps) {
  const t = useMessages();
  const { act, isBusy, refusal } = useAction();
  const isDirty = useDocument((it) => it.isDirty);
  const message = useDraft(draft) ?? "";
  const field = useRef<HTMLTextAreaElement>(null);
  useEffect(() => field.current?.focus({ preventScroll: true }), []);
  const canSend = message.trim() !== "" && !running && !isBusy;

  async function send() {
    await startRun({ message, thread: thread() }, t, true);
    setDraft(draft, undefined);
  }
  function onKeyDown(event: KeyboardEvent) {
    // In an input method, Enter picks a candidate.
    if (event.key !== "Enter" || event.shiftKey || event.nativeEvent.isComposing) return;
    event.preventDefault();
    if (canSend) act(send);
  }

  return (
    <div className="chat-composer">
      {refusal}
      <div className="input">
        <textarea
          ref={field}
          rows={1}
          aria-label={t.message}
          placeholder={t.messageHint}
          value={message}
          readOnly={isBusy}
          onChange={({ target }) => setDraft(draft, target.value)}
          onKeyDown={onKeyDown}
        />
        {running && isLive(running) ? (
          <IconButton
            icon={Square}
            label={t.stop}
            onClick={() => act(() => changeRun(running.id, "cancel"))}
          />
        ) : (
          <IconButton
            kind="primary"
            icon={ArrowUp}
            label={t.send}
            disabled={!canSend}
            onClick={() => act(send)}
          />
        )}
      </div>
      {isDirty && <small className="faint">{t.savesFirst}</small>}
    </div>
  );
}
