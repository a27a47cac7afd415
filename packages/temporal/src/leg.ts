/**
 * One leg of a run: at most one wave of calls, and all that follows up to the next.
 *
 * A call starts only if an earlier leg announced it, so that the announcement is in Temporal's
 * history by then. Any other announcement ends the leg, before its calls start.
 */

import {
  type AgentBoundary,
  type AgentCheckpoint,
  type AgentRunOptions,
  AgentSuspendedError,
  AgentValidationError,
  type ConfiguredAgent,
  failedNode,
  type PendingNodeCall,
  reconcileAgentCheckpoint,
  UncertainGraphCheckpointError,
} from "@codesoul-co/ditto";
import {
  type Answer,
  type Call,
  isToolCall,
  messageOf,
  type Progress,
  repeatableIn,
  type StateUpdate,
  suspendedIn,
  uncertainIn,
} from "./progress.js";
import type { Phase } from "./protocol.js";

export type Hooks = Pick<AgentRunOptions, "onBoundary" | "beforeNode">;

export interface LegOptions extends Hooks {
  readonly agent: Pick<ConfiguredAgent, "run">;
  readonly id: string;
  readonly version: string;
  readonly input: unknown;
  readonly user: string | undefined;
  readonly signal: AbortSignal;
  readonly from: Progress | undefined;
  /** Whether the calls of `from` are known not to have started. Only then does this leg make them. */
  readonly mayStart: boolean;
  readonly answer: Answer | undefined;
}

export type Ending =
  | { readonly phase: Exclude<Phase, "completed">; readonly progress: Progress }
  | { readonly phase: "completed"; readonly checkpoint: AgentCheckpoint; readonly result: unknown }
  /** `failed` is the run's fault, `refused` the answer's, and `declined` this worker's. */
  | { readonly phase: "failed" | "refused" | "declined"; readonly error: unknown };

/** Leaves `agent.run` from within a hook. Traces show it as the end of the leg's spans. */
const HANDOVER = Object.assign(new Error("The run goes on in a later activity"), {
  name: "Handover",
});

export class Leg {
  readonly #options: LegOptions;
  /** Calls that have passed `beforeNode` in an earlier leg. */
  readonly #cleared: Set<string>;
  /** By id, the calls that the next announcement will list. */
  readonly #pending: Map<string, Call>;
  /** The calls that this leg has started. */
  #started: readonly Call[] | undefined;
  #resume: AgentCheckpoint | undefined;
  #saved: AgentCheckpoint | undefined;
  #boundaries = 0;
  #ending: Ending | undefined;

  constructor(options: LegOptions) {
    const { from } = options;
    // A call that has been approved does not come to `beforeNode` again.
    const approved = from ? [...suspendedIn(from.checkpoint), ...from.calls] : [];
    this.#options = options;
    this.#cleared = new Set(from?.calls.map(({ id }) => id));
    this.#pending = new Map(approved.map((call) => [call.id, recorded(call)]));
  }

  get hasStartedCalls(): boolean {
    return this.#started !== undefined;
  }

