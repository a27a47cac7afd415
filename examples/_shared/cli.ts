// The command line of every task: it sets up a Runtime, and starts or resumes one task directory.

import { mkdir, mkdtemp } from "node:fs/promises";
import { join, resolve } from "node:path";
import { parseArgs } from "node:util";
import {
  createDitto,
  type DittoOptions,
  type DittoRuntime,
  loadRuntimeConfigFile,
  type RuntimeConfig,
} from "@codesoul-co/ditto/runtime";
import { createInferWorker } from "@codesoul-co/ditto/worker/infer";
import {
  createInteractionWorker,
  type RegistrableTool,
} from "@codesoul-co/ditto/worker/interaction";
import { jsonText, readJson, writeOnce } from "./files.ts";
import { configuredModel } from "./model.ts";
import type { TaskInput, TaskOptions } from "./task.ts";
import { openAgentStorage } from "./tools/storage/workers.ts";

/** An application's tools and permissions. `close` is called after the Runtime has closed. */
export interface Resources extends Pick<DittoOptions, "config" | "sandbox" | "sandboxExecutor"> {
  readonly tools: readonly RegistrableTool[];
  close?(): Promise<void>;
}

export interface Application<Request, Stage extends string> {
  /** New task directories are made in this folder. */
  readonly folder: string;
  /** What `--stop-after` takes. */
  readonly stages: readonly Stage[];
  /** Where `--checkpoint` stops. */
  readonly checkpoint: Stage;
  /** Fills a new directory. The request is kept there as `request.json`. */
  create(directory: string): Promise<Request>;
  open(directory: string, request: Request, config: RuntimeConfig): Resources | Promise<Resources>;
  run(
    runtime: DittoRuntime,
    input: TaskInput<Request>,
    options: TaskOptions<Stage>,
  ): Promise<unknown>;
}

/** Prints `{ directory, result }`, or the failure and how to resume. */
export async function runCommand<Request, Stage extends string>(
  application: Application<Request, Stage>,
): Promise<void> {
  let directory: string | undefined;
  try {
    const flags = readFlags(application);
    const config = loadRuntimeConfigFile();
    const model = configuredModel(config, flags.provider);
    const path = flags.directory ? resolve(flags.directory) : await createDirectory(application);
    const request = (await readJson(join(path, "request.json"))) as Request;
    directory = path;

    await using opened = new AsyncDisposableStack();
    const storage = opened.adopt(await openAgentStorage(directory, config), (it) => it.close());
    const resources = await application.open(directory, request, config);
    const { tools, close, ...permissions } = opened.adopt(resources, (it) => it.close?.());
    const workers = [...storage.workers, createInferWorker(), createInteractionWorker({ tools })];
    const runtime = createDitto({ config, ...permissions, workers });
    opened.defer(() => runtime.close());

    const options = { signal: interruption(), stopAfter: flags.stopAfter };
    const result = await application.run(runtime, { request, model }, options);
    console.log(JSON.stringify({ directory, result }, null, 2));
  } catch (error) {
    console.error(error instanceof Error ? error.message : error);
    if (directory) console.error(`Resume with --directory ${directory}`);
    process.exitCode = 1;
  }
}

function readFlags<Stage extends string>({ stages, checkpoint }: Application<unknown, Stage>) {
  const { values } = parseArgs({
    options: {
      directory: { type: "string" },
      provider: { type: "string" },
      checkpoint: { type: "boolean" },
      "stop-after": { type: "string" },
    },
  });
  const wanted = values["stop-after"] ?? (values.checkpoint ? checkpoint : undefined);
  const stopAfter = stages.find((stage) => stage === wanted);
  if (wanted !== stopAfter) throw new Error(`--stop-after takes ${stages.join(", ")}`);
  return { ...values, stopAfter };
}

async function createDirectory(application: Application<unknown, string>): Promise<string> {
  await mkdir(application.folder, { recursive: true });
  const directory = await mkdtemp(resolve(application.folder, "cli-"));
  await writeOnce(join(directory, "request.json"), jsonText(await application.create(directory)));
  return directory;
}

/** The first Ctrl-C cancels the task and closes everything. A second one ends the process. */
function interruption(): AbortSignal {
  const controller = new AbortController();
  for (const name of ["SIGINT", "SIGTERM"]) {
    process.once(name, () => controller.abort(new Error(`Cancelled by ${name}`)));
  }
  return controller.signal;
}
