// The token, origins and host names, users, and limits.

import assert from "node:assert/strict";
import { test } from "node:test";
import { createAgentServer } from "@codesoul-co/ditto/server";
import { assistant, host, says, temporaryMemory } from "../agent-node/support.mjs";
import { counting, temporaryStore } from "../runs/support.mjs";
import { harness, ref } from "../support/agent.mjs";
import { clientOf, hang, inOrder, refusal, serve, stepping, TOKEN, withUsers } from "./support.mjs";

const echo = () => stepping(inOrder(["a"]));

test("every route that is described, but /health, needs the token", async (t) => {
  const { url, get } = await serve(t, echo());
  const { paths } = await get("/openapi.json");
  const routes = Object.entries(paths).flatMap(([path, item]) =>
    Object.keys(item).map((method) => [method.toUpperCase(), path.replace(/\{\w+\}/g, "x")]),
  );
  assert.ok(routes.length > 10);
  for (const authorization of ["", "Bearer", `Bearer ${TOKEN}x`, TOKEN]) {
    for (const [method, path] of [...routes, ["GET", "/openapi.json"], ["GET", "/nothing"]]) {
      const { status } = await clientOf(url, { authorization }).request(path, { method });
      assert.equal(status, path === "/health" ? 200 : 401, `${method} ${path}`);
    }
  }
  assert.equal(
    (await clientOf(url, { authorization: `bearer ${TOKEN}` }).get("/agents")).http,
    200,
  );
});

test("a page of another origin drives nothing, unless that is listed", async (t) => {
  const app = "https://app.example.com";
  const { url, request, store } = await serve(t, echo(), { origins: [`${app}/`] });
  const start = async (headers) => (await request("/runs", { method: "POST", headers })).status;
  for (const origin of ["https://example.com", `${app}.example.org`, "http://127.0.0.1:1", "null"])
    assert.equal(await start({ origin }), 403, origin);
  assert.equal(await start({ origin: url, "sec-fetch-site": "cross-site" }), 403);
  assert.deepEqual(await store.list(), []);
  assert.equal(await start({ origin: url }), 201);
  assert.equal(
    await start({ origin: "https://proxy.example.com", "sec-fetch-site": "same-origin" }),
    201,
  );

  const asking = {
    "access-control-request-method": "POST",
    "access-control-request-headers": "authorization",
  };
  const preflight = (origin) =>
    fetch(`${url}/runs`, { method: "OPTIONS", headers: { origin, ...asking } });
  const [granted, refused] = [await preflight(app), await preflight("https://example.com")];
  assert.deepEqual(
    [granted.status, granted.headers.get("access-control-allow-headers")],
    [204, "authorization"],
  );
  assert.equal(refused.headers.get("access-control-allow-origin"), null);
  const { status, headers } = await fetch(`${url}/runs`, { headers: { origin: app } });
  assert.deepEqual([status, headers.get("access-control-allow-origin")], [401, app]);
});

test("with `hosts`, only a probe may call by another name", async (t) => {
  const { server } = await serve(t, echo(), { hosts: ["localhost"], authenticate: () => "ada" });
  const status = async (url) => (await server.fetch(new Request(url))).status;
  assert.equal(await status("http://localhost:8080/agents"), 200);
  assert.equal(await status("http://rebound.example.com/agents"), 403);
  assert.equal(await status("http://rebound.example.com/health"), 200);
});

test("users have ids of their own, and reach no other's run on any route", async (t) => {
  const { as, get, store } = await serve(t, harness(counting), withUsers);
  assert.equal(refusal(await get("/runs")), "401 UNAUTHORIZED");
  const names = ["ada", "Ada", "ada/r", "艾达", "x".repeat(500)];
  for (const [at, name] of names.entries()) {
    const run = await as(name).post("/runs?wait=true", { id: "r", input: at + 1 });
    assert.deepEqual(
      [run.http, run.id, run.result.length, run.user],
      [201, "r", at + 1, undefined],
    );
    assert.deepEqual(
      (await as(name).get("/runs")).runs.map(({ id }) => id),
      ["r"],
    );
  }
  assert.deepEqual((await as("ada").post("/runs/r/fork")).forkedFrom, { id: "r", iteration: 1 });

  const bob = as("bob");
  await store.run(harness(counting), 1, { id: "bob/r" });
  await store.run(harness(counting), 1, { id: "of-a-program", user: "bob" });
  for (const id of ["r", "ada%2Fr", "..%2Fada%2Fr"]) {
    for (const path of ["", "?wait=true", "/calls", "/boundaries", "/events"])
      assert.equal(refusal(await bob.get(`/runs/${id}${path}`)), "404 RUN_NOT_FOUND");
    for (const path of ["cancel", "resume", "decisions", "fork"])
      assert.equal(refusal(await bob.post(`/runs/${id}/${path}`)), "404 RUN_NOT_FOUND");
    assert.equal(refusal(await bob.get(`/runs?after=${id}`)), "404 RUN_NOT_FOUND");
  }
  assert.deepEqual((await bob.get("/runs")).runs, []);
});

test("the token reaches no run that has a user", async (t) => {
  const { get, store } = await serve(t, echo());
  await store.run(echo(), 1, { id: "ada/r", user: "ada" });
  await store.run(echo(), 1, { id: "by hand" });
  assert.deepEqual(
    (await get("/runs")).runs.map(({ id }) => id),
    ["by hand"],
  );
  assert.equal((await get("/runs/by%20hand")).status, "completed");
  assert.equal(refusal(await get("/runs/ada%2Fr")), "404 RUN_NOT_FOUND");
});

