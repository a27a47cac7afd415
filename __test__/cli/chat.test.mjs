// `ditto chat`, from a pipe and at a terminal.

import assert from "node:assert/strict";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";
import { freePort } from "../support/redis.mjs";
import { skipWithoutProgram } from "../support/requirements.mjs";
import { assistant, chatting, DELEGATE, delegating, install } from "./assistant.mjs";
import { ANY_TOOL, chain, HOST, project, ref, toolNode } from "./support.mjs";

const chat = ["chat", "chat.json"];
const ADD = 'call add_task {"task":"Buy tea"}';
const tasks = ({ cwd }) =>
  existsSync(join(cwd, "tasks.txt")) ? readFileSync(join(cwd, "tasks.txt"), "utf8") : "";

test("each line is a stored run in one thread, which the printed line continues", async (t) => {
  const { ditto, shell, json } = await assistant(t);
  const first = await ditto([...chat, "--user", "Ada L"], { stdin: "\ufeffone\r\n\r\ntwo" });
  assert.deepEqual([first.code, first.stdout], [0, "Heard one\nHeard one + two\n"]);
  const [, again, thread] = /\nTo continue this chat: (.* --thread (\w+))\n$/.exec(first.stderr);
  const second = await shell(`echo three | ${again}`);
  assert.equal(second.stdout, "Heard one + two + three\n");
  assert.match(second.stderr, /\nThe thread \w+ has 4 messages/);
  assert.match((await ditto([...chat, "--thread", thread])).stderr, /\nThe thread \w+ is new/);
  const [latest, ...earlier] = await json(["runs"]);
  const { input, user } = await json(["runs", latest.id]);
  assert.deepEqual([input, user, earlier.length], [{ message: "three", thread }, "Ada L", 2]);

  for (const other of [
    ["--thread", thread, "--user", "Bob"],
    ["--user", "Ada L"],
  ])
    assert.equal((await ditto([...chat, ...other], { stdin: "four" })).stdout, "Heard four\n");
});

