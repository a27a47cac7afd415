/** `ditto studio`. */

import { defineCommand } from "../command.js";
import { SERVE_OPTIONS, serveFiles } from "../serve.js";
import { loadApp } from "../studio/app.js";
import { MAX_FILE_BYTES } from "../studio/file.js";
import { studioRoutes } from "../studio/routes.js";
import { printable, stderr, stdout } from "../terminal.js";

export const studio = defineCommand({
  summary: "Edit a definition in the browser, run it, and look into its runs",
  operands: ["[FILE]"],
  options: SERVE_OPTIONS,
  run([file = "agent.json"], options) {
    const app = loadApp();
    return serveFiles([file], options, {
      toleratesInvalid: true,
      // A file travels as a string in JSON, which may double it.
      limits: { bodyBytes: 3 * MAX_FILE_BYTES },
      extend: (served, store) => studioRoutes(app, served, store),
      announce(origin, token = "") {
        const url = `${origin}/#token=${encodeURIComponent(token)}`;
        if (options.json) return stdout.json({ url, file });
        stdout.line(`The studio for ${printable(file)} is at ${url}`);
        stderr.line("Whoever has that address can change the file and run it. Ctrl+C stops.");
      },
    });
  },
});