test("threads are a user's own, whatever the input says", async (t) => {
  const definition = assistant({ input: ref("input.message"), thread: ref("input.thread") });
  const chat = host(definition, ({ messages }) => says(`${messages.length}`), {
    memory: temporaryMemory(t),
  });
  const { as } = await serve(t, chat, withUsers);
  const [ada, bob] = [as("ada"), as("bob")];
  const input = { message: "Hello", thread: "a/b", user: "ada" };
  const say = async ({ post }) => (await post("/runs?wait=true", { input })).result.text;
  assert.deepEqual([await say(ada), await say(ada)], ["1", "3"]);
  assert.deepEqual((await bob.get("/threads")).threads, []);
  assert.equal(refusal(await bob.get("/threads/a%2Fb")), "404 THREAD_NOT_FOUND");
  assert.equal(refusal(await bob.remove("/threads/a%2Fb")), "404 THREAD_NOT_FOUND");
  assert.equal(await say(bob), "1");

  assert.deepEqual((await ada.get("/threads")).threads, [{ id: "a/b", turns: 2 }]);
  assert.equal((await ada.get("/threads/a%2Fb")).messages.length, 4);
  assert.equal((await ada.remove("/threads/a%2Fb")).turns, 2);
  assert.deepEqual([await say(ada), await say(bob)], ["1", "3"]);
  for (const id of ["%20", "x".repeat(5000)])
    assert.match(refusal(await ada.get(`/threads/${id}`)), /^40[04] /);
});

test("an `authenticate` that gives no name, or throws, lets nobody in", async (t) => {
  for (const authenticate of [() => true, () => ({ id: "ada" }), () => Promise.reject("down")]) {
    const { get, errors } = await serve(t, echo(), { authenticate });
    assert.deepEqual([refusal(await get("/runs")), errors.length], ["500 INTERNAL", 1]);
  }
});

test("a body past the limit is refused, whether or not it states its length", async (t) => {
  const { post, request } = await serve(t, echo(), { limits: { bodyBytes: 1000 } });
  const sized = (bytes) => `{"input":"${"x".repeat(bytes - 12)}"}`;
  assert.equal((await post("/runs", sized(1000))).http, 201);
  assert.equal(refusal(await post("/runs", sized(1001))), "413 BODY_TOO_LARGE");
  const unfinished = new ReadableStream({ start: (it) => it.enqueue(Buffer.alloc(2000, " ")) });
  const response = await request("/runs", { method: "POST", body: unfinished, duplex: "half" });
  assert.equal(response.status, 413);
});

test("runs past a limit are refused and not stored, and one user cannot take all places", async (t) => {
  const limits = { runs: 3, runsPerUser: 2 };
  const { as, store } = await serve(t, stepping(inOrder(["a"]), hang), { ...withUsers, limits });
  const start = async (user, id) => (await as(user).post("/runs", { id })).http;
  const statuses = [];
  for (const [user, id] of ["a1", "a2", "a3", "b1", "b2", "a1"])
    statuses.push(await start(user, id));
  assert.deepEqual([statuses, (await store.list()).length], [[201, 201, 429, 201, 429, 200], 3]);
  await as("a").post("/runs/1/cancel?wait=true");
  assert.equal(await start("b", "2"), 201);
});

test("`routes` leaves the others out, also of the description", async (t) => {
  const { get } = await serve(t, echo(), { routes: ["threads"] });
  assert.equal(refusal(await get("/runs")), "404 NOT_FOUND");
  const paths = Object.keys((await get("/openapi.json")).paths);
  assert.deepEqual(paths, ["/health", "/agents", "/threads", "/threads/{id}"]);
});

test("a user who logs in may only chat, unless `routes` says more", async (t) => {
  const { authenticate } = withUsers;
  const { as, store } = await serve(t, echo(), { authenticate });
  const { get, request } = as("ada");
  const served = Object.keys((await get("/openapi.json")).paths);
  assert.deepEqual(
    served.filter((path) => !path.startsWith("/chat/")),
    ["/health", "/agents"],
  );
  const { paths } = await (await serve(t, echo())).get("/openapi.json");
  for (const path of Object.keys(paths).filter((path) => !served.includes(path))) {
    for (const method of Object.keys(paths[path])) {
      const response = await request(path.replace(/\{\w+\}/g, "x"), { method });
      assert.equal(response.status, 404, `${method} ${path}`);
      assert.match((await response.json()).error.message, /routes does not list "\w+"/);
    }
  }
  assert.deepEqual(await store.list(), []);
});

test("a server with a mistaken option does not start", (t) => {
  const sound = { agents: [echo()], store: temporaryStore(t).store, token: TOKEN };
  for (const [change, cause] of [
    [{ token: "" }, /DITTO_SERVER_TOKEN/],
    [{ token: "two words" }, /spaces/],
    [{ agents: [echo(), echo()] }, /Two Agents/],
    [{ agents: [Promise.resolve()] }, /createAgent/],
    [{ store: undefined }, /run store/],
    [{ origins: ["*"] }, /not an origin/],
    [{ routes: ["run"] }, /no "run"/],
    [{ limits: { run: 1 } }, /no "run"/],
    [{ limits: { runs: Number.NaN } }, /limits.runs/],
    [{ retentionMs: "7" }, /retentionMs/],
  ])
    assert.throws(() => createAgentServer({ ...sound, ...change }), cause);
});
