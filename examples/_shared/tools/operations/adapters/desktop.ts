// Drives the note editor with mouse and keyboard, on a display that nothing else uses.

import { execFile, spawn } from "node:child_process";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { promisify } from "node:util";

type Control = "title" | "body" | "save";

const EDITOR = join(import.meta.dirname, "../targets/notes.py");

export async function openEditor(noteFile: string, signal: AbortSignal) {
  await using programs = new AsyncDisposableStack();
  const env: NodeJS.ProcessEnv = { PATH: process.env.PATH, HOME: process.env.HOME };

  /** Starts a program, and gives a function that waits for its next line of output. */
  function start(command: string, ...args: string[]) {
    const child = spawn(command, args, { env, signal });
    let complaint = "";
    child.on("error", (error) => (complaint += error.message));
    child.stderr.on("data", (text) => (complaint += text));
    const closed = new Promise((resolve) => child.on("close", resolve));
    programs.defer(async () => {
      child.kill();
      await closed;
    });
    const lines = createInterface(child.stdout)[Symbol.asyncIterator]();
    return async () => {
      const line = await lines.next();
      if (!line.done) return line.value;
      await closed;
      throw new Error(`${command} stopped: ${complaint}`);
    };
  }
  const run = (command: string, ...args: string[]) =>
    promisify(execFile)(command, args, { env, signal });

  // If this process is killed, the editor quits, and `-terminate` then ends the display.
  const display = start("Xvfb", "-displayfd", "1", "-screen", "0", "480x320x24", "-terminate");
  env.DISPLAY = `:${await display()}`;
  const announcement = start("python3", EDITOR, noteFile);
  const controls: Record<Control, [x: number, y: number]> = JSON.parse(await announcement());

  return Object.assign(programs.move(), {
    click: (control: Control) =>
      run("xdotool", "mousemove", ...controls[control].map(String), "click", "1"),
    type: (text: string) => run("xdotool", "type", "--", text),
    saved: announcement,
    screenshot: (file: string) => run("import", "-window", "root", `png:${file}`),
  });
}