  async run(): Promise<Ending> {
    const { agent, id, version, input, user, signal, from, mayStart, answer } = this.#options;
    // With this hook the core limits the state's size, so it is passed only when it is needed.
    const watchesBoundaries = this.#options.onBoundary || this.#isAtAnsweredPause;
    try {
      const begun = from && !mayStart ? from.calls.map(({ id }) => id) : [];
      const resume =
        from && reconcileAgentCheckpoint(from.checkpoint, answer?.resolutions ?? {}, { begun });
      this.#resume = resume;
      const result = await agent.run(input, {
        signal,
        ...(user !== undefined && { user }),
        stateCheckpoint: { id, version, save: this.#save, ...(resume && { resume }) },
        beforeNode: this.#beforeNode,
        ...(watchesBoundaries && { onBoundary: this.#onBoundary }),
        approvals: answer?.approvals ?? {},
      });
      return { phase: "completed", checkpoint: this.#last, result };
    } catch (error) {
      return this.#ending ?? this.#endingAfter(error);
    }
  }

  get #last(): AgentCheckpoint {
    return (this.#saved ?? this.#resume) as AgentCheckpoint;
  }

  get #isAtAnsweredPause(): boolean {
    const { from, answer } = this.#options;
    return answer !== undefined && from?.checkpoint.state.phase === "boundary" && !this.#saved;
  }

  readonly #beforeNode = (call: PendingNodeCall) => {
    this.#pending.set(call.id, recorded(call));
    return this.#cleared.has(call.id) ? undefined : this.#options.beforeNode?.(call);
  };

  readonly #save = (checkpoint: AgentCheckpoint): void => {
    this.#saved = checkpoint;
    if (checkpoint.state.phase === "boundary") {
      // The next Graph may use the same ids.
      this.#cleared.clear();
      this.#pending.clear();
      // Graphs that call nothing would otherwise keep one activity, and its heartbeat, for good.
      if (++this.#boundaries > 1) this.#end("saved", []);
    }
    const calls = uncertainIn(checkpoint).flatMap((id) => this.#pending.get(id) ?? []);
    if (calls.length === 0) return;
    const { mayStart, signal } = this.#options;
    const wasAnnounced = mayStart && calls.every(({ id }) => this.#cleared.has(id));
    if (!wasAnnounced || signal.aborted) this.#end("announced", calls);
    this.#started = calls;
    this.#cleared.clear();
    this.#pending.clear();
  };

  /** A pause is held before the transition is chosen, so that the answer can steer that. */
  readonly #onBoundary = async (boundary: AgentBoundary) => {
    const { from, answer, onBoundary } = this.#options;
    if (this.#isAtAnsweredPause) return { update: { ...from?.update, ...answer?.update } };
    const decision = await onBoundary?.(boundary);
    if (decision?.pause === true) this.#end("paused", [], decision.update);
    return decision;
  };

  #end(phase: "announced" | "saved" | "paused", calls: Call[], update?: StateUpdate): never {
    this.#ending = { phase, progress: { checkpoint: this.#last, calls, update } };
    throw HANDOVER;
  }

  #endingAfter(error: unknown): Ending {
    const { signal, from, answer } = this.#options;
    const at = (phase: "saved" | "suspended" | "uncertain", calls: readonly Call[] = []) => ({
      phase,
      progress: { checkpoint: this.#last, calls },
    });
    if (signal.aborted) {
      return this.#started ? at("saved", this.#started) : { phase: "declined", error };
    }
    // A handler may throw these too, from a run of its own.
    if (error instanceof AgentSuspendedError && error.checkpoint === this.#saved) {
      return at("suspended");
    }
    if (this.#saved) {
      const calls = this.#callsInDoubt(error);
      return calls ? at("uncertain", calls) : { phase: "failed", error };
    }
    if (error instanceof UncertainGraphCheckpointError) return at("uncertain", from?.calls);
    if (error instanceof AgentValidationError && error.diagnostic.code === "WORKER_BINDING") {
      return { phase: "declined", error };
    }
    if (answer) {
      const isDenial = (error as { code?: unknown } | undefined)?.code === "NODE_REFUSED";
      return { phase: isDenial ? "failed" : "refused", error };
    }
    // Reopening a Graph evaluates nothing new, so that can only fail for the state of this process.
    return { phase: from?.checkpoint.state.phase === "running" ? "declined" : "failed", error };
  }

  /**
   * The wave, if `error` is that of an agent node's tool which may have had its effect. A failed
   * run could not go on, and its conversation would be lost with it.
   */
  #callsInDoubt(error: unknown): Call[] | undefined {
    const id = failedNode(error)?.nodeId;
    const call = this.#started?.find((it) => it.id === id);
    if (!call || !isToolCall(call) || repeatableIn(this.#last).includes(call.id)) return undefined;
    if (!uncertainIn(this.#last).includes(call.id)) return undefined;
    return this.#started?.map((it) => (it === call ? { ...it, error: messageOf(error) } : it));
  }
}

function recorded({ id, node, input }: Call): Call {
  return isToolCall({ id, node }) ? { id, node, input } : { id, node };
}
