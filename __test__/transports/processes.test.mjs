// Runtimes in separate processes.

import assert from "node:assert/strict";
import { once } from "node:events";
import { readdirSync } from "node:fs";
import { describe, test } from "node:test";
import {
  createDitto,
  createHttpTransport,
  createIpcTransport,
  graph,
  NoWorkerAvailableError,
  TransportError,
} from "@codesoul-co/ditto";
import { temporaryDirectory } from "../support/process.mjs";
import { config, same } from "../support/runtime.mjs";
import { fileStore, forkWorker, token, unknown } from "./support.mjs";

const overIpc = ({ child, address }) =>
  createIpcTransport({ id: address.workerId, channel: child });
const overHttp = ({ url, address }, options) =>
  createHttpTransport({ id: address.workerId, url, token, ...options });

function controller(connect, remotes, options) {
  const runtime = createDitto({ config, transports: remotes.map((it) => connect(it)), ...options });
  for (const remote of remotes)
    runtime.registerRemote({ ...remote, transportId: remote.address.workerId });
  return runtime;
}

for (const [name, connect, remoteError, deathCodes] of [
  ["IPC", overIpc, "Worker invocation failed", /^(CHANNEL_CLOSED|WORKER_EXITED)$/],
  ["HTTP", overHttp, "Worker request failed (HTTP 500)", /^COMMUNICATION_ERROR$/],
]) {
  describe(name, () => {
    test("concurrent calls and Graphs reach the Worker, and what it throws stays there", async (t) => {
      const runtime = controller(connect, [await forkWorker(t, "a")]);
      const inputs = Array.from({ length: 50 }, (_, index) => ({ index, half: "\ud83d" }));
      const failing = assert.rejects(
        runtime.invoke("T.THROW", null),
        unknown("REMOTE_ERROR", remoteError),
      );
      assert.deepEqual(await Promise.all(inputs.map((it) => runtime.invoke("T.ECHO", it))), inputs);
      await failing;
      const { scope } = await runtime.run(
        graph("g").node("scope", "T.SCOPE", [], () => null),
        {},
      );
      assert.deepEqual([scope.graphId, scope.nodeId], ["g", "scope"]);
    });

    test("large values travel both ways as artifacts", async (t) => {
      const directory = temporaryDirectory(t);
      const runtime = controller(connect, [await forkWorker(t, "a", { directory })], {
        artifacts: fileStore(directory),
      });
      for (const [value, artifacts] of [
        ["small", 0],
        ["x".repeat(2 << 20), 2],
      ]) {
        assert.equal(await runtime.invoke("T.ECHO", value), value);
        assert.equal(readdirSync(directory).length, artifacts);
      }
    });

    test("a host's wrapper reads envelopes, and its own errors keep their identity", async (t) => {
      const denial = new Error("denied");
      const guarded = (remote) => {
        const inner = connect(remote);
        const invoke = (envelope, options) =>
          envelope.payload.value === "bad"
            ? Promise.reject(denial)
            : inner.invoke(envelope, options);
        return { ...inner, invoke };
      };
      const runtime = controller(guarded, [await forkWorker(t, "a")]);
      assert.equal(await runtime.invoke("T.ECHO", "good"), "good");
      await assert.rejects(runtime.invoke("T.ECHO", "bad"), same(denial));
    });

    for (const [policy, recoveryPolicy] of [
      ["no", undefined],
      ["the default", { maxAttempts: 2 }],
    ]) {
      test(`a Worker killed mid-call is not replaced under ${policy} recovery policy`, async (t) => {
        const remotes = await Promise.all([forkWorker(t, "a"), forkWorker(t, "b")]);
        const runtime = controller(connect, remotes, { recoveryPolicy });
        const outcome = runtime.invoke("T.DIE", "a");
        await assert.rejects(outcome, TransportError);
        await assert.rejects(outcome, {
          code: deathCodes,
          status: "outcome_unknown",
          workerId: "a",
        });
        assert.equal(await runtime.invoke("T.DIE", "a", { workerId: "b" }), "b");
        assert.deepEqual(
          runtime.workers().map(({ active }) => active),
          [0, 0],
        );
      });
    }

    test("a Worker killed mid-call is replaced when the policy allows a second run", async (t) => {
      const remotes = await Promise.all([forkWorker(t, "a"), forkWorker(t, "b")]);
      const exited = once(remotes[0].child, "exit");
      const runtime = controller(connect, remotes, {
        recoveryPolicy: { maxAttempts: 2, shouldRetry: () => true },
      });
      assert.equal(await runtime.invoke("T.DIE", "a"), "b");
      assert.deepEqual(await exited, [null, "SIGKILL"]);
    });
  });
}

test("IPC: a dead child's Worker leaves routing", async (t) => {
  const remote = await forkWorker(t, "a");
  const runtime = controller(overIpc, [remote]);
  remote.child.kill("SIGKILL");
  await once(remote.child, "exit");
  await assert.rejects(runtime.invoke("T.ECHO", 1), NoWorkerAvailableError);
});

test("IPC: a child that is told to stop answers what it accepted, and exits by itself", async (t) => {
  const remote = await forkWorker(t, "a", { serialization: "advanced" });
  const value = new Map([[1n, undefined]]);
  const stopping = (it) => {
    const inner = overIpc(it);
    const invoke = (...call) => [inner.invoke(...call), it.child.send("shutdown")][0];
    return { id: inner.id, invoke };
  };
  const exited = once(remote.child, "exit");
  assert.deepEqual(await controller(stopping, [remote]).invoke("T.ECHO", value), value);
  assert.deepEqual(await exited, [0, null]);
});

test("HTTP: a wrong token runs nothing", async (t) => {
  const remote = await forkWorker(t, "a");
  const intruder = controller((it) => overHttp(it, { token: "wrong" }), [remote]);
  await assert.rejects(
    intruder.invoke("T.DIE", "a"),
    unknown("REMOTE_ERROR", "Worker request failed (HTTP 401)"),
  );
  assert.equal(await controller(overHttp, [remote]).invoke("T.ECHO", "alive"), "alive");
});
