/** What `ditto studio` adds to the server: the app, and routes to read, write, compile and replay. */

import type { RunStore } from "../../backends/index.js";
import { type AgentDefinition, validateAgent } from "../../index.js";
import type { Extension } from "../../server/context.js";
import { messageOf, reasonOf } from "../failure.js";
import { checkJson } from "../files.js";
import type { ServedFiles } from "../served.js";
import type { StaticFiles } from "./app.js";
import { Assistant } from "./assistant.js";
import { MAX_FILE_BYTES } from "./file.js";
import { addRunRoutes } from "./runs.js";
import { Workspace } from "./workspace.js";

const TEXT = { type: "string" };

const having = (properties: Record<string, object>) => ({
  type: "object",
  properties,
  required: Object.keys(properties),
  additionalProperties: false,
});

export function studioRoutes(files: StaticFiles, served: ServedFiles, store: RunStore): Extension {
  let close = async (): Promise<unknown> => undefined;
  return {
    open(app) {
      for (const [path, answer] of files) app.get(path, answer);
    },

    routes(app, server) {
      const { readJson, HttpError, report } = server;
      const workspace = new Workspace(served, server.agents);
      const assistant = new Assistant(workspace);
      close = () => Promise.all([assistant.close(), workspace.close()]);
      addRunRoutes(app, server);

      app.get("/studio/file", async (c) => {
        const state = await workspace.read();
        return state.revision === c.req.query("unless") ? c.body(null, 204) : c.json(state);
      });

      app.put("/studio/file", async (c) => {
        const body = await readJson(c, having({ text: TEXT, revision: TEXT }));
        const { text, revision } = body as { text: string; revision: string };
        if (Buffer.byteLength(text) > MAX_FILE_BYTES) {
          throw new HttpError(413, "FILE_TOO_LARGE", `it is over ${MAX_FILE_BYTES >> 20} MiB`);
        }
        if (/\p{Surrogate}/u.test(text)) {
          throw new HttpError(400, "INVALID_INPUT", "it has half a character, which UTF-8 lacks");
        }
        const state = await workspace.write(text, revision).catch((error) => {
          const reason = reasonOf(error);
          throw reason ? new HttpError(500, "FILE_NOT_WRITTEN", reason) : error;
        });
        if (!state) throw new HttpError(409, "FILE_CHANGED", "it has changed on disk");
        return c.json(state);
      });

      app.post("/studio/check", async (c) => {
        const { text } = (await readJson(c, having({ text: TEXT }))) as { text: string };
        return c.json(workspace.check(text));
      });

      app.post("/studio/json", async (c) => {
        const { text } = (await readJson(c, having({ text: TEXT }))) as { text: string };
        return c.json({ problems: checkJson(text) });
      });

      app.get("/studio/library", (c) => c.json(workspace.library()));

      app.post("/studio/replay", async (c) => {
        const body = await readJson(c, having({ id: TEXT, definition: {} }));
        const { id, definition } = body as { id: string; definition: AgentDefinition };
        const diagnostics = validateAgent(definition, { all: true });
        const [first] = diagnostics;
        if (!first) return c.json(await store.replay(id, { definition }));
        const message = `${first.path || "definition"}: ${first.message}`;
        throw new HttpError(422, "INVALID_DEFINITION", message, { diagnostics });
      });

      app.post("/studio/assist", async (c) => {
        const body = await readJson(c, having({ text: TEXT, wish: TEXT }));
        const [{ text, wish }, { signal }] = [body as { text: string; wish: string }, c.req.raw];
        const proposal = await assistant.propose(text, wish, signal).catch((error) => {
          if (!signal.aborted) report(error);
          throw new HttpError(502, "MODEL_FAILED", messageOf(error));
        });
        return c.json(proposal);
      });
    },

    close: () => close(),
  };
}
