/** What the HTTP and IPC servers have in common. */

import type { InvocationEnvelope } from "../transport.js";

export interface WorkerServerOptions {
  /**
   * Told why a received call failed, which its caller never learns. It is not awaited, and what it
   * throws is ignored.
   */
  readonly onError?: (error: unknown, envelope: InvocationEnvelope) => unknown;
}
