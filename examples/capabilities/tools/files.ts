// File I/O: whatever paths were approved, the Sandbox keeps them inside the task's workspace.

import assert from "node:assert/strict";
import { z } from "zod";
import { sha256 } from "../../_shared/files.ts";
import { type Example, operation } from "../../_shared/tools/operations/operation.ts";
import { main } from "./cli.ts";

const appendText = operation({
  name: "append_text",
  description: "Saves a copy of the source file as the target, with a line of text added.",
  effects: ["read", "write"],
  parameters: z.strictObject({ source: z.string(), target: z.string(), text: z.string() }),
  // The source is never changed, so doing this twice adds the line once.
  async act({ source, target, text }, { sandbox, signal }) {
    const draft = await sandbox.readText(source, signal);
    const content = `${draft.trimEnd()}\n${text}\n`;
    await sandbox.writeText(target, content, signal);
    return content;
  },
  async verify(content, { target }, { sandbox, signal }) {
    assert.equal(await sandbox.readText(target, signal), content, `${target} holds other text`);
    return { file: `workspace/${target}`, sha256: sha256(content) };
  },
});

const text = "Approved for release on 12 March.";

export const example: Example = {
  mode: "files",
  instruction: "Add the approval, word for word, to the draft, and save that as final.txt.",
  facts: { draft: "draft.txt", approval: text },
  operations: [appendText],
  approval: { tool: "append_text", arguments: { source: "draft.txt", target: "final.txt", text } },
};

if (import.meta.main) await main(example);
