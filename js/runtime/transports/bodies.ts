/** What `src/transport` has JavaScript do with HTTP bodies, so that it never converts one. */

import type { IncomingMessage } from "node:http";
import { stringify } from "../../size.js";

export const bodies = {
  parse: JSON.parse,
  stringify,
  byteLength: Buffer.byteLength,

  /** The text of all that `read` gives; nothing as soon as that passes `maxBytes`. */
  async collect(
    read: () => Promise<Buffer | undefined>,
    maxBytes: number,
  ): Promise<string | undefined> {
    const chunks: Buffer[] = [];
    let length = 0;
    for (let chunk = await read(); chunk; chunk = await read()) {
      length += chunk.length;
      if (length > maxBytes) return undefined;
      chunks.push(chunk);
    }
    return Buffer.concat(chunks).toString();
  },

  /** `collect` for a request. An unfinished one stays open, so that it can be answered. */
  async receive(request: IncomingMessage, maxBytes: number): Promise<string | undefined> {
    const chunks = request.iterator({ destroyOnReturn: false });
    try {
      return await bodies.collect(async () => (await chunks.next()).value, maxBytes);
    } finally {
      await chunks.return?.();
    }
  },
};
