/** The calls that wait for the user, each with exactly what it would be, or was, made with. */

import { Check, RotateCw } from "lucide-react";
import type { MouseEvent } from "react";
import { exactly, toolCallOf } from "../../../../js/cli/run/tool-call.js";
import type { PendingNodeCall } from "../../../../js/runtime/checkpoint.js";
import { Button } from "../../../../js/ui/controls.js";
import { fieldsOf } from "../../../../js/ui/run/format.js";
import type { Trace } from "../../../../js/ui/run/trace.js";
import { StatusSign } from "../../../../js/ui/status.js";
import { JsonEditor } from "../shell/json-editor.js";
import { changeRun, parsed, useAction } from "./actions.js";
import { setDraft, useDraft } from "./drafts.js";
import { isLive, isOver } from "./follower.js";
import { useMessages } from "./messages.js";

const SHOWN_AT_ONCE = 10;

export function Decisions({ run }: { run: Trace["run"] }) {
  const t = useMessages();
  const { act, isBusy, refusal } = useAction();
  const waiting = isLive(run) || isOver(run) ? [] : [...run.uncertain, ...run.suspended];
  if (waiting.length === 0) return refusal;
  return (
    <section className="decisions" aria-label={t.decisions}>
      {refusal}
      {waiting.slice(0, SHOWN_AT_ONCE).map((call) => (
        <Decision key={`${call.id} ${run.id}`} run={run} call={call} act={act} isBusy={isBusy} />
      ))}
      {waiting.length > SHOWN_AT_ONCE && (
        <p className="faint">{t.moreWaiting(waiting.length - SHOWN_AT_ONCE)}</p>
      )}
    </section>
  );
}

interface Props extends Pick<ReturnType<typeof useAction>, "act" | "isBusy"> {
  readonly run: Trace["run"];
  readonly call: PendingNodeCall;
}

function Decision({ run, call, act, isBusy }: Props) {
  const t = useMessages();
  const isUncertain = run.uncertain.includes(call);
  const tool = toolCallOf(call);
  const name = tool?.name ?? call.node;
  const draft = `output ${call.id} ${run.id}`;
  const output = useDraft(draft);
  const answer = (answerOf: () => unknown) => (event: MouseEvent) =>
    // The second half of a double click may land on the next call, which has taken this place.
    event.detail < 2 &&
    act(async () => {
      const answers = { [call.id]: await answerOf() };
      await changeRun(run.id, "decisions", {
        [isUncertain ? "resolutions" : "approvals"]: answers,
      });
      setDraft(draft, undefined);
    });
  const giveOutput = (
    <Button
      kind="quiet"
      onClick={() => setDraft(draft, JSON.stringify(sampleOutput(call), null, 2))}
    >
      {isUncertain ? t.tookEffect : t.giveOutput}
    </Button>
  );
  return (
    <fieldset className="decision" aria-label={call.id} disabled={isBusy}>
      <header>
        <StatusSign status={isUncertain ? "uncertain" : "waiting"} />
        <h3>{(isUncertain ? t.mayHaveRun : t.wantsApproval)(name)}</h3>
        <code className="faint">{call.id}</code>
      </header>
      <pre>{exactly(tool ? tool.arguments : call.input)}</pre>
      {output !== undefined && (
        <JsonEditor label={t.output} value={output} onChange={(text) => setDraft(draft, text)} />
      )}
      <footer>
        {output !== undefined ? (
          <>
            <Button kind="quiet" onClick={() => setDraft(draft, undefined)}>
              {t.back}
            </Button>
            <Button
              kind="primary"
              onClick={answer(async () => ({ output: await parsed(output, t) }))}
            >
              {t.useOutput}
            </Button>
          </>
        ) : isUncertain ? (
          <>
            {giveOutput}
            <Button icon={RotateCw} onClick={answer(() => ({ retry: true }))}>
              {t.retry}
            </Button>
          </>
        ) : (
          <>
            {giveOutput}
            {tool && (
              <Button kind="danger" onClick={answer(() => false)}>
                {t.deny}
              </Button>
            )}
            <Button kind="primary" icon={Check} onClick={answer(() => true)}>
              {t.approve}
            </Button>
          </>
        )}
      </footer>
    </fieldset>
  );
}

/** The shape of what a call of this kind gives, to fill in. */
function sampleOutput(call: PendingNodeCall): unknown {
  const tool = toolCallOf(call);
  if (!tool) return null;
  const result = { callId: tool.id, source: tool.name, status: "success", content: "" };
  return fieldsOf(call.input).server === undefined ? result : { operation: "invoke", result };
}
