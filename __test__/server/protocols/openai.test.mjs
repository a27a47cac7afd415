import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { agent, ref } from "../../support/agent.mjs";
import { skipBeforeNode24 } from "../../support/requirements.mjs";
import {
  asks,
  INSTRUCTIONS,
  outage,
  says,
  script,
  serveShop,
  shop,
  shopNode,
  until,
} from "./shop.mjs";

const skip = skipBeforeNode24();
const { OpenAI } = skip || (await import("openai"));

async function connect(t, model, options) {
  const served = await serveShop(t, model, options);
  const client = new OpenAI({ baseURL: `${served.url}/v1`, apiKey: "ada" });
  const request = (more) => ({
    model: "shop",
    messages: [{ role: "user", content: "Hi" }],
    ...more,
  });
  return {
    ...served,
    client,
    whole: (more, options) => client.chat.completions.create(request(more), options),
    stream: (more) => client.chat.completions.stream(request(more)),
  };
}

const replyOf = ({ choices: [{ message, finish_reason }] }) => [message.content, finish_reason];
const looking = script(asks(["find_order", { id: "A17" }]), says("It has left."));

describe("the OpenAI client", { skip }, () => {
  test("lists the Agents as models", async (t) => {
    const { client } = await connect(t, looking, {
      definitions: [shop(), shop({}, { id: "other" })],
    });
    assert.deepEqual(
      (await client.models.list()).data.map(({ id }) => id),
      ["shop", "other"],
    );
    assert.equal((await client.models.retrieve("other")).object, "model");
    await assert.rejects(client.models.retrieve("gpt"), { status: 404, code: "model_not_found" });
  });

  test("gets the same answer and usage whole and streamed, and leaves no thread", async (t) => {
    const { whole, stream, read } = await connect(t, looking);
    const streamed = stream({ stream_options: { include_usage: true } }).finalChatCompletion();
    for (const completion of [await whole({ seed: 2 ** 63, tools: [] }), await streamed]) {
      assert.deepEqual(replyOf(completion), ["It has left.", "stop"]);
      const { prompt_tokens, completion_tokens, total_tokens } = completion.usage;
      assert.deepEqual([prompt_tokens, completion_tokens, total_tokens], [6, 2, 8]);
      assert.equal((await read(`/runs/${completion.id}`)).result, "It has left.");
    }
    assert.deepEqual(await read("/threads"), { threads: [] });
  });

  test("gets words as they are written, each step's in a paragraph", async (t) => {
    const first = {
      ...asks(["find_order", { id: "A" }]),
      message: { role: "assistant", content: "Wait." },
    };
    const served = await connect(
      t,
      script(first, says("One two", { steps: ["One ", () => gate.pass(), "two"] })),
    );
    const gate = served.gate();
    let text = "";
    for await (const { choices } of await served.whole({ stream: true })) {
      text += choices[0].delta.content ?? "";
      if (text.endsWith("One ")) gate.open();
    }
    assert.equal(text, "Wait.\n\nOne two");
  });

  test("has its history, images and tool turns passed on behind the instructions", async (t) => {
    const { whole, requests } = await connect(t, () => says("Yes."));
    const call = {
      id: "c",
      type: "function",
      function: { name: "clock", arguments: '{"zone":"UTC"}' },
    };
    const image = (url) => ({ type: "image_url", image_url: { url } });
    await whole({
      messages: [
        { role: "developer", content: "Be brief." },
        { role: "assistant", content: null, tool_calls: [call] },
        { role: "tool", tool_call_id: "c", content: "Noon" },
        {
          role: "user",
          content: [image("data:image/png;base64,AAAA"), image("https://shop.test/a.webp?s=1")],
        },
      ],
    });
    const actionRequests = [{ id: "c", name: "clock", arguments: { zone: "UTC" } }];
    assert.deepEqual(requests[0].messages, [
      { role: "system", content: INSTRUCTIONS },
      { role: "system", content: "Be brief." },
      { role: "assistant", content: "", metadata: { actionRequests } },
      { role: "tool", content: "Noon", metadata: { actionRequestId: "c" } },
      {
        role: "user",
        content: [
          { type: "image", mediaType: "image/png", data: "AAAA" },
          { type: "image", mediaType: "image/webp", url: "https://shop.test/a.webp?s=1" },
        ],
      },
    ]);
  });

  test("is told of an answer that was cut off", async (t) => {
    const { whole, stream } = await connect(t, () => says("It h", { finishReason: "length" }));
    for (const completion of [await whole(), await stream().finalChatCompletion()])
      assert.deepEqual(replyOf(completion), ["It h", "length"]);
  });

  test("gets a result that is no text as JSON", async (t) => {
    const node = shopNode({ outputFormat: { schema: { type: "object" } } });
    const definitions = [
      agent({ nodes: [node], output: ref("nodes.chat.output") }, { id: "shop" }),
    ];
    const { whole, stream } = await connect(t, () => says('{ "ok": true }'), { definitions });
    const json = { response_format: { type: "json_object" } };
    for (const completion of [await whole(json), await stream(json).finalChatCompletion()])
      assert.deepEqual(replyOf(completion), ['{"ok":true}', "stop"]);
  });

  test("gets a list of answers as JSON, also when it has only one", async (t) => {
    const output = [ref("nodes.chat")];
    const definitions = [agent({ nodes: [shopNode()], output }, { id: "shop" })];
    const { whole } = await connect(t, () => says("Hello"), { definitions });
    const [content] = replyOf(await whole());
    assert.deepEqual(
      JSON.parse(content).map(({ text }) => text),
      ["Hello"],
    );
  });

  test("gets the words of the branch that a condition chose, and of a SAMPLE node", async (t) => {
    const input = { model: { model: "m" }, messages: ref("input.message") };
    const main = {
      nodes: [shopNode(), { id: "plain", type: "INFER.REASONING.SAMPLE", input }],
      conditions: [
        { from: "@input", to: "chat", when: false },
        { from: "@input", to: "plain", when: true },
      ],
      output: ref("nodes.chat.text", ref("nodes.plain.output.message.content")),
    };
    const model = () => says("One two", { steps: ["One ", gate.pass, "two"] });
    const served = await connect(t, model, { definitions: [agent(main, { id: "shop" })] });
    const gate = served.gate();
    assert.equal(await served.stream().on("content", gate.open).finalContent(), "One two");
  });

  test("never gets two attempts' words as one answer", async (t) => {
    let heard;
    const firstWords = ["It h", () => until(() => heard)];
    const replies = [];
    const { stream } = await connect(t, () => replies.shift());
    const contentOf = (...attempts) => {
      heard = false;
      replies.push(...attempts);
      return stream()
        .on("content", () => {
          heard = true;
        })
        .finalContent();
    };
    const broken = says("", { steps: [...firstWords, outage] });
    assert.equal(await contentOf(broken, says("It has left.")), "It has left.");
    const changed = { code: "reply_changed" };
    await assert.rejects(contentOf(broken, says("Gone.")), changed);
    await assert.rejects(contentOf(broken, says("It")), changed);
    await assert.rejects(contentOf(says("Rewritten", { steps: firstWords })), changed);
  });

  test("is told which calls wait, and with its key gets the answer after the decision", async (t) => {
    const { whole, stream, read, refunds } = await connect(
      t,
      script(asks(["refund", { id: "A" }]), says("Done.")),
    );
    await assert.rejects(stream().finalContent(), { code: "run_suspended" });
    const keyed = () => whole({}, { headers: { "Idempotency-Key": "k" } });
    const { status, code, error } = await keyed().catch((error) => error);
    assert.deepEqual(
      [status, code, error.suspended[0].input.call.name],
      [422, "run_suspended", "refund"],
    );
    await read(`/runs/${error.runId}/decisions`, { approvals: { [error.suspended[0].id]: true } });
    assert.deepEqual(replyOf(await keyed()), ["Done.", "stop"]);
    assert.deepEqual([refunds, (await read("/runs")).runs.length], [["A"], 2]);
  });

  test("may limit its tools, as long as it demands no call", async (t) => {
    const { whole } = await connect(t, () => says("Yes."));
    const choosing = (mode) =>
      whole({ tool_choice: { type: "allowed_tools", allowed_tools: { mode, tools: [] } } });
    assert.deepEqual(replyOf(await choosing("auto")), ["Yes.", "stop"]);
    await assert.rejects(choosing("required"), { status: 400, param: "tool_choice" });
  });

  test("is not shown the input of a model call that waits", async (t) => {
    const beforeNode = ({ id }) => ({ suspend: id === "chat:1" });
    const { whole } = await connect(t, assert.fail, { beforeNode });
    const { error } = await whole().catch((error) => error);
    assert.deepEqual(error.suspended, [{ id: "chat:1", node: "INFER.REASONING.SAMPLE" }]);
  });

  test("is refused before a run starts or not at all, as it repeats a 429", async (t) => {
    const model = () => says("Yes.", { steps: [gate.pass] });
    const served = await connect(t, model, { limits: { streams: 2 } });
    const gate = served.gate();
    let refused = 0;
    const ask = () => served.whole({}, { maxRetries: 0 }).catch(() => refused++);
    const asked = Promise.all([1, 2, 3, 4, 5].map(ask));
    await until(() => refused === 3);
    gate.open();
    await asked;
    assert.equal((await served.read("/runs")).runs.length, 2);
  });

  test("does not repeat a run that failed", async (t) => {
    const { whole, stream, read } = await connect(t, outage);
    await assert.rejects(whole(), { status: 424, code: "run_failed", type: "server_error" });
    await assert.rejects(stream().finalContent(), { code: "run_failed" });
    assert.equal((await read("/runs")).runs.length, 2);
  });

  test("gets each refusal in its own shape", async (t) => {
    const { client, whole, read } = await connect(t, assert.fail, { limits: { bodyBytes: 2000 } });
    const user = (content) => ({ messages: [{ role: "user", content }] });
    for (const [request, param] of [
      [{ messages: [] }, "messages"],
      [{ messages: [{ role: "robot", content: "" }] }, "messages[0].role"],
      [user(7), "messages[0].content"],
      [
        user([{ type: "image_url", image_url: { url: "a.png" } }]),
        "messages[0].content[0].image_url.url",
      ],
      [
        user([{ type: "input_audio", input_audio: { data: "AAAA", format: "ogg" } }]),
        "messages[0].content[0].input_audio.format",
      ],
      [{ n: 2 }, "n"],
      [{ tool_choice: "required" }, "tool_choice"],
      [{ response_format: { type: "json_object" } }, "response_format"],
    ])
      await assert.rejects(whole(request), { status: 400, type: "invalid_request_error", param });
    await assert.rejects(whole({ model: "gpt" }), OpenAI.NotFoundError);
    await assert.rejects(whole(user("x".repeat(3000))), { status: 413, code: "body_too_large" });
    await assert.rejects(client.withOptions({ apiKey: "eve" }).models.list(), {
      status: 401,
      type: "authentication_error",
    });
    assert.deepEqual((await read("/runs")).runs, []);
  });
});
