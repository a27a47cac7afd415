/** `ditto threads`. */

import { createDitto, type Infer, type Threads, threadsOf } from "../../index.js";
import { NO_THREADS } from "../../internal/index.js";
import { defineCommand } from "../command.js";
import { CommandError, Exit, UsageError } from "../failure.js";
import { isPostgres } from "../postgres.js";
import { NAMED_HOST_OPTION, PROJECT_OPTIONS, withProject } from "../project.js";
import { requireSound } from "../run/advance.js";
import { isMissing, memoryPath, STORE_OPTION, userOf, withStore } from "../store.js";
import { columns, counted, preview, printable, stderr, stdout } from "../terminal.js";

export const threads = defineCommand({
  summary: "List a user's conversations, or show or delete one",
  operands: ["[ID]"],
  options: {
    user: { value: "NAME", help: "Whose threads (default: those of runs without a user)" },
    delete: { help: "Delete the thread ID" },
    host: NAMED_HOST_OPTION,
    config: PROJECT_OPTIONS.config,
    env: PROJECT_OPTIONS.env,
    ...STORE_OPTION,
  },
  run([id], options) {
    if (options.delete && id === undefined) {
      throw new UsageError("--delete needs an ID", "see: ditto threads");
    }
    const [{ user }, { json = false }] = [userOf(options), options];
    const memoryFile = memoryPath(options);
    return withProject(options, { memoryFile }, async (project) => {
      requireSound(project);
      const { config, host, workers } = project;
      const { hasBuiltInMemory } = workers.offer(true);
      // The Worker would tell only that its store failed, and not that the server cannot be reached.
      if (hasBuiltInMemory && isPostgres(memoryFile)) await withStore(options, async () => {});
      const runtime = createDitto({ config, ...host, workers: workers.ofMemory() });
      // Where there is no Memory yet, looking is not to make one.
      const isNew = hasBuiltInMemory && isMissing(memoryFile);
      const found = isNew ? NO_THREADS : threadsOf(runtime, { user });
      try {
        if (id === undefined) await list(found, json);
        else if (!(await (options.delete ? remove : show)(found, id, json))) {
          const owner = user === undefined ? "without a user" : `of the user ${user}`;
          throw new CommandError(
            `there is no thread ${id} ${owner}`,
            "see: ditto threads --user NAME",
          );
        }
        return Exit.Done;
      } finally {
        await runtime.close();
      }
    });
  },
});

async function list(threads: Threads, json: boolean): Promise<void> {
  const all = await threads.list();
  const rows = all.map(({ id, turns }) => [printable(id), `${turns}`]);
  if (json) stdout.json(all);
  else if (all.length === 0) stderr.line("No threads. Those of a user need --user NAME.");
  else stdout.line(columns([["ID", "TURNS"], ...rows]));
}

/** Tells whether there is such a thread, as does `remove`. */
async function show(threads: Threads, id: string, json: boolean): Promise<boolean> {
  const messages = await threads.read(id);
  if (messages.length === 0) return false;
  if (json) stdout.json(messages);
  else for (const line of messages.flatMap(linesOf)) stdout.line(printable(line));
  return true;
}

async function remove(threads: Threads, id: string, json: boolean): Promise<boolean> {
  const turns = await threads.delete(id);
  if (turns === 0) return false;
  if (json) stdout.json({ id, turns });
  else stdout.line(printable(`Deleted ${id}, with ${counted(turns, "turn")}`));
  return true;
}

function linesOf({ role, content, metadata }: Infer.Message): string[] {
  const textOf = (part: unknown) => (part as { text?: string } | null)?.text ?? preview(part);
  const text = typeof content === "string" ? content : content.map(textOf).join("\n");
  const calls = (metadata?.actionRequests ?? []) as Infer.ActionRequest[];
  return [
    ...(text || calls.length === 0 ? [`${role}: ${text}`] : []),
    ...calls.map((call) => `${role} calls ${call.name} ${preview(call.arguments)}`),
  ];
}
