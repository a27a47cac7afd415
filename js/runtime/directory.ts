/** The Workers of one Runtime. This holds them; the core's router chooses among them. */

import {
  addon,
  core,
  enter,
  NO_WORKER,
  nativeFunction,
  Operation,
  type Tier,
} from "../bridge/index.js";
import type { NodeType } from "../contracts/index.js";
import { NoWorkerAvailableError } from "../errors.js";
import { readOnlyHandlers, replicas, type WorkerExecutor } from "../worker/define.js";
import type { WorkerAddress } from "./invocation.js";
import type { RuntimeServices } from "./services.js";
import type { InvokeTransport } from "./transport.js";
import { type RoutingOptions, type Turn, WaitingLine } from "./waiting.js";

export interface LocalReplica {
  readonly executor: WorkerExecutor;
  readonly services: RuntimeServices;
  readonly nodeTypes: ReadonlySet<string>;
}

export interface Registration {
  readonly address: WorkerAddress;
  readonly capabilities: readonly NodeType[];
  readonly concurrency: number;
  /** Exactly one of these two is present. */
  readonly local: LocalReplica | undefined;
  readonly transport: InvokeTransport | undefined;
}

export interface Member extends Registration {
  /** Its number in the router. */
  readonly slot: number;
  /** What `setAvailable` last said. */
  enabled: boolean;
  onIdle: (() => void) | undefined;
}

const readRouting = nativeFunction<
  (options: unknown) => { isLeastBusy?: boolean; maxWaiting?: number }
>(core.runtime.routing);

const abandoned = new FinalizationRegistry<number>((router) => addon.routerClose(router));

export const isAvailable = (member: Member): boolean =>
  member.enabled && member.transport?.available !== false;

export class Directory {
  /** Changes whenever a Worker comes or goes, so that what was checked against them can be kept. */
  version = 0;
  /** Present when calls may wait for a slot. */
  readonly waiting: WaitingLine | undefined;
  readonly #router: number;
  readonly #listed = new Map<string, Member>();
  readonly #remote = new Set<Member>();
  readonly #bySlot: (Member | undefined)[] = [];
  readonly #nodeNumbers = new Map<string, number>();

  constructor(options: RoutingOptions | undefined) {
    const { isLeastBusy = false, maxWaiting = 0 } =
      options === undefined ? {} : readRouting(options);
    this.#router = addon.routerOpen(isLeastBusy, maxWaiting);
    this.waiting = maxWaiting > 0 ? new WaitingLine(this.#router) : undefined;
    abandoned.register(this, this.#router, this);
  }

  get(workerId: string): Member | undefined {
    return this.#listed.get(workerId);
  }

  /** In order of registration. */
  members(): Member[] {
    return [...this.#listed.values()];
  }

  add(registration: Registration, tier: Tier): Member {
    const nodes = registration.capabilities.map((node) => {
      const number = this.#nodeNumbers.get(node) ?? this.#nodeNumbers.size;
      this.#nodeNumbers.set(node, number);
      return number;
    });
    const slot = addon.routerAdd(this.#router, tier, registration.concurrency, nodes);
    const member: Member = { ...registration, slot, enabled: true, onIdle: undefined };
    this.#bySlot[slot] = member;
    this.#listed.set(member.address.workerId, member);
    if (member.transport) this.#remote.add(member);
    this.version++;
    this.#advance();
    return member;
  }

  /** Stops routing to a Worker and frees its id. Tells whether it was still listed. */
  unlist(member: Member): boolean {
    if (this.get(member.address.workerId) !== member) return false;
    this.#listed.delete(member.address.workerId);
    this.#remote.delete(member);
    addon.routerUnlist(this.#router, member.slot);
    this.version++;
    this.#advance();
    return true;
  }

  /** Waits for an unlisted Worker's running calls, then forgets it. */
  async retire(member: Member): Promise<void> {
    if (this.active(member) > 0) {
      await new Promise<void>((resolve) => {
        member.onIdle = resolve;
      });
    }
    addon.routerRemove(this.#router, member.slot);
    this.#bySlot[member.slot] = undefined;
  }

  setEnabled(member: Member, enabled: boolean): void {
    member.enabled = enabled;
    addon.routerSetAvailable(this.#router, member.slot, enabled);
    this.#advance();
  }

  active(member: Member): number {
    return addon.routerActive(this.#router, member.slot);
  }

  /** Takes a slot on a Worker for `node`, if one is free. */
  take(node: string, workerId: string | undefined): Member | undefined {
    const number = this.#nodeNumbers.get(node);
    const pinned = workerId === undefined ? NO_WORKER : this.get(workerId)?.slot;
    if (number === undefined || pinned === undefined) return undefined;
    if (this.#remote.size > 0) this.#readTransports();
    return this.memberAt(enter(Operation.TakeSlot, this.#router, number, pinned));
  }

  /** Like `take` where calls may wait. Throws if this one cannot. */
  request(
    node: string,
    workerId: string | undefined,
    parent: number,
    signal: AbortSignal | undefined,
  ): Turn {
    const number = this.#nodeNumbers.get(node);
    const pinned = workerId === undefined ? NO_WORKER : this.get(workerId)?.slot;
    if (number === undefined || pinned === undefined) throw new NoWorkerAvailableError(node);
    // A transport may have come back since anybody looked, and those in line go first.
    this.#advance();
    return (this.waiting as WaitingLine).request(node, number, pinned, parent, signal);
  }

  takeUntried(node: string, tried: readonly Member[]): Member | undefined {
    this.#readTransports();
    // The number of a Worker that has gone may be another's by now.
    const slots = tried.filter((it) => this.#bySlot[it.slot] === it).map((it) => it.slot);
    const number = this.#nodeNumbers.get(node) as number;
    return this.memberAt(addon.routerTakeUntried(this.#router, number, slots));
  }

  admit(member: Member): boolean {
    return addon.routerAdmit(this.#router, member.slot);
  }

  release(member: Member): void {
    const isIdle = enter(Operation.ReleaseSlot, this.#router, member.slot) === 1;
    this.#advance();
    if (isIdle) member.onIdle?.();
  }

  /** Whether every Worker for `node` is one of ours that leaves its input alone, and unwrapped. */
  onlyReads(node: NodeType): boolean {
    return this.members().every(({ capabilities, local }) => {
      const handler = local && replicas.get(local.executor.execute)?.handlers.get(node);
      return handler ? readOnlyHandlers.has(handler) : !capabilities.includes(node);
    });
  }

  /** Every Worker must have been retired. */
  close(): void {
    abandoned.unregister(this);
    addon.routerClose(this.#router);
  }

  memberAt(slot: number): Member | undefined {
    return slot === NO_WORKER ? undefined : this.#bySlot[slot];
  }

  #advance(): void {
    if (!this.waiting) return;
    this.#readTransports();
    this.waiting.advance();
  }

  #readTransports(): void {
    for (const member of this.#remote) {
      addon.routerSetAvailable(this.#router, member.slot, isAvailable(member));
    }
  }
}
