// Servers on loopback, and a client for them.

import assert from "node:assert/strict";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { createAgentServer } from "@codesoul-co/ditto/server";
import { agent, harness, ref } from "../support/agent.mjs";
import { listen } from "../support/http.mjs";
import { temporaryDirectory } from "../support/process.mjs";
import { openRuns } from "../support/stores.mjs";

export const TOKEN = "a-token-for-tests";

export const ALL_ROUTES = ["runs", "threads", "chat", "openai", "mcp"];

/** The options of a server that trusts with every route whoever the header `x-user` names. */
export const withUsers = {
  authenticate: (request) => decodeURIComponent(request.headers.get("x-user") ?? ""),
  routes: ALL_ROUTES,
};

/** `start` gives one more instance on one store file, each with a store of its own. */
export function cluster(t) {
  const started = [];
  t.after(async () => {
    await Promise.all(started.map(({ server }) => server.close()));
    await Promise.all(started.map(({ store }) => store.close()));
  });
  const path = join(temporaryDirectory(t), "runs.sqlite");
  return async function start(agents, options) {
    const [store, errors] = [openRuns(path), []];
    const onError = (error) => errors.push(error);
    const settings = { agents: [agents].flat(), store, token: TOKEN, drainMs: 0, onError };
    const server = createAgentServer({ ...settings, ...options });
    started.push({ server, store });
    const url = await listen(t, server.listener);
    const as = (user) => clientOf(url, { "x-user": encodeURIComponent(user) });
    return { ...clientOf(url), as, url, server, store, errors };
  };
}

export const serve = (t, agents, options) => cluster(t)(agents, options);

export function clientOf(url, common = { authorization: `Bearer ${TOKEN}` }) {
  const request = (path, { headers, ...rest } = {}) =>
    fetch(url + path, { ...rest, headers: { ...common, ...headers } });
  /** The body, with `http` as its status. */
  const call = async (method, path, body) => {
    const isRaw = typeof body === "string" || body instanceof Uint8Array;
    const response = await request(path, { method, body: isRaw ? body : JSON.stringify(body) });
    return { ...(await response.json()), http: response.status };
  };
  return {
    request,
    get: (path) => call("GET", path),
    post: (path, body) => call("POST", path, body),
    remove: (path) => call("DELETE", path),
    async follow(id, lastEventId) {
      const headers = lastEventId === undefined ? {} : { "last-event-id": lastEventId };
      return readerOf(await request(`/runs/${id}/events`, { headers }));
    },
  };
}

/** `until` reads up to an event of that type, or to the end. `seen` has all that were read. */
export function readerOf(response) {
  assert.equal(response.status, 200);
  const chunks = response.body.pipeThrough(new TextDecoderStream()).getReader();
  const frames = [];
  let rest = "";
  const reader = {
    seen: [],
    lastId: undefined,
    close: () => chunks.cancel(),
    async until(type) {
      for (;;) {
        while (frames.length === 0) {
          const { value, done } = await chunks.read();
          if (done) return undefined;
          frames.push(...(rest + value).split("\n\n"));
          rest = frames.pop();
        }
        const frame = frames.shift();
        const data = /^data: (.*)/ms.exec(frame)?.[1];
        if (data === undefined) continue;
        reader.lastId = /^id: (.*)/.exec(frame)?.[1] ?? reader.lastId;
        reader.seen.push(JSON.parse(data));
        if (reader.seen.at(-1).type === type) return reader.seen.at(-1);
      }
    },
  };
  return reader;
}

export const refusal = ({ http, error }) => `${http} ${error?.code}`;

export async function eventually(condition) {
  const deadline = Date.now() + 60_000;
  while (!(await condition())) {
    assert.ok(Date.now() < deadline, `It never came true: ${condition}`);
    await setTimeout(5);
  }
}

/** A definition whose nodes run in order. Each gives `[its id, the run's input]` to `T.STEP`. */
export function inOrder(ids, fields) {
  const step = (id, at) => {
    const dependsOn = ids.slice(Math.max(0, at - 1), at);
    return { id, type: "T.STEP", dependsOn, input: [id, ref("input")], ...fields };
  };
  return agent({ nodes: ids.map(step), output: ref(`nodes.${ids.at(-1)}`) });
}

export const stepping = (definition, act = (given) => given) =>
  harness(definition, { nodes: { "T.STEP": act } });

/** Lasts until its call is aborted. */
export const hang = (_, { signal }) => setTimeout(2 ** 31 - 1, null, { signal });
