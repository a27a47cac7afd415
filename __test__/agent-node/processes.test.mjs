// An agent node whose Workers are in another process, and one whose own process is killed.

import assert from "node:assert/strict";
import { fork } from "node:child_process";
import { once } from "node:events";
import { dirname } from "node:path";
import { test } from "node:test";
import {
  compileAgent,
  createDitto,
  createHttpTransport,
  createIpcTransport,
  failedNode,
} from "@codesoul-co/ditto";
import { temporaryStore } from "../runs/support.mjs";
import { config } from "../support/runtime.mjs";
import { token } from "../transports/support.mjs";
import { definition, ledgerOf, openShop } from "./shop.mjs";
import { toolResults } from "./support.mjs";

const WHOLE_TURN = ["model 1", "look", "model 4", "pay", "model 6"];
const idsOf = (calls) => calls.map(({ id }) => id);

function start(t, ...values) {
  const child = fork(new URL("shop-process.mjs", import.meta.url), values, { execArgv: [] });
  t.after(() => child.kill("SIGKILL"));
  return child;
}

function setUp(t) {
  const { store, path } = temporaryStore(t);
  const directory = dirname(path);
  return { store, path, directory, ledger: () => ledgerOf(directory) };
}

const transports = {
  HTTP: (_, url) => createHttpTransport({ id: "remote", url, token }),
  IPC: (channel) => createIpcTransport({ id: "remote", channel }),
};

for (const [kind, connect] of Object.entries(transports)) {
  /** An Agent that has no Worker of its own. */
  async function remoteShop(t, directory, fatal = "") {
    const child = start(t, directory, fatal);
    const [{ workers, url }] = await once(child, "message");
    const runtime = createDitto({ config, transports: [connect(child, url)] });
    t.after(() => runtime.close());
    for (const { address, capabilities } of workers)
      runtime.registerRemote({ address, capabilities, transportId: "remote" });
    return { compiled: compileAgent(definition), runtime };
  }

  test(`over ${kind}, tools, their errors, threads and approvals work as in one process`, async (t) => {
    const { directory, ledger } = setUp(t);
    const { compiled, runtime } = await remoteShop(t, directory);
    const run = (message, options) => compiled.run(runtime, message, { user: "ada", ...options });
    assert.match(toolResults(await run("Go")).join("|"), /^seen\|.*Jammed.*\|paid$/);
    assert.deepEqual(ledger(), WHOLE_TURN);
    await run("Go");
    assert.equal(ledger()[WHOLE_TURN.length], "model 8");

    await assert.rejects(run("Mail"), { code: "APPROVAL_REQUIRED" });
    const denied = await run("Mail", { onApproval: () => false });
    assert.match(toolResults(denied)[0], /APPROVAL_DENIED/);
    assert.ok(!ledger().includes("mail"));
    assert.equal(toolResults(await run("Mail", { onApproval: () => true }))[0], "sent");
  });

  test(`over ${kind}, a tool whose Worker is lost is uncertain, and the model hears nothing`, async (t) => {
    const { store, directory, ledger } = setUp(t);
    const doomed = await remoteShop(t, directory, "pay");
    const error = await store.run(doomed, "Go", { id: "r" }).catch((error) => error);
    assert.deepEqual([error.status, failedNode(error).nodeId], ["outcome_unknown", "chat:2:pay"]);
    assert.equal((await store.calls("r")).at(-1).nodeId, "chat:2:pay");

    const agent = await remoteShop(t, directory);
    await assert.rejects(store.resume(agent, "r"), { name: "UncertainGraphCheckpointError" });
    assert.deepEqual(idsOf((await store.get("r")).uncertain), ["chat:2:pay"]);
    const resolutions = { "chat:2:pay": { output: "receipt-7" } };
    assert.equal(toolResults(await store.resume(agent, "r", { resolutions })).at(-1), "receipt-7");
    assert.deepEqual(ledger(), WHOLE_TURN);
  });

  test(`over ${kind}, a model call whose Worker is lost needs no decision`, async (t) => {
    const { store, directory, ledger } = setUp(t);
    await assert.rejects(store.run(await remoteShop(t, directory, "model 4"), "Go", { id: "r" }));
    assert.equal((await store.resume(await remoteShop(t, directory), "r")).text, "Done");
    assert.deepEqual(ledger(), WHOLE_TURN.toSpliced(2, 0, "model 4"));
  });
}

for (const [at, fatal] of WHOLE_TURN.entries()) {
  const isRepeated = fatal !== "pay";
  test(`a run that is killed in "${fatal}" ${isRepeated ? "repeats" : "waits at"} that call alone`, async (t) => {
    const { store, path, directory, ledger } = setUp(t);
    const shop = openShop(directory);
    await store.create(shop, "Go", { id: "r", user: "ada" });
    assert.deepEqual(await once(start(t, directory, fatal, path), "exit"), [null, "SIGKILL"]);
    const { status, uncertain } = await store.get("r");
    assert.deepEqual([status, idsOf(uncertain)], ["interrupted", isRepeated ? [] : ["chat:2:pay"]]);

    const resolutions = Object.fromEntries(uncertain.map(({ id }) => [id, { output: "paid" }]));
    const value = await store.resume(shop, "r", { resolutions });
    assert.match(toolResults(value).join("|"), /^seen\|.*Jammed.*\|paid$/);
    assert.deepEqual(ledger(), isRepeated ? WHOLE_TURN.toSpliced(at, 0, fatal) : WHOLE_TURN);
    assert.deepEqual((await store.replay("r")).result, value);

    await shop.run("Go", { user: "ada" });
    assert.deepEqual(shop.requests.at(-3).messages.slice(0, -1), value.messages);
    await shop.close();
  });
}
