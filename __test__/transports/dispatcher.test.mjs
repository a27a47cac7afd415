import assert from "node:assert/strict";
import { test } from "node:test";
import {
  createHttpProvider,
  createHttpTransport,
  createWorkerHttpHandler,
} from "@codesoul-co/ditto";
import { Agent, setGlobalDispatcher } from "undici";
import { anywhere, call, hello, REPLIES } from "../providers/support.mjs";
import { listen } from "../support/http.mjs";
import { echoing, envelope, result, token } from "./support.mjs";

test("model and Worker traffic both go through the host's global dispatcher", async (t) => {
  const baseUrl = await listen(t, (_, response) => response.end(JSON.stringify(REPLIES.anthropic)));
  const provider = createHttpProvider({ kind: "anthropic", baseUrl, sandbox: anywhere });
  const origin = await listen(t, createWorkerHttpHandler(echoing(), { token }));
  const transport = createHttpTransport({ id: "http", url: `${origin}/ditto/invoke`, token });

  const paths = [];
  const recording = (dispatch) => (request, handler) => {
    paths.push(request.path);
    return dispatch(request, handler);
  };
  setGlobalDispatcher(new Agent().compose(recording));
  assert.equal((await provider.invoke(hello, call())).message.content, "ok");
  assert.deepEqual(await transport.invoke(envelope()), result());
  assert.deepEqual(paths, ["/messages", "/ditto/invoke"]);
});
