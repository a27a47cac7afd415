/** The edited file together with the Agent that is served from it, which follows it. */

import { unwatchFile, watchFile } from "node:fs";
import { relative, resolve } from "node:path";
import { Sandbox, ToolRegistry } from "../../index.js";
import type { Agents } from "../../server/agents.js";
import { definitionProblems, failureWarnings } from "../definition.js";
import { messageOf } from "../failure.js";
import { isError } from "../problems.js";
import type { Project } from "../project.js";
import { outlineOf } from "../report/outline.js";
import type { ServedFile, ServedFiles } from "../served.js";
import { readContents, writeContents } from "./file.js";
import type { Check, FileState, Library } from "./protocol.js";

const WATCH_MS = 500;

export class Workspace {
  readonly project: Project;
  readonly #served: ServedFiles;
  readonly #own: ServedFile;
  readonly #agents: Agents;
  readonly #file: string;
  #state: FileState | undefined;
  #turn: Promise<unknown> = Promise.resolve();
  readonly #follow = () => void this.read();

  /** Polling sees a file that is replaced or comes later, and works on any file system. */
  constructor(served: ServedFiles, agents: Agents) {
    this.#served = served;
    this.#agents = agents;
    this.#own = served.all[0] as ServedFile;
    this.#file = resolve(this.#own.file);
    this.project = this.#own.project;
    watchFile(this.#file, { interval: WATCH_MS, persistent: false }, this.#follow);
  }

  /** Resolves once new runs use this version, if they can. */
  read(): Promise<FileState> {
    return this.#inTurn(() => this.#refresh());
  }

  /** Gives nothing, and writes nothing, unless the file is at `revision`. */
  write(text: string, revision: string): Promise<FileState | undefined> {
    return this.#inTurn(async () => {
      const now = readContents(this.#file);
      if (now.revision !== revision || now.unreadable) return undefined;
      if (now.text !== text) writeContents(this.#file, text);
      return await this.#refresh();
    });
  }

  #inTurn<T>(task: () => Promise<T>): Promise<T> {
    const done = this.#turn.then(task);
    this.#turn = done.catch(() => {});
    return done;
  }

  async #refresh(): Promise<FileState> {
    const contents = readContents(this.#file);
    if (this.#state?.revision === contents.revision) return this.#state;
    const unserved = contents.text === undefined ? undefined : await this.#serve().catch(messageOf);
    const served = { agentId: this.#agents.list()[0]?.compiled.definition.id, unserved };
    this.#state = { file: relative(".", this.#file), path: this.#file, ...contents, ...served };
    return this.#state;
  }

  /** Has new runs use the file as it is now, or tells why they cannot. */
  async #serve(): Promise<string | undefined> {
    const before = this.#own.definition;
    const error = this.#served.read(this.#own).find(isError);
    const { definition } = this.#own;
    if (error || !definition) return error?.message;
    if (before && before.id !== definition.id) this.#agents.delete(before.id);
    this.#agents.set(await this.#served.agentOf(this.project, definition));
    return undefined;
  }

  /** What `ditto check` says of the text, and its outline if it compiles. */
  check(withBom: string): Check {
    const source = { file: this.#file, text: withoutBom(withBom) };
    const found = this.project.check(source);
    const compiles = definitionProblems(source).length === 0;
    if (!compiles) return { problems: found };
    const problems = [...found, ...failureWarnings(source)];
    return { problems, outline: outlineOf(JSON.parse(source.text)) };
  }

  /** Tools that the Sandbox denies are listed too: using one gives a problem that says how to permit it. */
  library(): Library {
    const { config, host, mcpFile } = this.project;
    const servers = mcpFile?.servers.map(({ name }) => name);
    const { workers, supplies } = this.project.workers.offer(true, servers);
    const registry = new ToolRegistry();
    for (const tool of supplies.tools ? this.project.workers.tools : []) registry.register(tool);
    const services = { sandbox: new Sandbox(config.workspace, { tools: ["*"] }) };
    return {
      nodeTypes: [...new Set(workers.flatMap(({ nodeTypes }) => nodeTypes))],
      tools: registry.list({ services } as Parameters<ToolRegistry["list"]>[0]),
      servers: supplies.servers ?? [],
      model: (host.config ?? config).model,
    };
  }

  async close(): Promise<void> {
    unwatchFile(this.#file, this.#follow);
    await this.#turn;
  }
}

export const withoutBom = (text: string) => text.replace(/^\uFEFF/, "");
