/** The definitions that a server is given. Those with one host module share a project. */

import type { RunAgent, RunStore } from "../backends/index.js";
import { type AgentDefinition, type ConfiguredAgent, stateDigest } from "../index.js";
import type { Advance, Job } from "../server/context.js";
import { parseJson, readSource } from "./files.js";
import { ownHostOf, withOwnHost } from "./host.js";
import { isError, type Problem, ProblemsError } from "./problems.js";
import { type Project, type ProjectFiles, type ProjectOptions, withProject } from "./project.js";
import { agentOf, loadServers, startServers } from "./run/agent.js";
import { restoreContexts } from "./run/contexts.js";
import { metadataOf } from "./run/remembered.js";

/** A definition's file. It has no `definition` until it has been read without an error. */
export interface ServedFile {
  readonly file: string;
  readonly files: ProjectFiles;
  readonly project: Project;
  definition?: AgentDefinition;
}

export class ServedFiles {
  readonly all: ServedFile[] = [];
  /** By the digest of the definition. Runs of an earlier one may go on at any time, so all are kept. */
  readonly #agents = new Map<string, Promise<ConfiguredAgent>>();

  /** Lends `use` the files with their projects, and closes all that was started afterwards. */
  static lend<T>(
    files: readonly string[],
    given: ProjectFiles,
    options: ProjectOptions,
    use: (served: ServedFiles) => Promise<T>,
  ): Promise<T> {
    const served = new ServedFiles();
    const hostOf = (file: string) => given.host ?? ownHostOf(file);
    const open = ([file, ...others]: readonly string[]): Promise<T> => {
      if (file === undefined) return use(served).finally(() => served.#close());
      const own = withOwnHost(given, file);
      return withProject(own, options, (project) => {
        const alike = [file, ...others.filter((other) => hostOf(other) === own.host)];
        served.all.push(...alike.map((it) => ({ file: it, files: own, project })));
        return open(others.filter((other) => !alike.includes(other)));
      });
    };
    return open(files);
  }

  get projects(): Project[] {
    return [...new Set(this.all.map(({ project }) => project))];
  }

  /** Reads the file anew, and takes its definition unless that has an error. */
  read(served: ServedFile): readonly Problem[] {
    try {
      const source = readSource(served.file);
      const problems = served.project.check(source);
      if (problems.some(isError)) return problems;
      const definition = parseJson(source) as AgentDefinition;
      const rival = this.all.find((it) => it !== served && it.definition?.id === definition.id);
      if (rival) return [takenId(served.file, rival)];
      served.definition = definition;
      return problems;
    } catch (error) {
      if (error instanceof ProblemsError) return error.problems;
      throw error;
    }
  }

  /** The Agents of the files that have been read, with the MCP servers that they need. */
  async start(signal: AbortSignal): Promise<ConfiguredAgent[]> {
    for (const project of this.projects) {
      const sharing = this.all.filter((it) => it.project === project);
      loadServers(
        project,
        sharing.flatMap(({ definition }) => definition ?? []),
      );
    }
    const agents = [];
    for (const { project, definition } of this.all) {
      if (!definition) continue;
      const agent = await this.agentOf(project, definition);
      await startServers(project, agent, signal);
      agents.push(agent);
    }
    return agents;
  }

  agentOf(project: Project, definition: AgentDefinition): Promise<ConfiguredAgent> {
    const key = `${this.projects.indexOf(project)} ${stateDigest(definition)}`;
    const agent = this.#agents.get(key) ?? agentOf(project, definition);
    this.#agents.set(key, agent);
    return agent;
  }

  /** With this, `ditto resume` finds a served run's files. */
  metadataOf(agentId: string): object {
    return metadataOf(this.#withId(agentId)?.files ?? {});
  }

  async conduct(store: RunStore, job: Job, advance: Advance): Promise<unknown> {
    const { definition, run, resolutions } = job;
    const { project } = this.#withId(definition.id) as ServedFile;
    const { host, workers } = project;
    const isServed = definition === job.agent.compiled.definition;
    const agent: RunAgent = isServed ? job.agent : await this.agentOf(project, definition);
    return workers.withOwnContexts(async () => {
      if (run?.callCount) await restoreContexts(workers.contexts, store, run, resolutions);
      return advance(agent, host.beforeNode && { beforeNode: host.beforeNode.bind(host) });
    });
  }

  #withId(id: string): ServedFile | undefined {
    return this.all.find(({ definition }) => definition?.id === id);
  }

  async #close(): Promise<void> {
    await Promise.all(this.projects.map(({ workers }) => workers.mcp.close()));
    const agents = await Promise.allSettled(this.#agents.values());
    await Promise.all(agents.map((it) => it.status === "fulfilled" && it.value.close()));
  }
}

function takenId(file: string, rival: ServedFile): Problem {
  const message = `${rival.file} has the id "${rival.definition?.id}" too`;
  const hint = "clients name an Agent by its id, so give each its own";
  return { severity: "error", code: "DUPLICATE_AGENT", message, hint, file };
}
