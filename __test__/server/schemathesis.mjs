// Tries the server against its own description, with generated requests. It needs
// `pip install schemathesis`. Further arguments go to `schemathesis run`.
//
//   node __test__/server/schemathesis.mjs

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import {
  asks,
  assistant,
  host,
  says,
  script,
  temporaryMemory,
  tool,
} from "../agent-node/support.mjs";
import { ref } from "../support/agent.mjs";
import { temporaryDirectory } from "../support/process.mjs";
import { serve, TOKEN } from "./support.mjs";

/** Most generated ids would name nothing, so these are mixed in. */
const CONFIG = `
[dictionaries.ids]
values = ["done", "waiting", "failed", "t"]

[dictionaries.agents]
values = ["test"]

[parameters]
"path.id" = { dictionary = "ids", probability = 0.7 }
"query.agent" = { dictionary = "agents", probability = 0.7 }
"path.agent" = { dictionary = "agents", probability = 0.7 }

# What a schema allows may still name no run, Agent or waiting call, or hold too large a number.
[checks.positive_data_acceptance]
expected-statuses = ["2xx", "404", "409", "422"]

# These follow others' protocols, whose rules the description names and does not repeat.
[[operations]]
include-path = ["/chat/{agent}", "/v1/chat/completions", "/mcp"]
headers = { Accept = "application/json, text/event-stream" }
checks.positive_data_acceptance.expected-statuses = ["2xx", "400", "404", "409", "422"]
`;

test("schemathesis finds no answer that the description does not allow", async (t) => {
  const definition = assistant({
    input: ref("input.message", "Hello"),
    thread: ref("input.thread", null),
    tools: ["pay"],
  });
  const answer = (request) =>
    script(
      request.messages.at(-1).content === "Pay" ? asks(["pay"]) : says("Hi"),
      says("Paid"),
    )(request);
  const tools = [tool("pay", () => "paid", { requiresApproval: true })];
  const faults = [];
  const onError = (error, { runId }) => runId === undefined && faults.push(error);
  const agent = host(definition, answer, { tools, memory: temporaryMemory(t) });
  const { url, post } = await serve(t, agent, { onError });
  for (const [id, message] of Object.entries({ done: "Hi", waiting: "Pay", failed: 7 }))
    await post("/runs?wait=true", { id, input: { message, thread: "t" } });

  const cwd = temporaryDirectory(t);
  writeFileSync(join(cwd, "schemathesis.toml"), CONFIG);
  const args = [
    "run",
    `${url}/openapi.json`,
    "--url",
    url,
    "--header",
    `Authorization: Bearer ${TOKEN}`,
  ];
  const stdio = ["ignore", "inherit", "inherit"];
  const child = spawn("schemathesis", [...args, "--checks", "all", ...process.argv.slice(2)], {
    cwd,
    stdio,
  });
  t.after(() => child.kill());
  const [code] = await once(child, "close");
  assert.deepEqual([code, faults], [0, []]);
});
