// REFLECT and DELIBERATE, which ask a model for JSON.

import assert from "node:assert/strict";
import { test } from "node:test";
import {
  assistant,
  failure,
  jsonReply,
  model,
  payload,
  question,
  reasoningWith,
  reply,
  scripted,
  user,
} from "../support/models.mjs";

const reflection = { model, mode: "verify", target: { result: assistant("4") } };
const passed = { assessment: { passed: true, summary: "" }, issues: [] };
const issue = { severity: "error", description: "wrong" };
const candidates = ["a", "b", "c"].map((id) => ({ id, result: assistant(id) }));
const deliberation = { model, candidates };
const chosen = { selectedCandidateIds: ["b"] };

const reflect = (answer, change) =>
  reasoningWith(scripted(answer)).reflect({ ...reflection, ...change });
const deliberate = (answer, change) =>
  reasoningWith(scripted(answer)).deliberate({ ...deliberation, ...change });

test("REFLECT sends instructions and the material, and takes usage from the provider only", async () => {
  const answer = {
    assessment: { passed: false, summary: "no", own: 1 },
    issues: [{ ...issue, own: 2 }],
  };
  const usage = { totalTokens: 3 };
  const provider = scripted(jsonReply({ ...answer, usage: { totalTokens: 9 }, own: 3 }, { usage }));
  const material = {
    messages: [],
    mode: "verify",
    target: { artifact: new Date(0) },
    criteria: [{ id: "c", description: "correct", weight: 0 }],
    memory: [{ id: "m", content: null }],
  };
  const { output } = await reasoningWith(provider).reflect({ memory: [], model, ...material });
  assert.deepEqual(output, { ...answer, usage });
  const [{ messages, ...rest }] = provider.requests;
  assert.deepEqual(rest, { model });
  assert.match(
    `${messages[0].role} ${messages[0].content}`,
    /^system .*JSON.*"assessment".*"issues"/s,
  );
  assert.deepEqual(messages.slice(1), [user(JSON.stringify(material))]);
});

test("fences of either case, or half of one, are removed", async () => {
  for (const [before, after] of [
    [" ```json\n", "\n``` "],
    ["```JSON", "```"],
    ["```", ""],
    ["", "```"],
  ]) {
    assert.deepEqual((await reflect(before + JSON.stringify(passed) + after)).output, passed);
  }
});

test("null for an optional field of a reply means that it is absent", async () => {
  const critique = {
    assessment: { passed: null, summary: "" },
    issues: [{ ...issue, suggestedFix: null }],
    revisedResult: null,
  };
  const critiqued = await reflect(jsonReply(critique), { mode: "critique" });
  assert.deepEqual(critiqued.output, { assessment: { summary: "" }, issues: [issue] });

  const assessments = [{ candidateId: "a", score: null, accepted: null, summary: null }];
  const result = { ...assistant("m"), metadata: null };
  const merge = { result, selectedCandidateIds: null, assessments, decisionSummary: null };
  const merged = await deliberate(jsonReply(merge), { mode: "merge" });
  assert.deepEqual(merged.output, { result: assistant("m"), assessments: [{ candidateId: "a" }] });
});

test("a selection answers with the caller's own message, whether or not the model wrote one", async () => {
  for (const result of [assistant("rewritten"), undefined]) {
    const answer = { selectedCandidateIds: ["c", "a"], decisionSummary: "why" };
    const { output } = await deliberate(jsonReply({ result, ...answer }), { selectCount: 2 });
    assert.equal(output.result, candidates[2].result);
    assert.deepEqual(output, { result: assistant("c"), ...answer });
  }
});

test("DELIBERATE takes mode, count and generation from its own defaults", async () => {
  const provider = scripted(jsonReply({ result: assistant("m") }));
  const defaults = {
    generation: { temperature: 1, topK: 1, seed: 1 },
    deliberate: { mode: "debate", selectCount: 9, generation: { topK: 2, seed: 2 } },
  };
  const { deliberate } = reasoningWith(provider, { defaults });
  const input = { ...deliberation, ...question, objective: "o", generation: { seed: 3 } };
  assert.deepEqual((await deliberate(input)).output, { result: assistant("m") });
  const sent = {
    messages: question.messages,
    objective: "o",
    selectCount: 1,
    mode: "debate",
    candidates,
  };
  assert.deepEqual(Object.entries(payload(provider.requests[0])), Object.entries(sent));
  assert.deepEqual(provider.requests[0].generation, { temperature: 1, topK: 2, seed: 3 });
  const selecting = await deliberate({ ...input, mode: "select" });
  assert.equal(failure(selecting), "INVALID_INPUT: selectCount is out of range");
});

