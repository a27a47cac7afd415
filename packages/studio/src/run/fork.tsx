/** Copies a run as it was at a boundary, with another state, and runs the copy. */

import { GitFork } from "lucide-react";
import { useLayoutEffect, useRef, useState } from "react";
import type { Run } from "../../../../js/backends/runs/types.js";
import { Button } from "../../../../js/ui/controls.js";
import { isRecord } from "../../../../js/ui/run/format.js";
import type { Trace } from "../../../../js/ui/run/trace.js";
import { api } from "../shell/api.js";
import { JsonEditor } from "../shell/json-editor.js";
import { changeRun, newId, openRun, parsed, savedAgent, useAction } from "./actions.js";
import { setDraft, useDraft } from "./drafts.js";
import { runPath } from "./follower.js";
import { useMessages } from "./messages.js";

interface Props {
  readonly trace: Trace;
  /** The boundary to offer first. */
  readonly iteration: number | undefined;
  /** Whether the definition that is being edited is another. */
  readonly isOutdated: boolean;
  onClose(): void;
}

export function ForkDialog({ trace: { run, boundaries }, isOutdated, onClose, ...props }: Props) {
  const t = useMessages();
  const { act, isBusy, refusal } = useAction();
  const dialog = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => dialog.current?.showModal(), []);
  const [iteration, setIteration] = useState(props.iteration || boundaries.length);
  const [usesEdited, setUsesEdited] = useState(false);
  const boundary = boundaries[iteration - 1];
  const state = { ...boundary?.state, ...boundary?.update };
  const draft = `fork ${iteration} ${run.id}`;
  const text = useDraft(draft) ?? JSON.stringify(state, null, 2);
  /** If the copy is made but refuses to go on, the next try need not make another. */
  const made = useRef<{ request: string; id: string }>(undefined);

  async function fork() {
    const update = await parsed(text, t);
    if (!isRecord(update)) throw new Error(t.stateNotObject);
    const [lost] = Object.keys(state).filter((key) => !Object.hasOwn(update, key));
    if (lost !== undefined) throw new Error(t.keyRemoved(lost));
    if (usesEdited) await savedAgent(t);
    const request = JSON.stringify([iteration, update]);
    if (made.current?.request !== request) {
      const { id } = await api<Run>(runPath(run.id, "/fork"), {
        body: { id: newId(), iteration, update },
      });
      made.current = { request, id };
    }
    await changeRun(made.current.id, "resume", { allowChangedDefinition: usesEdited });
    await openRun(made.current.id);
    setDraft(draft, undefined);
    onClose();
  }

  return (
    <dialog ref={dialog} className="review run-fork" aria-label={t.forkTitle} onClose={onClose}>
      <header>
        <h1>{t.forkTitle}</h1>
        <p className="faint">{t.forkHelp}</p>
      </header>
      <div className="run-form">
        <select
          className="input"
          aria-label={t.boundary}
          value={iteration}
          onChange={({ target }) => setIteration(Number(target.value))}
        >
          {boundaries.map(({ iteration, step }) => (
            <option key={iteration} value={iteration}>
              {t.afterIteration(iteration, step)}
            </option>
          ))}
        </select>
        <h3>{t.state}</h3>
        <JsonEditor
          key={draft}
          label={t.state}
          value={text}
          onChange={(it) => setDraft(draft, it)}
        />
        {isOutdated && (
          <label>
            <input
              type="checkbox"
              checked={usesEdited}
              onChange={({ target }) => setUsesEdited(target.checked)}
            />
            {t.useEdited}
          </label>
        )}
        {refusal}
      </div>
      <footer>
        <Button onClick={onClose}>{t.back}</Button>
        <Button kind="primary" icon={GitFork} disabled={isBusy} onClick={() => act(fork)}>
          {t.forkAndRun}
        </Button>
      </footer>
    </dialog>
  );
}
