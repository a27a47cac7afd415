// Follows docs/getting-started.md with its own commands and code, on a scripted model.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { mkdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { project } from "../cli/support.mjs";
import { calls, says, startModel } from "../support/examples.mjs";
import { projectRoot } from "../support/process.mjs";
import { freePort } from "../support/redis.mjs";
import { skipWithoutProgram } from "../support/requirements.mjs";

const page = readFileSync(join(projectRoot, "docs/getting-started.md"), "utf8");
const blocks = (language) =>
  [...page.matchAll(new RegExp(`\`\`\`${language}\n(.*?)\`\`\``, "gs"))].map(([, text]) => text);

/** Calls a tool when asked to, and otherwise repeats what it was told first. */
function answer({ messages }) {
  const { role, content } = messages.at(-1);
  if (role === "tool") return says(content);
  if (content.includes("Remind")) return calls("add_task", { task: "Buy tea" });
  if (content.includes("list")) return calls("search_documents", { query: "tea" });
  return content.includes("date") ? calls("today", {}) : says(messages[1].content);
}

const skip = skipWithoutProgram("curl", "install curl");

test("each step of the guide does what it says", { skip }, async (t) => {
  const model = await startModel(t, answer);
  const { cwd, shell, write } = project(t);
  const read = (name) => readFileSync(join(cwd, name), "utf8");
  const type = (lines) => shell(lines.replaceAll("npx ", ""));
  mkdirSync(join(cwd, "node_modules/@codesoul-co"), { recursive: true });
  symlinkSync(projectRoot, join(cwd, "node_modules/@codesoul-co/ditto"));
  const [start, approve, record, remember, curl] = blocks("sh");
  const [tool, server] = blocks("js");

  assert.equal((await type(start)).code, 0);
  const { $schema: _, ...definition } = JSON.parse(read("chat.json"));
  assert.deepEqual(JSON.parse(blocks("json")[0]), definition);
  const address = `DITTO_SHARED_PROVIDER_PRIMARY_BASE_URL=${model.env.DITTO_SHARED_PROVIDER_PRIMARY_BASE_URL}`;
  const settings = `${blocks("ini")[0].replace("=openai", "=vllm")}${address}\n`;
  write(".env", read(".env").replace("add_task", "add_task,today") + settings);

  write("chat.host.mjs", `${read("chat.host.mjs")}tools.push(${tool.replace(/;\s*$/, "")});`);
  write("chat.json", read("chat.json").replace('"add_task"', '"add_task", "today"'));
  const dated = await type("echo 'Which date is it?' | ditto chat chat.json");
  assert.match(dated.stdout, /\w{3} \w{3} \d\d \d{4}/, dated.stderr);

  const approved = await type(approve);
  assert.match(approved.stderr, /--approve chat:1:add_task/);
  assert.deepEqual([approved.stdout, read("tasks.txt")], ["Added\n", "Buy tea\n"]);
  assert.match((await type(record)).stdout, /matches the run/);
  const remembered = await type(remember);
  assert.match(remembered.stdout, /^Remind me to buy tea\n.*What did I just ask for/s);

  write("handbook/tea.md", "Tea is served at four.");
  assert.equal((await type(/`(npx ditto ingest \w+)`/.exec(page)[1])).code, 0);
  write("chat.json", read("chat.json").replace('"today"', '$&, "search_documents"'));
  write(".env", read(".env").replace(",today", "$&,search_documents"));

  const port = await freePort();
  // With these routes, one server can also answer the guide's request to `ditto serve`.
  write("server.mjs", server.replace("authenticate: userOf", '$&, routes: ["chat", "openai"]'));
  write("login.mjs", 'export const userOf = ({ headers }) => headers.get("authorization");');
  const options = { cwd, env: { PORT: port }, stdio: ["ignore", "ignore", "inherit"] };
  const child = spawn(process.execPath, ["--env-file=.env", "server.mjs"], options);
  t.after(() => child.kill("SIGKILL"));
  while (!(await fetch(`http://127.0.0.1:${port}/health`).catch(() => {}))) {
    assert.equal(child.exitCode, null);
    await sleep(50);
  }
  const reply = await type(curl.replace("4000", port).replace("curl", "curl --noproxy '*'"));
  assert.match(JSON.parse(reply.stdout).choices[0].message.content, /Tea is served at four/);
});
