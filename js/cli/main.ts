#!/usr/bin/env node

/** The `ditto` command. It runs Agents as any host does, and reaches the core's checks through `internal`. */

import { type Command, dispatch } from "./command.js";
import { chat } from "./commands/chat.js";
import { check } from "./commands/check.js";
import { fork } from "./commands/fork.js";
import { graph } from "./commands/graph.js";
import { ingest } from "./commands/ingest.js";
import { init } from "./commands/init.js";
import { prune } from "./commands/prune.js";
import { replay } from "./commands/replay.js";
import { report } from "./commands/report.js";
import { resume } from "./commands/resume.js";
import { run } from "./commands/run.js";
import { runs } from "./commands/runs.js";
import { serve } from "./commands/serve.js";
import { studio } from "./commands/studio.js";
import { threads } from "./commands/threads.js";
import { Exit, reportFailure, reportLostOutput } from "./failure.js";
import { stderr, stdout } from "./terminal.js";

/** In the order of `ditto --help`. */
const commands: Readonly<Record<string, Command>> = {
  init,
  check,
  run,
  chat,
  serve,
  studio,
  runs,
  resume,
  replay,
  fork,
  prune,
  threads,
  ingest,
  graph,
  report,
};

const args = process.argv.slice(2);
// Node.js would leave without a word once nothing is left that could settle a promise.
const stalled = new Promise<never>((_, reject) => {
  process.once("beforeExit", () =>
    reject(new Error("a tool or Worker waits for a promise that nothing can settle")),
  );
});
const code = await Promise.race([dispatch(commands, args), stalled]).catch((error) =>
  reportFailure(error, args.includes("--json")),
);
await stdout.flush();
const lost = stdout.failure && reportLostOutput(stdout.failure);
await stderr.flush();
// A host module may have left a timer or a socket open.
process.exit(code || (lost ?? Exit.Done));
