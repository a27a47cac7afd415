/** A run between two activities, and the answers that it may wait for. */

import type { AgentBoundaryDecision, AgentCheckpoint, NodeApproval } from "@codesoul-co/ditto";
import type { WaitingPhase } from "./protocol.js";

/** Stored in histories and artifacts, so its fields must stay. */
export interface Progress {
  readonly checkpoint: AgentCheckpoint;
  /** The uncertain leaves that call a Worker. A wave also lists those that it will skip. */
  readonly calls: readonly Call[];
  /** What `onBoundary` gave together with a pause. It is applied with the answer. */
  readonly update?: StateUpdate | undefined;
}

export interface Call {
  readonly id: string;
  readonly node: string;
  /** Only for what an agent node asks of a tool, since the definition does not show that. */
  readonly input?: unknown;
  /** Why it gave no result, if its worker lived to tell. */
  readonly error?: string;
}

export type StateUpdate = NonNullable<AgentBoundaryDecision["update"]>;
export type Resolution = { readonly output: unknown } | { readonly retry: true };

/** What a waiting run is told. Each field fits one phase. */
export interface Answer {
  /** For `paused`: new values for keys of the state. Leave it out to go on as it is. */
  readonly update?: StateUpdate;
  /** For `suspended`: by id, an answer to every call that was held back. */
  readonly approvals?: Readonly<Record<string, NodeApproval>>;
  /** For `uncertain`: by id, what became of some or all of the calls. */
  readonly resolutions?: Readonly<Record<string, Resolution>>;
}

const ANSWER_FIELDS = { paused: "update", suspended: "approvals", uncertain: "resolutions" };

const MESSAGE_LIMIT = 8192;

export const messageOf = (error: unknown) =>
  String(Object(error).message ?? error).slice(0, MESSAGE_LIMIT);

const isObject = (value: unknown): value is object =>
  typeof value === "object" && value !== null && !Array.isArray(value);

export const uncertainIn = (checkpoint: AgentCheckpoint) =>
  checkpoint.state.graphCheckpoint?.state.uncertain ?? [];

export const repeatableIn = (checkpoint: AgentCheckpoint) =>
  checkpoint.state.graphCheckpoint?.state.repeatable ?? [];

/** Whether an agent node calls a tool. Only the ids of that node's calls have a colon. */
export const isToolCall = ({ id, node }: Call) =>
  id.includes(":") && node.startsWith("INTERACTION.ACT.");

export const suspendedIn = (checkpoint: AgentCheckpoint) =>
  checkpoint.state.graphCheckpoint?.state.suspended ?? [];

/** Refuses what a resume would pass over in silence. The resume itself checks the rest. */
export function checkAnswer(answer: Answer, phase: WaitingPhase, { checkpoint }: Progress): void {
  const field = ANSWER_FIELDS[phase];
  const fits = ([key, value]: [string, unknown]) => key === field && isObject(value);
  if (!isObject(answer) || !Object.entries(answer).every(fits)) {
    throw new TypeError(`The run is ${phase}, so the answer must be { ${field}: { … } }`);
  }
  if (phase !== "suspended") return;
  const held = suspendedIn(checkpoint).map(({ id }) => id);
  const answered = new Set(Object.keys(answer.approvals ?? {}));
  if (answered.size !== held.length || !held.every((id) => answered.has(id))) {
    throw new TypeError(`The approvals must answer exactly these calls: ${held.join(", ")}`);
  }
}
