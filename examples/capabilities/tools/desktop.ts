// Desktop operations: a note is typed into another program's window, and saved by a click.

import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { z } from "zod";
import { openEditor } from "../../_shared/tools/operations/adapters/desktop.ts";
import { type Example, operation } from "../../_shared/tools/operations/operation.ts";
import { main } from "./cli.ts";

// Each character is a key press, so a tab or a line break would be a command to the window.
const Keys = z.string().regex(/^[ -~]{1,200}$/, "Must be 1 to 200 printable ASCII characters");

const saveNote = operation({
  name: "save_note",
  description: "Writes a note in the desktop note editor, and saves it.",
  effects: ["execute", "write"],
  parameters: z.strictObject({ title: Keys, body: Keys }),
  async act(note, { signal, artifact }) {
    await using editor = await openEditor(artifact("note.json"), signal);
    // A note that was saved before a crash is only shown.
    if (!existsSync(artifact("note.json"))) {
      await editor.click("title");
      await editor.type(note.title);
      await editor.click("body");
      await editor.type(note.body);
      await editor.click("save");
      await editor.saved();
    }
    await editor.screenshot(artifact("desktop.png"));
    return note;
  },
  async verify(note, _args, { artifact }) {
    const { revision, ...saved } = JSON.parse(await readFile(artifact("note.json"), "utf8"));
    assert.deepEqual(saved, note, "The editor saved another note");
    return { revision, file: "artifacts/note.json", screenshot: "artifacts/desktop.png" };
  },
});

const note = { title: "Call Northwind", body: "Order A-1002 is still unpaid." };

export const example: Example = {
  mode: "desktop",
  instruction: "Save the reminder, word for word, as a note.",
  facts: { reminder: note },
  operations: [saveNote],
  approval: { tool: "save_note", arguments: note },
};

if (import.meta.main) await main(example);
