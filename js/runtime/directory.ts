/** The Workers of one Runtime. This holds them; the core's router chooses among them. */

import { addon } from "../bridge/index.js";
import type { NodeType } from "../contracts/index.js";
import { readOnlyHandlers, replicas, type WorkerExecutor } from "../worker/define.js";
import type { WorkerAddress } from "./invocation.js";
import type { RuntimeServices } from "./services.js";
import type { InvokeTransport } from "./transport.js";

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

export const enum Tier {
  InProcess,
  SameHost,
  Remote,
}

const NONE = -1;

const abandoned = new FinalizationRegistry<number>((router) => addon.routerClose(router));

export const isAvailable = (member: Member): boolean =>
  member.enabled && member.transport?.available !== false;

export class Directory {
  /** Changes whenever a Worker comes or goes, so that what was checked against them can be kept. */
  version = 0;
  readonly #router = addon.routerOpen();
  readonly #listed = new Map<string, Member>();
  readonly #remote = new Set<Member>();
  readonly #bySlot: (Member | undefined)[] = [];
  readonly #nodeNumbers = new Map<string, number>();

  constructor() {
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
    return member;
  }

  /** Stops routing to a Worker and frees its id. Tells whether it was still listed. */
  unlist(member: Member): boolean {
    if (this.get(member.address.workerId) !== member) return false;
    this.#listed.delete(member.address.workerId);
    this.#remote.delete(member);
    addon.routerUnlist(this.#router, member.slot);
    this.version++;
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
  }

  active(member: Member): number {
    return addon.routerActive(this.#router, member.slot);
  }

  /** Takes a slot on a Worker for `node`, if one is free. */
  take(node: string, workerId: string | undefined): Member | undefined {
    const number = this.#nodeNumbers.get(node);
    const pinned = workerId === undefined ? NONE : this.get(workerId)?.slot;
    if (number === undefined || pinned === undefined) return undefined;
    if (this.#remote.size > 0) this.#readTransports();
    return this.#memberAt(addon.routerTake(this.#router, number, pinned));
  }

  takeUntried(node: string, tried: readonly Member[]): Member | undefined {
    this.#readTransports();
    // The number of a Worker that has gone may be another's by now.
    const slots = tried.filter((it) => this.#bySlot[it.slot] === it).map((it) => it.slot);
    const number = this.#nodeNumbers.get(node) as number;
    return this.#memberAt(addon.routerTakeUntried(this.#router, number, slots));
  }

  admit(member: Member): boolean {
    return addon.routerAdmit(this.#router, member.slot);
  }

  release(member: Member): void {
    if (addon.routerRelease(this.#router, member.slot)) member.onIdle?.();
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

  #memberAt(slot: number): Member | undefined {
    return slot === NONE ? undefined : this.#bySlot[slot];
  }

  #readTransports(): void {
    for (const member of this.#remote) {
      addon.routerSetAvailable(this.#router, member.slot, isAvailable(member));
    }
  }
}
