// Two instances of `ditto serve` on one Postgres.

import assert from "node:assert/strict";
import { test } from "node:test";
import { ANY_TOOL, chain, project, ref, toolNode } from "../../../__test__/cli/support.mjs";
import { turn } from "../../../__test__/support/threads.mjs";
import { place, until, urlWith } from "./support/database.mjs";
import { install } from "./support/install.mjs";

const wait = { ...toolNode("wait", "wait"), idempotent: true };
const files = {
  "agent.json": chain([toolNode("pay", "pay", { order: ref("input") }), wait], "done"),
  "host.mjs": `import { appendFileSync } from "node:fs";
    import { setTimeout } from "node:timers/promises";
    const tool = (name, act, more) => ({ name, inputSchema: { type: "object" }, ...more,
      execute: async (given, call) => ({ status: "success", content: await act(given, call) ?? "" }) });
    const hang = (_, { signal }) => console.log("hanging") ?? setTimeout(2 ** 31 - 1, "", { signal });
    export const tools = [
      tool("pay", ({ order }) => appendFileSync("effects.log", order + "\\n"), { requiresApproval: true }),
      tool("wait", process.env.HANG ? hang : () => {}),
    ];`,
};

test("either instance takes any request, and goes on when the other dies", {
  timeout: 240_000,
}, async (t) => {
  const { schema, sql, memory } = place(t);
  const folder = project(
    t,
    files,
    { ...ANY_TOOL, DITTO_SERVER_TOKEN: "a-token-for-tests" },
    install(t),
  );
  async function serve(env) {
    const store = urlWith({ search: `schema=${schema}` });
    const options = ["--host", "host.mjs", "--port", "0", "--json", "--store", store];
    const running = folder.start(["serve", "agent.json", ...options], { env });
    let said = "";
    running.child.stdout.on("data", (text) => {
      said += text;
    });
    await running.says("}\n");
    const { url } = JSON.parse(said);
    const headers = { authorization: "Bearer a-token-for-tests" };
    async function request(path, body) {
      const posted = body && { method: "POST", body: JSON.stringify(body) };
      const response = await fetch(url + path, { headers, ...posted });
      if (!response.ok) assert.fail(await response.text());
      return response;
    }
    return { ...running, request, ask: async (...values) => (await request(...values)).json() };
  }
  const [doomed, heir] = await Promise.all([serve({ HANG: "1" }), serve()]);

  /** Started on both at once, and approved on the one that then hangs. */
  async function hang(id) {
    const start = ({ ask }) => ask("/runs?wait=true", { id, input: id });
    const statuses = (await Promise.all([doomed, heir].map(start))).map(({ status }) => status);
    assert.deepEqual(statuses, ["suspended", "suspended"]);
    await doomed.ask(`/runs/${id}/decisions`, { approvals: { pay: true } });
    await doomed.says("hanging");
    assert.equal((await heir.ask(`/runs/${id}`)).status, "running");
  }

  await hang("unwanted");
  await heir.ask("/runs/unwanted/cancel", {});
  await until(t, async () => (await heir.ask("/runs/unwanted")).status === "cancelled");

  await hang("orphan");
  const events = await heir.request("/runs/orphan/events");
  doomed.child.kill("SIGKILL");
  await doomed.ended;
  await sql(
    "UPDATE $s.run_heads SET lease = '1 millisecond' WHERE lease > '0' AND id LIKE '%orphan'",
  );
  assert.match(await events.text(), /"result":"done"/);
  assert.deepEqual(folder.effects(), ["unwanted", "orphan"]);

  await (await memory()).store.write({ memories: [turn("", "chat", 1)] });
  assert.deepEqual(await heir.ask("/threads"), { threads: [{ id: "chat", turns: 1 }] });
  heir.child.kill("SIGTERM");
  const { code, stderr } = await heir.ended;
  assert.equal(code, 0, stderr);
});
