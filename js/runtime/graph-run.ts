/** Starts a run of a Graph that was written in code. */

import { core, nativeFunction, nativeTask } from "../bridge/index.js";
import type { Caller } from "./call.js";
import type { Directory } from "./directory.js";
import type { Dispatcher } from "./dispatch.js";
import type { GraphShape, RunOptions } from "./graph.js";
import type { ExecutionReporter } from "./observer.js";
import { type CodeProgram, CodeSteps, programOf } from "./program.js";
import { ScheduledRunner, WaveRunner } from "./runners.js";
import { throwIfAborted } from "./signals.js";
import type { Pins } from "./task-runner.js";
import { traced } from "./telemetry.js";

/** Options that may be present with the value `undefined`. */
type Loose<T> = { readonly [Key in keyof T]?: T[Key] | undefined };

const graphConcurrency = nativeFunction<(option: unknown, configured: unknown) => number>(
  core.runtime.graphConcurrency,
);

const runInWaves = nativeTask<
  (
    graph: GraphShape,
    topology: number[],
    input: unknown,
    options: Loose<RunOptions>,
    concurrency: number,
    runner: WaveRunner,
    report?: ExecutionReporter,
  ) => Promise<void>
>(core.checkpoint.runGraph);

/** Runs a Graph that was written in code. It may throw as well as reject. */
export function runGraph(
  dispatcher: Dispatcher,
  graph: GraphShape,
  input: unknown,
  options: Loose<RunOptions>,
  caller?: Caller,
): Promise<object> {
  const { signal, workers } = options;
  const program = programOf(graph);
  const pins = workers && pinTasks(program, workers, dispatcher.directory);
  const concurrency = graphConcurrency(
    options.concurrency,
    dispatcher.services.config.graphConcurrency,
  );
  throwIfAborted(signal);
  const steps = new CodeSteps(program, input);
  const setup = { dispatcher, program, steps, pins, signal, caller, watcher: undefined };
  return traced(dispatcher.telemetry, "graph", program.id, () => {
    if (!options.checkpoint)
      return new ScheduledRunner(setup).run(concurrency, options.runId, options.executionId);
    const runner = new WaveRunner(setup);
    return runInWaves(
      program,
      [...program.topology],
      input,
      options,
      concurrency,
      runner,
      dispatcher.report,
    ).then(() => steps.finish());
  });
}

function pinTasks(
  program: CodeProgram,
  workers: Readonly<Record<string, string>>,
  directory: Directory,
): Pins {
  const bindings = new Map(Object.entries(workers));
  for (const [id, workerId] of bindings) {
    const node = program.nodes[program.positions.get(id) ?? program.nodes.length];
    if (node === undefined) throw new Error(`Unknown graph Node binding: ${id}`);
    if (!directory.get(workerId)?.capabilities.includes(node)) {
      throw new Error(`Worker ${workerId} does not expose ${node}`);
    }
  }
  return program.tasks.map(({ id, bindingId = id }) => bindings.get(id) ?? bindings.get(bindingId));
}
