import type { RuntimeConfig } from "@codesoul-co/ditto/runtime";
import type { SandboxPolicy } from "@codesoul-co/ditto/runtime/sandbox";
import { runCommand } from "../../_shared/cli.ts";
import { createFixture } from "../../_shared/tools/content/fixtures.ts";
import type { Mode } from "../../_shared/tools/content/modes.ts";
import { contentTools } from "../../_shared/tools/content/tools.ts";
import { runnerOf, stages } from "./shared.ts";

/** The two content tools, and the origins that the environment permits, for the model. */
export const sandbox = (config: RuntimeConfig): SandboxPolicy => ({
  tools: ["content_read", "content_publish"],
  network: config.sandbox.network ?? [],
});

export const main = (mode: Mode) =>
  runCommand({
    folder: ".examples-content-tasks",
    stages,
    checkpoint: "draft",
    create: (directory) => createFixture(directory, mode),
    open: (directory, request, config) => ({
      tools: contentTools(directory, request),
      sandbox: sandbox(config),
    }),
    run: runnerOf(mode),
  });
