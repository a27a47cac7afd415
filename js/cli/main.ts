#!/usr/bin/env node

/** The `ditto` command. It uses the library through its entries, as any host does. */

import { type Command, dispatch } from "./command.js";
import { check } from "./commands/check.js";
import { init } from "./commands/init.js";
import { reportFailure } from "./failure.js";
import { flush } from "./terminal.js";

/** In the order of `ditto --help`. */
const commands: Readonly<Record<string, Command>> = {
  init,
  check,
};

const args = process.argv.slice(2);
const code = await dispatch(commands, args).catch((error) =>
  reportFailure(error, args.includes("--json")),
);
await flush();
// A host module may have left a timer or a socket open.
process.exit(code);
