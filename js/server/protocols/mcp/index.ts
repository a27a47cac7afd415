/** `/mcp`: each Agent as a tool, over Streamable HTTP. */

import { randomUUID } from "node:crypto";
import type { Extension, ServerContext, User } from "../../context.js";
import { drained, HttpError, httpErrorOf } from "../../errors.js";
import { readJson } from "../../http.js";
import { type Answer, outcomeOf } from "../answer.js";
import { paths } from "./paths.js";
import { loadSdk, type Notify, type Serve, type ToolCall, type Tools } from "./sdk.js";
import { checkArguments, resultOf, toolOf } from "./tool.js";

/** JSON-RPC's code, which MCP also gives to an unknown tool. */
const INVALID_PARAMS = -32602;
/** Earlier revisions cancel by a notification, which without sessions leads to no request. */
const CANCELS_BY_LEAVING_SINCE = "2026-07-28";

interface Caller {
  readonly user: User;
  /** Aborts when the client has gone. */
  readonly signal: AbortSignal;
  readonly cancelsByLeaving: boolean;
}

export const mcp: Extension = {
  paths,
  routes(app, server) {
    let loaded: Promise<Serve | undefined> | undefined;
    app.post("/mcp", async (c) => {
      loaded ??= loadSdk();
      const serve = await loaded;
      if (!serve) {
        const message =
          "/mcp needs the MCP SDK: npm install @modelcontextprotocol/server, and restart";
        throw new HttpError(501, "MCP_SDK_MISSING", message);
      }
      const body = (await readJson(c, server.limits)) ?? null;
      const isModern = (c.req.header("mcp-protocol-version") ?? "") >= CANCELS_BY_LEAVING_SINCE;
      const caller = { user: c.get("user"), signal: c.req.raw.signal, cancelsByLeaving: isModern };
      return serve(c.req.raw, body, toolsOf(server, caller));
    });
  },
};

function toolsOf(server: ServerContext, caller: Caller): Tools {
  return {
    list: () => server.agents.list().map(({ compiled }) => toolOf(compiled.definition)),
    async call(call, signal, notify) {
      if (!server.agents.has(call.name))
        throw Object.assign(new Error(`There is no tool ${call.name}`), { code: INVALID_PARAMS });
      const left = AbortSignal.any([signal, caller.signal]);
      const running = run(server, { ...caller, signal: left }, call, notify);
      // The SDK would send the client whatever was thrown.
      return resultOf(await running.catch((error) => httpErrorOf(error, server.report)));
    },
  };
}

async function run(
  { agents, runs }: ServerContext,
  { user, signal, cancelsByLeaving }: Caller,
  { name, arguments: input = {}, _meta }: ToolCall,
  notify: Notify,
): Promise<Answer | HttpError> {
  checkArguments(agents.get(name).compiled.definition, input);
  const id = randomUUID();
  const events = await runs.admit(user, async () => {
    await runs.start(user, { agent: name, input, id });
    return runs.follow(user, id, { signal });
  });
  const progressToken = _meta?.progressToken;
  let progress = 0;
  for await (const event of events) {
    if (event.type === "end") return outcomeOf(event.run);
    // A client that asks for progress may put off its deadline while there is some.
    if (progressToken !== undefined && event.type === "node.finished") {
      const params = { progressToken, progress: ++progress };
      await notify({ method: "notifications/progress", params }).catch(() => {});
    }
  }
  if (cancelsByLeaving && signal.aborted) await runs.cancel(user, id);
  return drained(id);
}
