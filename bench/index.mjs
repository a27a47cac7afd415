// npm run bench [-- NAME...]
//
// Each benchmark is a module that exports `run()`. It gets a process of its own, so that no peer's
// hooks or heap weigh on the next.

import { execFileSync } from "node:child_process";
import { cpus } from "node:os";

const BENCHMARKS = [
  "stored-waits",
  "stored-growth",
  "stored-throughput",
  "agent-steps",
  "conversations",
  "served-chats",
  "graphs",
  "context",
  "compile",
  "growth",
  "startup",
  "memory",
  "checkpoints",
  "workers",
  "streams",
  "five-workers",
  "sqlite",
];

const chosen = process.argv.slice(2);
console.log(`Node ${process.versions.node}, ${cpus().length} x ${cpus()[0].model}`);
for (const name of chosen.length > 0 ? chosen : BENCHMARKS) {
  console.log(`\n${name}`);
  const source = `await (await import("./${name}.mjs")).run()`;
  execFileSync(process.execPath, ["--expose-gc", "--input-type=module", "--eval", source], {
    cwd: new URL(".", import.meta.url),
    stdio: "inherit",
  });
}
