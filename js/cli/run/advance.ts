/** One run, with its progress and its result. `ditto run` and `ditto resume` differ only in how they begin. */

import type { Run } from "../../backends/index.js";
import {
  type AgentDefinition,
  AgentValidationError,
  type ConfiguredAgent,
  type InteractionOutputInput,
} from "../../index.js";
import type { Given } from "../command.js";
import type { Exit } from "../failure.js";
import { isError, ProblemsError, type Source, showProblems } from "../problems.js";
import type { Project } from "../project.js";
import { STORE_OPTION, storeWords } from "../store.js";
import { stderr, stdout } from "../terminal.js";
import { withAgent } from "./agent.js";
import { terminalAsker } from "./decisions.js";
import { drive, jsonOf, type Setting } from "./drive.js";
import { Interruption, interruptSignal } from "./interrupt.js";
import { nextSteps, problemOf, summaryOf } from "./outcome.js";
import { Progress } from "./progress.js";

export const ADVANCE_OPTIONS = {
  ...STORE_OPTION,
  quiet: { short: "q", help: "Show no progress" },
} as const;

export interface Job extends Setting {
  readonly definition: AgentDefinition;
  /** Gives the run, once all that it needs has started. */
  begin(agent: ConfiguredAgent): Promise<Run>;
}

/** Shows a project's warnings, or throws its problems if it cannot run. */
export function requireSound({ problems }: Project): void {
  if (problems.some(isError)) throw new ProblemsError(problems);
  showProblems(stderr, problems);
}

export async function advance(job: Job, options: Given<typeof ADVANCE_OPTIONS>): Promise<Exit> {
  const progress = options.json || options.quiet ? undefined : new Progress();
  const signal = interruptSignal(!progress);
  const [startedAt, deliveries] = [performance.now(), [] as InteractionOutputInput[]];
  /** Someone who has watched a model write an answer need not see it again. */
  const print = (value: unknown) => {
    const wasWatched = value === progress?.lastText && stdout.isTerminal && stderr.isTerminal;
    stderr.endLine();
    if (!wasWatched) stdout.value(value);
  };
  job.project.workers.onDelivery = (delivery) => {
    if (options.json) deliveries.push(delivery);
    else print(delivery.message.content);
  };

  async function conduct(agent: ConfiguredAgent): Promise<Exit> {
    const from = await job.begin(agent);
    if (progress) stderr.line(`Run ${from.id} of ${from.agentId}`);
    const outcome = await drive(agent, from, job, {
      signal,
      ask: options.json ? undefined : terminalAsker(signal),
      show: (event) => progress?.show(event),
    });
    const { run, errors, exit } = outcome;
    if (options.json) {
      stdout.json(jsonOf(outcome, deliveries));
      return exit;
    }
    if (run.status === "completed") print(run.result);
    stderr.endLine();
    showProblems(stderr, errors);
    if (progress) stderr.line(summaryOf(run, performance.now() - startedAt));
    for (const step of nextSteps(run, storeWords(options))) stderr.line(step);
    return exit;
  }

  return withAgent(job.project, job.definition, signal, conduct).catch((error) =>
    failedStart(error, signal, job.source, options.json),
  );
}

/** For an error outside any run: gives the exit code of an interruption, and throws anything else. */
export function failedStart(
  error: unknown,
  { reason }: AbortSignal,
  source: Source | undefined,
  json: boolean | undefined,
): Exit {
  if (reason instanceof Interruption) {
    if (json) stdout.json({ error: { message: reason.message } });
    return reason.exit;
  }
  throw error instanceof AgentValidationError
    ? new ProblemsError([problemOf(error, source)])
    : error;
}
