// An SMTP server with one mailbox, which it keeps in `business.sqlite`. It relays nothing.

import type { Server } from "node:net";
import type { Readable } from "node:stream";
import { buffer } from "node:stream/consumers";
import PostalMime from "postal-mime";
import { SMTPServer } from "smtp-server";
import { transaction } from "./business.ts";

export const MAILBOX = "operations@example.test";

export function createInbox(directory: string): Server {
  const inbox = new SMTPServer({
    disabledCommands: ["AUTH", "STARTTLS"],
    disableReverseLookup: true,
    onRcptTo: ({ address }, _session, done) =>
      done(address === MAILBOX ? null : new Error("No such mailbox")),
    onData: (stream, _session, done) => keep(directory, stream).then(() => done(), done),
  });
  // A client that vanishes is no reason to stop. A failure to listen reaches the caller anyway.
  return inbox.on("error", () => {}).server;
}

/** A Message-ID that is known is counted, and not stored again. */
async function keep(directory: string, stream: Readable): Promise<void> {
  const { messageId, subject = "", text = "" } = await PostalMime.parse(await buffer(stream));
  if (!messageId) throw new Error("A Message-ID is required");
  transaction(directory, (database) =>
    database
      .prepare(
        "INSERT INTO mail VALUES (?, ?, ?, ?, 1) ON CONFLICT DO UPDATE SET deliveries = deliveries + 1",
      )
      .run(messageId, MAILBOX, subject, text.trimEnd()),
  );
}