test("a tool's call and its result are shown, and no control code of either side", async (t) => {
  const { ditto } = await assistant(t, { "tasks.txt": "Tea\x1b[2J\x9b\nApprove?" });
  const { stdout, stderr } = await ditto(chat, { stdin: "call list_tasks {}\nESC[2J" });
  assert.match(stderr, /\n→ list_tasks {}\n← list_tasks "Tea\\u001b\[2J\\u009b\\nApprove\?"\n/);
  assert.match(stdout, /^Got: Tea\\u001b.*\+ \\u001b\[2J\n$/s);
  assert.ok(![..."\x1b\x9b"].some((control) => (stdout + stderr).includes(control)));
});

test("ingested documents are a tool", async (t) => {
  const files = {
    "chat.json": chatting({ tools: ["search_documents"] }),
    "notes/a.md": "Tea is green.",
  };
  const { ditto } = await assistant(t, files, ANY_TOOL);
  await ditto(["ingest", "notes"]);
  const { stdout } = await ditto(chat, { stdin: 'call search_documents {"query":"tea"}' });
  assert.match(stdout, /^Got: .*Tea is green/s);
});

test("a line of a pipe approves nothing: the turn waits, and resume ends it", async (t) => {
  const folder = await assistant(t);
  const { code, stderr } = await folder.ditto([...chat, "--thread", "t"], { stdin: `${ADD}\ny\n` });
  assert.deepEqual([code, tasks(folder), folder.requests.length], [3, "", 1]);
  const [, resume] = /To go on: (ditto resume \w+ --approve chat:1:add_task)\n/.exec(stderr);
  assert.equal((await folder.shell(resume)).stdout, "Got: Added\n");
  assert.equal(tasks(folder), "Buy tea\n");
  const { stdout } = await folder.ditto([...chat, "--thread", "t"], { stdin: "more" });
  assert.equal(stdout, `Heard ${ADD} + more\n`);
});

test("a failed turn tells its cause, and the chat goes on", async (t) => {
  const { ditto } = await assistant(t, { "chat.json": chatting({ maxSteps: 2 }) });
  const { code, stdout, stderr } = await ditto(chat, { stdin: "refuse\nrepeat x {}\nhello" });
  assert.deepEqual([code, stdout], [1, "Heard repeat x {} + hello\n"]);
  assert.match(
    stderr,
    /error: chat:1: PROVIDER_HTTP_ERROR: .*HTTP 401: Wrong key\n {2}hint: .*_API_KEY/,
  );
  assert.match(stderr, /error: .*no answer after 2 steps/);
});

test("a model server that does not run is named as the cause", async (t) => {
  const files = { "once.json": chatting({ retry: { maxAttempts: 1 } }) };
  const { ditto } = await assistant(t, files);
  const env = { DITTO_SHARED_PROVIDER_PRIMARY_BASE_URL: `http://127.0.0.1:${await freePort()}/v1` };
  const { code, stderr } = await ditto(["chat", "once.json"], { stdin: "hello", env });
  assert.equal(code, 1);
  assert.match(stderr, /\(ECONNREFUSED\)\n {2}hint: the model's server was not reached.*_BASE_URL/);
});

test("an agent node's whole value is shown as its answer, or as the lack of one", async (t) => {
  const { ditto, json, write } = await assistant(t);
  for (const output of [ref("nodes.chat"), undefined]) {
    const definition = chatting({ maxSteps: 1, thread: undefined });
    definition.graphs.main.output = output;
    write("chat.json", definition);
    const { code, stdout, stderr } = await ditto([...chat, "-q"], { stdin: "hi\ncall x {}" });
    assert.deepEqual([code, stdout], [1, "Heard hi\n"]);
    assert.match(stderr, /^error: The agent had no answer/m);
    const { exit, error } = await json(["run", "chat.json", "-i", '{"message":"call x {}"}']);
    assert.deepEqual([exit, error.code], [1, "MAX_STEPS"]);
  }
});

test("--json gives the thread and what became of each turn", async (t) => {
  const { json } = await assistant(t);
  const { thread, turns, exit } = await json([...chat, "--thread", "t"], { stdin: `hi\n${ADD}` });
  const [{ result }, { suspended }] = turns;
  assert.deepEqual(
    [thread, exit, result, suspended[0].id],
    ["t", 3, "Heard hi", "chat:1:add_task"],
  );
});

test("a definition without an agent node has its result printed", async (t) => {
  const nodes = [toolNode("a", "note", { text: ref("input.message") })];
  const { ditto } = project(t, { "chat.json": chain(nodes, ref("nodes.a.content")) }, ANY_TOOL);
  const { stdout, stderr } = await ditto([...chat, ...HOST], { stdin: "hi\nho" });
  assert.equal(stdout, "ok\nok\n");
  assert.match(stderr, /→ note {"text":"hi"}\n.*← note "ok"\n.*→ note {"text":"ho"}/s);
});

test("an agent node without a thread is warned of", async (t) => {
  const { ditto } = await assistant(t, { "chat.json": chatting({ thread: undefined }) });
  assert.match((await ditto(chat)).stderr, /warning: no agent node has a thread/);
});

test("a new user is told what to install, and then what to set", async (t) => {
  const folder = project(t);
  assert.match((await folder.ditto(["init"])).stderr, /\n {2}ditto chat chat.json /);
  assert.match((await folder.ditto(chat)).stderr, /hint: npm install @codesoul-co\/ditto\n/);
  install(folder);
  const { code, stderr } = await folder.ditto(chat, { stdin: "hi" });
  assert.deepEqual([code, existsSync(join(folder.cwd, ".ditto"))], [1, false]);
  assert.match(stderr, /error: no model is set/);
  const permitted = stderr.match(/(?<=add )\w+(?= to DITTO_SHARED_SANDBOX_ALLOW_TOOLS)/g);
  const lines = [...stderr.match(/DITTO_\w+=.*/g), `DITTO_SHARED_SANDBOX_ALLOW_TOOLS=${permitted}`];
  folder.write(".env", lines.join("\n"));
  const checked = await folder.ditto(["check", "chat.json", "--host", "chat.host.mjs"]);
  assert.equal(checked.stdout, "No problems\n");
});

test("an empty user or thread, and a line that is not UTF-8, are refused", async (t) => {
  const { ditto, requests } = await assistant(t);
  for (const option of ["--user", "--thread"])
    assert.equal((await ditto([...chat, option, ""], { stdin: "hi" })).code, 2);
  const { code, stderr } = await ditto(chat, { stdin: Buffer.from("\ufeffhi\n", "utf16le") });
  assert.deepEqual([code, requests], [1, []]);
  assert.match(stderr, /stdin: error: the file is not UTF-8/);
});

test("a signal ends a chat that reads a pipe", async (t) => {
  const { start, requests } = await assistant(t);
  const { child, says, ended } = start(chat, { stdin: "hang\nhello" });
  await says("Half");
  child.kill("SIGINT");
  assert.deepEqual([(await ended).code, requests.length], [130, 1]);
});

describe("at a terminal", {
  skip: skipWithoutProgram("script", "apt-get install bsdutils"),
}, () => {
  /** `type` waits for a text on the screen, and then presses keys. */
  function talk(folder, args = chat, env = {}) {
    const { child, says, ended } = folder.atTerminal(args, env);
    const type = async (awaited, keys) => {
      await says(awaited);
      child.stdin.write(keys);
    };
    return { type, says, ended };
  }

  test("an approval is asked, no goes to the model, and Ctrl-D leaves", async (t) => {
    const folder = await assistant(t);
    const { type, says, ended } = talk(folder);
    await type("> ", `${ADD}\r`);
    await says('"task": "Buy tea"');
    await type("Approve? [y/N] ", "n\r");
    await says("did not approve");
    assert.equal(tasks(folder), "");
    await type("> ", `${ADD}\r`);
    await type("Approve? [y/N] ", "y\r");
    await says('← add_task "Added"');
    await type("> ", "\x04");
    const { code, stdout: screen } = await ended;
    assert.deepEqual([code, tasks(folder), screen.split("Got: Added").length], [0, "Buy tea\n", 2]);
    assert.match(screen, /To continue this chat: ditto chat chat.json --thread \w+/);
  });

  test("Ctrl-C stops a reply, a question or a line, and not the chat", async (t) => {
    const folder = await assistant(t);
    const { type, says, ended } = talk(folder);
    await type("> ", "hang\r");
    await type("Half", "\x03");
    await says("This turn has not finished");
    await type("> ", `${ADD}\r`);
    await type("Approve? [y/N] ", "y\x03");
    await says("--approve chat:1:add_task");
    await type("> ", "oops\x03\x03");
    await type("Press Ctrl-D to leave", "hello\r");
    await type(`Heard ${ADD} + hello`, "\x04");
    assert.deepEqual([(await ended).code, tasks(folder)], [0, ""]);
  });

  test("a paste is one message, and what was typed ahead answers no question", async (t) => {
    const host = `
      import { existsSync } from "node:fs";
      import { setTimeout } from "node:timers/promises";
      export { tools } from "./chat.host.mjs";
      export async function beforeNode({ id }) {
        if (id !== "chat:1:add_task") return;
        console.log("held");
        while (!existsSync("go")) await setTimeout(10);
        await setTimeout(100);
      }`;
    const folder = await assistant(t, { "held.mjs": host });
    const { type, says, ended } = talk(folder, [...chat, "--host", "held.mjs"]);
    await type("> ", "one\rtwo\rthr");
    await type("thr", "ee\r");
    await says("Heard one\r\ntwo\r\nthree");
    await type("> ", `${ADD}\r`);
    await type("held", "y\ry");
    folder.write("go", "");
    await type("Approve? [y/N] ", "\r");
    await says("did not approve");
    await type("> y", "\x03\x04");
    assert.deepEqual([(await ended).code, tasks(folder)], [0, ""]);
  });

  test("a sub-agent's tools are shown and asked about, and its text is not the reply", async (t) => {
    const folder = await assistant(t, { "chat.json": delegating }, ANY_TOOL);
    const { type, ended } = talk(folder, [...chat, ...HOST], { NO_COLOR: "1", TERM: "dumb" });
    await type("> ", `${DELEGATE}\r`);
    await type("Approve? [y/N] ", "y\r");
    await type("Got: Got: paid 5", "\x04");
    const { stdout: screen } = await ended;
    assert.match(
      screen,
      /\n→ clerk {.*\n {2}→ pay {"amount":5}.*\n {2}← pay "paid 5"\r\nGot: Got/s,
    );
  });

  test("an MCP server that the node names is started, and outlives Ctrl-C", async (t) => {
    const server = join(import.meta.dirname, "../interaction/mcp-server.mjs");
    const files = {
      "chat.json": chatting({ tools: ["math/*"] }),
      "mcp.json": { mcpServers: { math: { command: process.execPath, args: [server] } } },
    };
    const folder = await assistant(t, files, { DITTO_SHARED_SANDBOX_ALLOW_MCP: "math" });
    const { type, ended } = talk(folder, [...chat, "--mcp", "mcp.json"]);
    await type("> ", "hang\r");
    await type("Half", "\x03");
    await type("> ", 'call add {"a":2,"b":3}\r');
    await type("Got: ", "\x04");
    assert.match((await ended).stdout, /← add .*5.*Got: .*5.*chat.json --mcp mcp.json --thread/s);
  });

  test("a second Ctrl-C leaves a tool that does not stop", async (t) => {
    const folder = await assistant(t, { "chat.json": chatting({ tools: ["slow"] }) }, ANY_TOOL);
    const { type, ended } = talk(folder, [...chat, ...HOST], { HANG: "deaf" });
    await type("> ", "call slow {}\r");
    await type("hanging", "\x03");
    await type("Press Ctrl-C again", "\x03");
    const { code, stdout: screen } = await ended;
    assert.deepEqual([code, screen.includes("To continue this chat")], [130, true]);
  });
});
