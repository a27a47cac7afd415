/** What the binary exports. `src/binding` documents each function. */

import { loadBinary } from "./binary.js";

export interface Addon {
  connect(gate: () => void, tape: ArrayBuffer, registers: ArrayBuffer): void;
  entry(): () => void;
  attach(tape: ArrayBuffer): void;
  findExport(name: string): number;
  liveCount(): number;
  enterSpan(span: number): void;

  wakeOpen(listener: (ticket: number) => void): void;
  wakeHold(hold: boolean): void;

  routerOpen(isLeastBusy: boolean, maxWaiting: number): number;
  routerClose(router: number): void;
  routerAdd(router: number, tier: number, limit: number, nodes: number[]): number;
  routerUnlist(router: number, worker: number): void;
  routerRemove(router: number, worker: number): void;
  routerSetAvailable(router: number, worker: number, available: boolean): void;
  routerActive(router: number, worker: number): number;
  routerTakeUntried(router: number, node: number, tried: number[]): number;
  routerAdmit(router: number, worker: number): boolean;

  queueRequest(router: number, node: number, pinned: number, parent: number): [number, number];
  queueAdvance(router: number): [ticket: number, worker: number] | null;
  queueLeave(router: number, ticket: number): void;

  scheduleOpen(topology: Uint32Array, concurrency: number): number;
  scheduleClose(schedule: number): void;
}

export const addon = loadBinary() as Addon;
