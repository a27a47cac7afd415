/** The shape of `agent.json`. */

import type { JsonValue } from "../../contracts/index.js";
import type { Message, Usage } from "../../worker/infer/types.js";

/** JSON in which an object with `$ref`, `$literal`, `$map`, `$filter`, `$template` or `$op` is computed. */
export type AgentExpression = JsonValue;

/** An `agent.json`, parsed. */
export interface AgentDefinition {
  readonly $schema?: string;
  readonly version: 1;
  readonly id: string;
  /** Must include `main`. */
  readonly graphs: Readonly<Record<string, AgentGraph>>;
  readonly entry?: "main";
  /** Without one, `main` runs once. */
  readonly loop?: AgentLoop;
  /** Plain data, which expressions read as `config`. */
  readonly config?: JsonValue;
  readonly deployment?: AgentDeployment;
}

/** Nodes and calls in any order, without cycles. */
export interface AgentGraph {
  readonly nodes: readonly (AgentNode | AgentSubgraph | AgentConversation)[];
  /** Defaults to an object of every node's value. */
  readonly output?: AgentExpression;
  readonly loops?: readonly AgentGraphLoop[];
  readonly conditions?: readonly AgentEdgeCondition[];
}

/** One call of a Worker. */
export interface AgentNode {
  readonly id: string;
  readonly kind?: "node";
  readonly type: string;
  readonly dependsOn?: readonly string[];
  readonly input: AgentExpression;
  /** Fails the run unless the output has this value at this path. */
  readonly require?: { readonly path: string; readonly equals: JsonValue };
  /** With `"any"`, it runs if one of its dependencies did. Defaults to `"all"`. */
  readonly join?: "all" | "any";
  /** Repeats a call that threw, timed out or failed its `require`, with growing pauses. */
  readonly retry?: {
    readonly maxAttempts: number;
    readonly delayMs?: number;
    readonly maxDelayMs?: number;
  };
  /** For each attempt. */
  readonly timeoutMs?: number;
  /** One call for each of `items`, which `input` reads as `item` and `index`. The output is their list. */
  readonly forEach?: { readonly items: AgentExpression; readonly concurrency?: number };
  /** Running it twice is safe, so a resume repeats it when its outcome is unknown. */
  readonly idempotent?: boolean;
}

/** A call of another Graph, whose nodes join this one's. */
export interface AgentSubgraph {
  readonly id: string;
  readonly kind: "subgraph";
  readonly graph: string;
  readonly dependsOn?: readonly string[];
  /** With `"any"`, it runs if one of its dependencies did. Defaults to `"all"`. */
  readonly join?: "all" | "any";
  readonly input: AgentExpression;
}

/** An agent node: a model that calls tools until it has an answer. Its value is an `AgentAnswer`. */
export interface AgentConversation extends Omit<AgentNode, "kind" | "type" | "idempotent"> {
  readonly kind: "agent";
  /** A text, a list of parts or a list of messages. */
  readonly input: AgentExpression;
  readonly instructions?: AgentExpression;
  /** A name, `{ model, provider? }`, or a list of those to try in order. Defaults to the configured one. */
  readonly model?: AgentExpression;
  /** Registered tools by name, MCP tools as `server/name` or `server/*`, and Graphs. */
  readonly tools?: readonly (string | AgentGraphTool)[];
  /** The name under which the conversation is kept. `null` is none. */
  readonly thread?: AgentExpression;
  /** The most model calls. Defaults to 20. */
  readonly maxSteps?: AgentExpression;
  /** In tokens. Past it, the thread's oldest turns are summarised. Defaults to 100,000. */
  readonly contextWindow?: AgentExpression;
  /** `{ schema, name?, strict? }`, as for SAMPLE. */
  readonly outputFormat?: AgentExpression;
  /** As for SAMPLE. */
  readonly generation?: AgentExpression;
}

/** A Graph that is offered to a model under its name, and gets the arguments as its input. */
export interface AgentGraphTool {
  readonly graph: string;
  readonly description: string;
  readonly inputSchema: JsonValue;
}

/** The value of an agent node. */
export interface AgentAnswer {
  /** Absent if it ended without an answer. It then has an `error`. */
  readonly text?: string;
  /** With `outputFormat`: the parsed and checked answer. */
  readonly output?: unknown;
  readonly error?: { readonly code: string; readonly message: string };
  /** This turn's: the input, the replies and the tools' results. */
  readonly messages: readonly Message[];
  /** With that of its sub-agents. */
  readonly usage: Usage;
  readonly cost?: number;
  readonly stopReason: "completed" | "max_steps" | "max_tokens" | "invalid_output";
}

/** A gate on a connection. `from` may be `@input`, and `to` may be `@output`. */
export interface AgentEdgeCondition {
  readonly from: string;
  readonly to: string;
  readonly when: JsonValue;
}

/** Repeats the nodes from `entry` to `end`. */
export interface AgentGraphLoop {
  readonly entry: string;
  readonly end: string;
  readonly maxIterations: number;
  readonly until?: AgentExpression;
}

/** A state machine whose steps each run a Graph. */
export interface AgentLoop {
  readonly entry: string;
  /** The most Graphs that a run may execute. */
  readonly maxIterations: number;
  readonly state: AgentExpression;
  /** Checked before every Graph. */
  readonly while?: AgentExpression;
  readonly steps: Readonly<Record<string, AgentLoopStep>>;
  /** Defaults to the final state. */
  readonly output?: AgentExpression;
}

export interface AgentLoopStep {
  readonly graph: string;
  readonly input: AgentExpression;
  /** New values for keys of the state, all computed from the old one. */
  readonly assign?: Readonly<Record<string, AgentExpression>>;
  /** The first that applies is taken. The last has no `when`. */
  readonly transitions: readonly AgentTransition[];
}

/** Has exactly one of `next`, a step, and `end`, the reason for finishing. */
export interface AgentTransition {
  readonly when?: AgentExpression;
  readonly next?: string;
  readonly end?: string;
}

/** Which of the host's Workers run the Agent. It can grant nothing. */
export interface AgentDeployment {
  /** Which of the host's Workers to register. Defaults to all, each under its own key. */
  readonly workers?: readonly {
    readonly id: string;
    readonly use: string;
    readonly services?: string;
  }[];
  /** Entry Graph to leaf id to Worker id. */
  readonly bindings?: Readonly<Record<string, Readonly<Record<string, string>>>>;
}
