// Messaging: the task's id is the mail's Message-ID, by which a resumed task finds what it sent.

import assert from "node:assert/strict";
import { Socket } from "node:net";
import { createTransport } from "nodemailer";
import { z } from "zod";
import { type Example, operation } from "../../_shared/tools/operations/operation.ts";
import { select } from "../../_shared/tools/operations/targets/business.ts";
import { MAILBOX } from "../../_shared/tools/operations/targets/inbox.ts";
import { main } from "./cli.ts";

const RECEIVED = "SELECT recipient AS 'to', subject, body FROM mail WHERE messageId = ?";

const sendMail = operation({
  name: "send_mail",
  description: "Sends a mail in plain text.",
  effects: ["network", "write"],
  parameters: z.strictObject({ to: z.email(), subject: z.string(), body: z.string().trim() }),
  async act({ to, subject, body }, { directory, request, targets, sandbox, signal }) {
    const messageId = `<${request.id}@${request.tenant}.example.test>`;
    if (select(directory, RECEIVED, messageId).length === 0) {
      sandbox.assert("network", targets.smtp);
      // Nodemailer takes no signal, but the socket that it is lent does.
      const transport = createTransport({ url: targets.smtp, socket: new Socket({ signal }) });
      await transport.sendMail({ messageId, from: "agent@example.test", to, subject, text: body });
    }
    return { messageId };
  },
  async verify({ messageId }, mail, { directory }) {
    const received = select(directory, RECEIVED, messageId);
    assert.deepEqual(received, [mail], "The inbox does not hold this mail");
    return { received };
  },
});

const notice = { subject: "Order A-1001 is paid", body: "Northwind has paid. Please ship today." };

export const example: Example = {
  mode: "message",
  instruction: "Mail the notice, word for word, to the operations team.",
  facts: { operationsTeam: MAILBOX, notice },
  operations: [sendMail],
  approval: { tool: "send_mail", arguments: { to: MAILBOX, ...notice } },
};

if (import.meta.main) await main(example);
