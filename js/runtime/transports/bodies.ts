/** What `src/transport` has JavaScript do with HTTP bodies, so that it never converts one. */

import type { IncomingMessage } from "node:http";
import { collect } from "../../body.js";
import { stringify } from "../../size.js";

export const bodies = {
  parse: JSON.parse,
  stringify,
  byteLength: Buffer.byteLength,
  collect,

  /** `collect` for a request. An unfinished one stays open, so that it can be answered. */
  async receive(request: IncomingMessage, maxBytes: number): Promise<string | undefined> {
    const chunks = request.iterator({ destroyOnReturn: false });
    try {
      return await collect(async () => (await chunks.next()).value, maxBytes);
    } finally {
      await chunks.return?.();
    }
  },
};
