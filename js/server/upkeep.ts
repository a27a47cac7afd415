/**
 * What the server does unasked: it takes up the runs that were cut off, hears of cancellations that
 * reached another instance, and prunes. Every instance does, since the store gives a run to one.
 */

import type { Run, RunStore, RunSummary } from "../backends/runs/types.js";
import type { Agents } from "./agents.js";
import { HttpError, refusalOf } from "./errors.js";
import type { HeldRuns } from "./held.js";
import { serverMetadataOf } from "./views.js";

const SWEEP_MS = 1000;
const PRUNE_MS = 3_600_000;
const RUNS_AT_ONCE = 500;
/** A call that was cut off this often may be what kills the process, and with it all other runs. */
const MAX_CUT_OFFS = 5;
const EVENTS_TO_LOOK_BACK = 256;

export interface UpkeepSetting {
  readonly store: RunStore;
  readonly held: HeldRuns;
  readonly agents: Agents;
  readonly retentionMs: number | undefined;
  carryOn(run: Run): Promise<void>;
  report(error: unknown, runId?: string): void;
}

export class Upkeep {
  /** The interrupted runs that are left alone until they change, each with its `updatedAt`. */
  #left = new Map<string, number>();
  readonly #chores: Chore[];

  constructor(private readonly setting: UpkeepSetting) {
    const { retentionMs, report } = setting;
    this.#chores = [
      new Chore(() => this.#recover(), SWEEP_MS, report),
      new Chore(() => this.#abortCancelled(), SWEEP_MS, report),
    ];
    if (retentionMs === undefined) return;
    const interval = Math.max(SWEEP_MS, Math.min(PRUNE_MS, retentionMs / 10));
    this.#chores.push(new Chore(() => this.#prune(Date.now() - retentionMs), interval, report));
  }

  async stop(): Promise<void> {
    await Promise.all(this.#chores.map((chore) => chore.stop()));
  }

  hasStopped(run: Run): boolean {
    return run.status !== "running" && !(this.#mayRecover(run) && run.uncertain.length === 0);
  }

  #mayRecover(run: RunSummary): boolean {
    const isOurs = serverMetadataOf(run) !== undefined && this.setting.agents.has(run.agentId);
    return run.status === "interrupted" && isOurs && this.#left.get(run.id) !== run.updatedAt;
  }

  async #recover(): Promise<void> {
    const { store, held, report } = this.setting;
    if (held.isDraining) return;
    const runs = await store.list({ status: "interrupted" });
    const ids = new Set(runs.map(({ id }) => id));
    this.#left = new Map([...this.#left].filter(([id]) => ids.has(id)));
    for (const summary of runs.reverse()) {
      const { id, updatedAt } = summary;
      if (held.isDraining || held.has(id) || !this.#mayRecover(summary)) continue;
      try {
        if (!(await this.#takeUp(id))) this.#left.set(id, updatedAt);
      } catch (error) {
        // There is no room for it now, or another instance was quicker.
        if (error instanceof HttpError || refusalOf(error)) continue;
        // If the store is what failed, this does too, and the next sweep tries again.
        await store.list({ limit: 1 });
        this.#left.set(id, updatedAt);
        report(error, id);
      }
    }
  }

  /** Gives `false` if the run needs a decision. */
  async #takeUp(id: string): Promise<boolean> {
    const run = await this.setting.store.get(id);
    if (run.status !== "interrupted") return true;
    if (run.uncertain.length > 0) return false;
    await this.#refuseRepeatedCutOffs(id);
    await this.setting.carryOn(run);
    return true;
  }

  async #refuseRepeatedCutOffs(id: string): Promise<void> {
    const { store } = this.setting;
    const { count } = await store.readEvents(id, { limit: 0 });
    const { events } = await store.readEvents(id, {
      from: Math.max(0, count - EVENTS_TO_LOOK_BACK),
    });
    const starts = new Map<string, number>();
    for (const event of events) {
      if (event.type === "node.started")
        starts.set(event.nodeId, (starts.get(event.nodeId) ?? 0) + 1);
      else if ("nodeId" in event) starts.delete(event.nodeId);
    }
    const [call] = [...starts].find(([, times]) => times >= MAX_CUT_OFFS) ?? [];
    if (call === undefined) return;
    throw new Error(
      `${call} was cut off ${MAX_CUT_OFFS} times, so the run is resumed only on request`,
    );
  }

  /** The store lets a cancelled run start no call. This also ends the ones that it is waiting for. */
  async #abortCancelled(): Promise<void> {
    const { store, held } = this.setting;
    if (held.size === 0) return;
    for (const { id } of await store.list({ cancelRequested: true }))
      held.get(id)?.controller.abort();
  }

  async #prune(before: number): Promise<void> {
    const { store, held } = this.setting;
    for (const status of ["completed", "cancelled", "failed"] as const) {
      let page = await store.list({ status, limit: RUNS_AT_ONCE });
      while (page.length > 0 && !held.isDraining) {
        const ids = [];
        for (const run of page) if (await this.#isDue(run, before)) ids.push(run.id);
        // A page follows a run that must still be there. Another instance may have pruned it.
        const after = page[RUNS_AT_ONCE - 1]?.id;
        page = after
          ? await store.list({ status, limit: RUNS_AT_ONCE, after }).catch(ifGone([]))
          : [];
        if (ids.length > 0) await store.prune({ ids, status, before });
      }
    }
  }

  async #isDue(run: RunSummary, before: number): Promise<boolean> {
    const { store, agents } = this.setting;
    if (run.updatedAt >= before || !serverMetadataOf(run) || !agents.has(run.agentId)) return false;
    if (run.status !== "failed") return true;
    // An uncertain call may be the only record of a payment, and nobody has looked into it.
    const found = await store.get(run.id).catch(ifGone(undefined));
    return found?.uncertain.length === 0;
  }
}

function ifGone<T>(value: T): (error: unknown) => T {
  return (error) => {
    if (refusalOf(error) === "RUN_NOT_FOUND") return value;
    throw error;
  };
}

/** Work that is repeated with pauses, and keeps no process alive. An outage is reported once. */
class Chore {
  #timer: NodeJS.Timeout;
  #round: Promise<void> | undefined;
  #isStopped = false;

  constructor(work: () => Promise<void>, pauseMs: number, report: (error: unknown) => void) {
    let isFailing = false;
    const round = async () => {
      try {
        await work();
        isFailing = false;
      } catch (error) {
        if (!isFailing) report(error);
        isFailing = true;
      }
      if (!this.#isStopped) this.#timer = after(pauseMs);
    };
    const after = (milliseconds: number) =>
      setTimeout(() => {
        this.#round = round();
      }, milliseconds).unref();
    this.#timer = after(0);
  }

  async stop(): Promise<void> {
    this.#isStopped = true;
    clearTimeout(this.#timer);
    await this.#round;
  }
}
