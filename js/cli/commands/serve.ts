/** `ditto serve`. */

import { defineCommand } from "../command.js";
import { SERVE_OPTIONS, serveFiles } from "../serve.js";

export const serve = defineCommand({
  summary: "Serve definitions over HTTP",
  operands: ["FILE..."],
  options: SERVE_OPTIONS,
  run: (files, options) => serveFiles(files, options),
});
