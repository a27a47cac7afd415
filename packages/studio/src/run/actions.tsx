/** Requests that change runs, and how their progress and refusal are shown. */

import { X } from "lucide-react";
import { useState } from "react";
import type { ReplayDifference } from "../../../../js/backends/runs/types.js";
import type { Check } from "../../../../js/cli/studio/protocol.js";
import { IconButton, Notice } from "../../../../js/ui/controls.js";
import { fieldsOf } from "../../../../js/ui/run/format.js";
import { save, useDocument } from "../edit/document.js";
import { navigate } from "../shell/address.js";
import { ApiError, api } from "../shell/api.js";
import { Difference } from "./difference.js";
import { setDraft } from "./drafts.js";
import { followerOf, runPath } from "./follower.js";
import { type Messages, useMessages } from "./messages.js";
import { noteChange } from "./polling.js";

export function newId(): string {
  const bytes = crypto.getRandomValues(new Uint8Array(5));
  return [...bytes].map((byte) => byte.toString(16).padStart(2, "0")).join("");
}

/** A start that got no answer. Sent again under its id, it cannot begin a second run. */
let unanswered: { readonly request: string; readonly id: string } | undefined;

/** Runs what is being edited, which is saved for that. */
export async function startRun(input: unknown, t: Messages, isChat = false): Promise<void> {
  const agent = await savedAgent(t);
  const request = JSON.stringify([agent, input]);
  if (unanswered?.request !== request) unanswered = { request, id: newId() };
  const { id } = unanswered;
  await api("/runs", { body: { id, agent, input } });
  unanswered = undefined;
  // Someone who is chatting stays there if the turn fails, and sees the cause in it.
  if (isChat) setDraft(`tab ${id}`, "chat");
  await openRun(id);
}

/** An older version of the file must not run in the place of one that has problems. */
export async function savedAgent(t: Messages): Promise<string> {
  const [field] = useDocument.getState().unfinished;
  if (field) throw new Error(t.unfinished(field.label));
  if (!(await save())) throw new Error(useDocument.getState().saveError ?? t.notSaved);
  const { agentId, unserved } = useDocument.getState().disk ?? {};
  if (unserved !== undefined) throw new Error(t.unserved(unserved));
  if (agentId === undefined) throw new Error(t.noAgent);
  return agentId;
}

export async function openRun(id: string): Promise<void> {
  await followerOf(id).catchUp();
  noteChange();
  navigate("run", "id", id);
}

export async function changeRun(id: string, how: "cancel" | "resume" | "decisions", body = {}) {
  try {
    await api(runPath(id, `/${how}`), { body });
  } finally {
    // A refusal mostly means that the run has moved on.
    await followerOf(id).catchUp();
  }
}

/** `act` does one task at a time. `refusal` tells why the last one failed. */
export function useAction() {
  const t = useMessages();
  const [{ isBusy, error }, setState] = useState<{ isBusy: boolean; error?: Error }>({
    isBusy: false,
  });
  async function act(task: () => Promise<unknown>): Promise<void> {
    if (isBusy) return;
    setState({ isBusy: true });
    try {
      await task();
      setState({ isBusy: false });
    } catch (error) {
      setState({ isBusy: false, error: error as Error });
    }
  }
  const { status, body } = error instanceof ApiError ? error : { status: undefined, body: {} };
  const difference = fieldsOf(fieldsOf(body).error).difference as ReplayDifference | undefined;
  const close = <IconButton icon={X} label={t.dismiss} onClick={() => setState({ isBusy })} />;
  const refusal = error && (
    <Notice tone="bad" actions={close}>
      {status === 0 ? t.noAnswer : difference ? t.definitionChanged : error.message}
      {difference && <Difference difference={difference} />}
    </Notice>
  );
  return { act, isBusy, refusal };
}

/** The value of a field for JSON. The server refuses what reading would change, such as a long id's digits. */
export async function parsed(text: string, t: Messages): Promise<unknown> {
  const [problem] = (await api<Check>("/studio/json", { body: { text } })).problems;
  if (!problem) return JSON.parse(text);
  const reason = problem.hint ? `${problem.message} (${problem.hint})` : problem.message;
  throw new Error(t.unreadable(problem.line ?? 1, reason));
}
