/** `/chat/:agent`: the UI message stream of the AI SDK, which `useChat` speaks. */

import type { Context } from "hono";
import type { SampleInput } from "../../../worker/infer/types.js";
import type { Env, Extension, ServerContext } from "../../context.js";
import { drained } from "../../errors.js";
import { departureOf, eventStream } from "../../event-stream.js";
import { readLooseJson } from "../../http.js";
import { Speaker } from "../speaker.js";
import { historyOf } from "./history.js";
import { Locks } from "./locks.js";
import { paths } from "./paths.js";
import { type Continuation, Reply } from "./reply.js";
import { readChatRequest } from "./request.js";
import { ChatRuns, hasEnded } from "./runs.js";
import { Turns } from "./turns.js";

const MAX_MISSED = 10_000;

export const chat: Extension = {
  paths,
  routes(app, server) {
    const [missed, locks] = [new MissedEnds(), new Locks()];
    const chatOf = (c: Context<Env>, thread = c.req.param("chat") as string) => {
      const { id } = server.agents.get(c.req.param("agent")).compiled.definition;
      return new ChatRuns(server, c.get("user"), id, thread);
    };

    app.post("/chat/:agent", async (c) => {
      const request = readChatRequest(await readLooseJson(c, server.limits));
      const turns = new Turns(chatOf(c, request.thread), locks);
      return server.runs.admit(c.get("user"), async () => {
        if (request.kind === "question")
          return streamReply(c, server, missed, await turns.ask(request, c.req.raw.signal));
        await turns.answer(request);
        return streamReply(c, server, missed, request.runId, request);
      });
    });

    app.get("/chat/:agent/:chat", async (c) => {
      const chat = chatOf(c);
      const newest = await chat.newest();
      if (newest && hasEnded(newest)) missed.delete(c.get("user"), newest.id);
      else if (newest) missed.add(c.get("user"), newest.id);
      return c.json({ messages: await historyOf(chat, newest) });
    });

    app.get("/chat/:agent/:chat/stream", (c) =>
      server.runs.admit(c.get("user"), async () => {
        const newest = await chatOf(c).newest();
        const isDue = newest && (missed.delete(c.get("user"), newest.id) || !hasEnded(newest));
        return isDue ? streamReply(c, server, missed, newest.id) : c.body(null, 204);
      }),
    );

    app.delete("/chat/:agent/:chat/stream", async (c) => {
      const chat = chatOf(c);
      const newest = await chat.newest();
      if (newest && !hasEnded(newest)) await chat.cancel(newest.id);
      return c.body(null, 204);
    });
  },
};

/**
 * The runs that a page has seen unfinished. A resume carries only the chat's id, and is told 204
 * once the turn has ended, which would leave such a page without the end of the reply.
 */
class MissedEnds {
  readonly #keys = new Set<string>();

  add(user: string | undefined, runId: string): void {
    this.#keys.add(`${runId} ${user ?? ""}`);
    if (this.#keys.size > MAX_MISSED) this.#keys.delete(this.#keys.values().next().value as string);
  }

  delete(user: string | undefined, runId: string): boolean {
    return this.#keys.delete(`${runId} ${user ?? ""}`);
  }
}

async function streamReply(
  c: Context<Env>,
  { runs, report }: ServerContext,
  missed: MissedEnds,
  runId: string,
  continuation?: Continuation,
): Promise<Response> {
  const user = c.get("user");
  const definition = await runs.definitionOf(user, runId);
  const reply = new Reply(runId, new Speaker(definition), continuation);
  const { signal, onCancel } = departureOf(c);
  const events = await runs.follow(user, runId, { signal });
  async function* frames() {
    let isWhole = false;
    try {
      for await (const event of events) {
        if (reply.needsRequest(event)) {
          const { calls } = await runs.calls(user, runId, { from: event.seq, limit: 1 });
          reply.addResults((calls[0]?.input as SampleInput | undefined)?.messages ?? []);
        }
        reply.add(event);
        isWhole = event.type === "end";
        const frames = isWhole ? "" : reply.take();
        if (frames) yield frames;
      }
    } catch (error) {
      report(error);
    } finally {
      if (!isWhole) missed.add(user, runId);
    }
    // A page takes a stream that just ends for a whole reply.
    if (!isWhole) reply.fail(drained(runId));
    yield `${reply.take()}data: [DONE]\n\n`;
  }
  return eventStream(frames(), { "x-vercel-ai-ui-message-stream": "v1" }, onCancel);
}
