import type { Threads } from "./threads.js";

const [none, zero] = [async () => [], async () => 0];

/** For a host that has no Memory to look in. */
export const NO_THREADS: Threads = {
  list: none,
  read: none,
  turns: none,
  rewind: zero,
  delete: zero,
};
