// Runs the example applications as their users do: as processes, configured by the environment.

import { execFile } from "node:child_process";
import { cpSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { listen } from "./http.mjs";
import { projectRoot, temporaryDirectory } from "./process.mjs";
import { skipWithoutRedis } from "./redis.mjs";
import { skipBeforeNode24 } from "./requirements.mjs";

/** The `skip` option of a test of an application: they are TypeScript, and use Redis. */
export const skipWithoutApplications = () => skipBeforeNode24() || skipWithoutRedis();

/** A choice of the OpenAI protocol, with text or with a value as JSON. */
export function says(content, finishReason = "stop") {
  const text = typeof content === "string" ? content : JSON.stringify(content);
  return { message: { role: "assistant", content: text }, finish_reason: finishReason };
}

/** A choice that calls one tool. */
export function calls(name, args) {
  const called = { name, arguments: JSON.stringify(args) };
  const tool_calls = [{ id: "call-1", type: "function", function: called }];
  return { message: { role: "assistant", content: null, tool_calls }, finish_reason: "tool_calls" };
}

/** The stages that a task showed to the model, by name. */
export const stagesIn = (request) => JSON.parse(request.messages.at(-1).content);

/**
 * A model server on loopback. `model.answer(request)`, which may be async and may be replaced, gives
 * a choice or an HTTP status. `requests` are the bodies so far, and `env` selects the server.
 */
export async function startModel(t, answer) {
  const model = { answer, requests: [] };
  const origin = await listen(t, async (incoming, response) => {
    const request = await json(incoming);
    model.requests.push(request);
    const choice = await model.answer(request);
    if (typeof choice === "number") response.writeHead(choice).end();
    else response.end(JSON.stringify({ choices: [choice] }));
  });
  model.env = {
    DITTO_SHARED_PROVIDERS: "primary",
    DITTO_SHARED_PROVIDER_PRIMARY_BASE_URL: `${origin}/v1`,
    DITTO_SHARED_PROVIDER_PRIMARY_API_KEY: "scripted-key",
    DITTO_SHARED_SANDBOX_ALLOW_NETWORK: origin,
    DITTO_WORKER_INFER_MODEL_PROVIDER: "primary",
    DITTO_WORKER_INFER_MODEL: "scripted",
  };
  return model;
}

/** A working directory with the project's `ditto.yaml`, removed when the test ends. */
export function workingDirectory(t) {
  const directory = temporaryDirectory(t);
  cpSync(join(projectRoot, "ditto.yaml"), join(directory, "ditto.yaml"));
  return directory;
}

/** The program that `npm run <script>` starts. */
export function entryOf(script) {
  const { scripts } = JSON.parse(readFileSync(join(projectRoot, "package.json"), "utf8"));
  return join(projectRoot, scripts[script].split(" ").at(-1));
}

/**
 * Runs Node with `values`, and with no environment but PATH and `env`. It never rejects, and gives
 * `{ code, signal, stdout, stderr }`. The promise's `child` is the process.
 */
export function runNode(values, { cwd, env }) {
  const options = { cwd, env: { PATH: process.env.PATH, ...env }, timeout: 300_000 };
  let child;
  const ended = new Promise((resolve) => {
    child = execFile(process.execPath, values, options, (_error, stdout, stderr) =>
      resolve({ code: child.exitCode, signal: child.signalCode, stdout, stderr }),
    );
  });
  return Object.assign(ended, { child });
}