test("a reply that was cut off is not read", async () => {
  const cut = jsonReply({ ...passed, ...chosen }, { finishReason: "length" });
  const incomplete = (what) =>
    `INCOMPLETE_MODEL_OUTPUT: ${what} requires a complete model response`;
  assert.equal(failure(await reflect(cut)), incomplete("Reflection"));
  assert.equal(failure(await deliberate(cut)), incomplete("Deliberation"));
});

test("prose, arrays and runaway nesting are not JSON objects", async () => {
  for (const content of ["Sure, it passes.", "[]", "", "```é€", [passed], '{"a":'.repeat(1e5)]) {
    const expected = "INVALID_MODEL_OUTPUT: Model must return a valid JSON object";
    assert.equal(failure(await reflect(reply(content))), expected);
  }
});

const criterion = { id: "c", description: "d" };
for (const [node, change, message] of [
  [reflect, { target: {} }, "target requires result, trajectory or artifact"],
  [reflect, { target: { trajectory: [{ id: "s", index: 0, type: "x" }] } }, "Invalid step type"],
  [reflect, { mode: undefined }, "Invalid reflection mode"],
  [reflect, { criteria: [criterion, criterion] }, "Duplicate criterion ID"],
  [reflect, { criteria: [{ ...criterion, weight: -1 }] }, "weight is out of range"],
  [deliberate, { candidates: [] }, "candidates must not be empty"],
  [deliberate, { candidates: [candidates[0], candidates[0]] }, "Duplicate candidate ID"],
  [deliberate, { candidates: [{ id: "a" }] }, "message must be an object"],
  [deliberate, { mode: "vote" }, "Invalid deliberation mode"],
  [deliberate, { mode: "merge", selectCount: 1 }, "selectCount requires select mode"],
  [deliberate, { selectCount: 4 }, "selectCount is out of range"],
  [deliberate, { objective: 1 }, "objective must be a string"],
]) {
  test(`${node.name} refuses its input: ${message}`, async () => {
    assert.equal(failure(await node(assert.fail, change)), `INVALID_INPUT: ${message}`);
  });
}

const assessed = (...assessments) => ({ ...chosen, assessments });
for (const [node, answer, message, change] of [
  [
    reflect,
    { ...passed, assessment: { passed: null, summary: "" } },
    "verify requires assessment.passed",
  ],
  [
    reflect,
    { ...passed, assessment: { passed: "yes", summary: "" } },
    "assessment.passed must be boolean",
  ],
  [reflect, { ...passed, issues: null }, "issues must be an array"],
  [reflect, { ...passed, issues: [{ ...issue, severity: "fatal" }] }, "Invalid issue severity"],
  [reflect, passed, "message must be an object", { mode: "revise" }],
  [deliberate, chosen, "message must be an object", { mode: "consensus" }],
  [deliberate, {}, "select requires exactly selectCount candidate IDs"],
  [deliberate, { selectedCandidateIds: ["z"] }, "Unknown selected candidate"],
  [deliberate, { selectedCandidateIds: ["a", "a"] }, "Duplicate selected ID"],
  [deliberate, { selectedCandidateIds: ["z", "z"] }, "Duplicate selected ID", { mode: "select" }],
  [
    deliberate,
    assessed({ candidateId: "a" }, { candidateId: "a" }),
    "Unknown or duplicate assessed candidate",
  ],
  [deliberate, assessed({ candidateId: "a", accepted: 1 }), "accepted must be boolean"],
]) {
  test(`${node.name} refuses a reply: ${message}`, async () => {
    assert.equal(
      failure(await node(jsonReply(answer), change)),
      `INVALID_MODEL_OUTPUT: ${message}`,
    );
  });
}
