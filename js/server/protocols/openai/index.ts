/** `/v1`: OpenAI's chat completions. A model is an Agent, and the client keeps the history. */

import { createHash, randomUUID } from "node:crypto";
import type { RunAgent } from "../../../backends/runs/types.js";
import type { Extension } from "../../context.js";
import { departureOf, eventStream } from "../../event-stream.js";
import { readLooseJson } from "../../http.js";
import { invalid } from "../fields.js";
import { Speaker, speakersOf } from "../speaker.js";
import { completionChunks, errorBody, seconds, wholeCompletion } from "./completion.js";
import { paths } from "./paths.js";
import { readCompletionRequest } from "./request.js";

export const openai: Extension = {
  paths,
  errorBody: { prefix: "/v1/", of: errorBody },
  routes(app, { agents, runs, limits }) {
    const created = seconds(Date.now());
    const modelOf = ({ compiled }: RunAgent) => {
      return { id: compiled.definition.id, object: "model", created, owned_by: "ditto" };
    };
    app.get("/v1/models", (c) => c.json({ object: "list", data: agents.list().map(modelOf) }));
    app.get("/v1/models/:model", (c) => c.json(modelOf(agents.get(c.req.param("model")))));

    app.post("/v1/chat/completions", async (c) => {
      const request = readCompletionRequest(await readLooseJson(c, limits));
      const { model, messages } = request;
      const { definition } = agents.get(model).compiled;
      if (request.wantsJson && speakersOf(definition).length > 0)
        throw invalid(
          "response_format",
          `cannot be met: ${model} has no outputFormat, and answers in text`,
        );
      const user = c.get("user");
      const id = runIdOf(c.req.header("idempotency-key"));
      const { signal, onCancel } = departureOf(c);
      const completion = await runs.admit(user, async () => {
        await runs.start(user, { agent: model, input: { message: messages, thread: null }, id });
        const speaker = new Speaker(await runs.definitionOf(user, id));
        return { id, model, speaker, events: await runs.follow(user, id, { signal }) };
      });
      return request.isStreamed
        ? eventStream(completionChunks(completion, request.includesUsage), {}, onCancel)
        : c.json(await wholeCompletion(completion));
    });
  },
};

function runIdOf(idempotencyKey: string | undefined): string {
  const name = idempotencyKey && createHash("sha256").update(idempotencyKey).digest("hex");
  return `chatcmpl-${name ? name.slice(0, 32) : randomUUID()}`;
}
