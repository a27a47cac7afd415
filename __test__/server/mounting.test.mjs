// The server within other frameworks, and a browser's own client of its events.

import assert from "node:assert/strict";
import { test } from "node:test";
import { getRequestListener } from "@hono/node-server";
import Ajv from "ajv/dist/2020.js";
import { EventSource } from "eventsource";
import express from "express";
import { Hono } from "hono";
import { listen } from "../support/http.mjs";
import { clientOf, eventually, inOrder, refusal, serve, stepping } from "./support.mjs";

const echo = () => stepping(inOrder(["a"]));

async function assertServes(url) {
  const { get, post, follow } = clientOf(url, {
    authorization: "Bearer mounted",
    "content-type": "application/json",
  });
  assert.equal((await post("/runs", { id: "r", input: "é" })).http, 201);
  assert.deepEqual((await (await follow("r")).until("end")).run.result, ["a", "é"]);
  assert.equal(refusal(await post("/runs", { input: "x".repeat(2000) })), "413 BODY_TOO_LARGE");
  assert.equal(refusal(await get("/nothing")), "404 NOT_FOUND");
  assert.deepEqual((await get("/openapi.json")).servers, [{ url: new URL(url).pathname }]);
}

const options = { token: "mounted", limits: { bodyBytes: 1000 } };

for (const parsers of [[], [express.json()]]) {
  test(`under a path of Express, with ${parsers.length} body parsers`, async (t) => {
    const { server } = await serve(t, echo(), options);
    await assertServes(
      `${await listen(t, express().use("/agent", ...parsers, server.listener))}/agent`,
    );
  });
}

test("under a path of Hono", async (t) => {
  const { server } = await serve(t, echo(), { ...options, basePath: "/api/agent" });
  const app = new Hono().all("/api/agent/*", (c) => server.fetch(c.req.raw));
  const url = await listen(t, getRequestListener(app.fetch, { overrideGlobalObjects: false }));
  await assertServes(`${url}/api/agent`);
});

test("an EventSource gets each event as it is described, and then stops reconnecting", async (t) => {
  const beforeNode = ({ id }) => ({ suspend: id === "b" });
  const steps = stepping(inOrder(["a", "b"]));
  const { url, get, post } = await serve(t, steps, {
    authenticate: () => "ada",
    routes: ["runs"],
    beforeNode,
  });
  await post("/runs?wait=true", { id: "r" });
  await post("/runs/r/decisions", { approvals: { b: true } });
  const [source, events] = [new EventSource(`${url}/runs/r/events`), []];
  t.after(() => source.close());
  source.onmessage = ({ data }) => events.push(JSON.parse(data));
  await eventually(() => source.readyState === source.CLOSED);

  assert.deepEqual(
    events.filter(({ type }) => type === "end"),
    [events.at(-1)],
  );
  const { components } = await get("/openapi.json");
  const ajv = new Ajv({ strict: false });
  const isEvent = ajv.compile({ components, $ref: "#/components/schemas/Event" });
  for (const event of events) assert.ok(isEvent(event), JSON.stringify(event));
});
