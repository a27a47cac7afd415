/** Takes a chat back to before one of its messages, which a page edits or regenerates. */

import { HttpError } from "../../errors.js";
import { messageIdOf } from "./history.js";
import type { ChatRuns } from "./runs.js";
import type { Trace } from "./trace.js";

const refusal = (code: string, reason: string) =>
  new HttpError(409, code, `The message cannot be edited or regenerated: ${reason}`);

/**
 * Removes the turns from that message on, whose runs stay in the store. It refuses if a tool has had
 * an effect since, because the model would forget that and have it done again.
 */
export async function rewind(chat: ChatRuns, key: string): Promise<void> {
  const saved = await savedSince(chat, key);
  const turns = await chat.threads.turns(chat.thread);
  const at = turns.findIndex(({ id }) => saved.has(id));
  const [first, ...later] = at === -1 ? [] : turns.slice(at);
  if (!later.every(({ id }) => saved.has(id))) throw untraced();
  if (first) await chat.threads.rewind(chat.thread, first.id);
}

/** The ids of the records that the message's run and all later ones have written. */
async function savedSince(chat: ChatRuns, key: string): Promise<Set<string>> {
  const saved = new Set<string>();
  for await (const { id } of chat.newestFirst()) {
    const trace = await chat.traceOf(id);
    await refuseEffects(chat, id, trace);
    for (const record of trace.saved) saved.add(record);
    if (chat.keyOf(id) === key || [...trace.saved].map(messageIdOf).includes(key)) return saved;
  }
  throw untraced();
}

async function refuseEffects(chat: ChatRuns, runId: string, { effects }: Trace): Promise<void> {
  if (effects.length === 0) return;
  // Of a tool that it calls itself, the definition says so.
  const { graphs } = (await chat.get(runId)).definition;
  const nodes = Object.values(graphs).flatMap(({ nodes }) => nodes);
  const harmless = nodes.filter((node) => "idempotent" in node && node.idempotent);
  const effect = effects.find(({ nodeId }) => !harmless.some(({ id }) => id === leafOf(nodeId)));
  if (!effect) return;
  const reason = `the tool ${effect.name} has been called since, and is not idempotent`;
  throw refusal("TURN_HAS_EFFECTS", `${reason}. Send a new message instead`);
}

const leafOf = (nodeId: string) => nodeId.replace(/\[\d+\]$/, "");

const untraced = () =>
  refusal("TURN_NOT_FOUND", "its turn or a later one has no run in this chat any more");
