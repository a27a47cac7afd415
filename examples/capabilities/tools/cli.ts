// Runs an example from the command line: serves its targets, and grants what its tools declare.

import { join } from "node:path";
import { runCommand } from "../../_shared/cli.ts";
import { createBubblewrapExecutor } from "../../_shared/tools/operations/adapters/bubblewrap.ts";
import { createFixture } from "../../_shared/tools/operations/fixtures.ts";
import type { Example } from "../../_shared/tools/operations/operation.ts";
import { openTargets } from "../../_shared/tools/operations/targets/index.ts";
import { operationTools } from "../../_shared/tools/operations/tools.ts";
import { runOperation, stages } from "./shared.ts";

export const main = (example: Example) =>
  runCommand({
    folder: ".examples-operations-tasks",
    stages,
    checkpoint: "plan",
    create: (directory) => createFixture(directory, example),
    run: runOperation,
    async open(directory, request, config) {
      if (request.mode !== example.mode) {
        throw new Error(`This task belongs to example:tools:${request.mode}`);
      }
      const targets = await openTargets(directory);
      const tools = operationTools(example.operations, { directory, request, targets });
      const effects = new Set(example.operations.flatMap(({ effects }) => effects));
      const reachable = effects.has("network") ? [targets.origin, targets.smtp] : [];
      return {
        tools,
        config: { ...config, workspace: join(directory, "workspace") },
        sandbox: {
          tools: tools.map(({ name }) => name),
          network: [...(config.sandbox.network ?? []), ...reachable],
          read: effects.has("read"),
          write: effects.has("write"),
          execute: effects.has("execute"),
        },
        sandboxExecutor: createBubblewrapExecutor(),
        close: async () => await targets[Symbol.asyncDispose](),
      };
    },
  });
