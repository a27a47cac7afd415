// No slip in a request, and no value from outside, gives one user another's records.

import assert from "node:assert/strict";
import { test } from "node:test";
import { createAgent, createMemory, createMemoryWorker } from "@codesoul-co/ditto";
import {
  createMilvusSearchProvider,
  createRetrievalWorker,
  RetrievalTargetRegistry,
} from "@codesoul-co/ditto-retrieval";
import {
  createMemoryRetrievalProvider,
  createRetrievalMemorySearchProvider,
  RemoteRetrievalSearchProvider,
} from "@codesoul-co/ditto-retrieval/adapters/memory";
import { chain, project, ref } from "../cli/support.mjs";
import { open } from "./support.mjs";

async function withUsers(t) {
  const opened = open(t);
  const draft = (user) => ({ key: user, content: `${user} salary`, metadata: { user } });
  const [{ id }] = await opened.save(draft("alice"), draft("bob"));
  return { ...opened, id };
}

const filter = { user: "bob" };

test("the store refuses a field that it does not know, and changes nothing", async (t) => {
  const { memory, store, id } = await withUsers(t);
  const before = await store.query({});
  for (const [method, request, message] of [
    ["search", { query: "", filters: filter }, /^Unknown field filters: did you mean "filter"/],
    ["search", { query: "", namespace: "bob" }, /namespace: .* belongs in "filter"/],
    ["query", { where: filter }, /where/],
    ["query", { orderBy: [{ field: "user", dir: "desc" }] }, /dir/],
    ["query", { filter: new Map(Object.entries(filter)) }, /plain object/],
    ["query", { filter: Promise.resolve(filter) }, /plain object/],
    ["get", { ids: [id], filter }, /filter: expected one of: ids, keys/],
    ["delete", { ids: [id], filter }, /filter/],
    ["write", { memories: [{ content: 1 }], namespace: "bob" }, /namespace/],
    ["write", { memories: [{ content: 1, user: "bob" }] }, /user: .* belongs in "metadata"/],
    ["update", { memories: [{ id, content: 1, metdata: {} }] }, /"metadata"/],
  ]) {
    await assert.rejects(store[method](request), { code: "INVALID_INPUT", message });
    for (const client of [memory, createMemory({ store: { ...store } })]) {
      const { error } = await client[method](request);
      assert.equal(error.code, "INVALID_INPUT");
      assert.match(error.message, message);
    }
  }
  assert.deepEqual(await store.query({ unset: undefined }), before);
});

test("an adapter refuses a field that it would drop", async (t) => {
  const { store } = await withUsers(t);
  const [target, query] = [{ name: "notes" }, { content: "salary" }];
  const provider = createMemoryRetrievalProvider(store);
  const milvus = createMilvusSearchProvider({
    collection: "notes",
    vectorField: "vector",
    outputFields: [],
    search: assert.fail,
    mapHit: assert.fail,
  });
  for (const slip of [{ filters: filter }, { target: { ...target, namespaces: "bob" } }]) {
    for (const each of [provider, milvus]) {
      const refusal = { code: "RETRIEVAL_INVALID_INPUT", message: /did you mean/ };
      await assert.rejects(each.search({ query, target, ...slip }), refusal);
    }
  }
  for (const search of [
    createRetrievalMemorySearchProvider({ provider, target }),
    new RemoteRetrievalSearchProvider({ target, runtime: { invoke: assert.fail } }),
  ]) {
    const { error } = await createMemory({ store, search }).search({ query: "", filters: filter });
    assert.equal(error.code, "INVALID_INPUT");
  }
});

async function run(t, worker, node, input) {
  const agent = await createAgent(chain([{ id: "find", ...node }]), { workers: { worker } });
  t.after(() => agent.close());
  return agent.run(input);
}

const searching = (input) => ({ type: "MEMORY.SEARCH", input });
const filtering = (filter) => searching({ query: "salary", filter });
const operation = ($op, ...args) => ({ $op, args });
const user = ref("input.user");
const everyone = { gte: "" };

test("an object that a reference gives for one filter value fails the call", async (t) => {
  const { store } = await withUsers(t);
  const worker = createMemoryWorker({ store });
  for (const node of [
    filtering({ user }),
    filtering({ user: { $ref: "input.absent", default: user } }),
    filtering({ user: operation("first", [user]) }),
    filtering({ user: operation("if", true, user, everyone) }),
    filtering(operation("merge", {}, { user })),
    filtering({ $ref: "input.absent", default: { user } }),
    searching(operation("merge", { query: "salary" }, { filter: { user } })),
  ]) {
    const { output } = await run(t, worker, node, { user: "bob" });
    assert.deepEqual(
      output.map((hit) => hit.memory.key),
      ["bob"],
    );
    assert.deepEqual((await run(t, worker, node, { user: everyone })).error, {
      code: "INVALID_INPUT",
      message: "filter.user must be one value, but a reference gave an object",
    });
  }
});

test("conditions that the definition spells out, and a whole filter by reference, work", async (t) => {
  const worker = createMemoryWorker({ store: (await withUsers(t)).store });
  for (const filter of [
    { user: { gte: ref("input.from") } },
    { user: { in: ref("input.users") } },
    { user: { $ref: "input.absent", default: { gte: "b" } } },
    { user: operation("merge", {}, ref("input.filter.user")) },
    ref("input.filter"),
  ]) {
    const input = { from: "b", users: ["bob"], filter: { user: { gte: "b" } } };
    const { output } = await run(t, worker, filtering(filter), input);
    assert.deepEqual(
      output.map((hit) => hit.memory.key),
      ["bob"],
    );
  }
});

test("it fails too before a host's store, behind a wrapper, and for RETRIEVAL", async (t) => {
  const inner = createMemoryWorker({ store: { query: assert.fail } });
  const wrapped = {
    ...inner,
    instantiate() {
      const worker = inner.instantiate();
      // Keeps only the filter, adds to it, and sends it as a transport would.
      const sent = ({ filter }) => JSON.parse(JSON.stringify({ filter: { ...filter, team: 1 } }));
      return { ...worker, execute: (node, input, call) => worker.execute(node, sent(input), call) };
    },
  };
  const input = { user: { $ne: null } };
  const query = { type: "MEMORY.QUERY", input: { filter: { user } } };
  assert.equal((await run(t, wrapped, query, input)).error.code, "INVALID_INPUT");

  const notes = { defaultStrategy: "any", providers: { any: { search: assert.fail } } };
  const retrieval = createRetrievalWorker({ providers: new RetrievalTargetRegistry({ notes }) });
  const request = { query: { content: "a" }, target: { name: "notes" }, filter: { user } };
  const { error } = await run(t, retrieval, { type: "RETRIEVAL.SEARCH", input: request }, input);
  assert.equal(error.code, "RETRIEVAL_INVALID_INPUT");
});

test("check finds unknown fields, and with a host's store only likely slips", async (t) => {
  const drafts = { $map: { items: ref("input.notes"), value: { content: ref("item"), user } } };
  const { json, ditto } = project(t, {
    "agent.json": chain([
      { id: "a", ...searching({ query: "", filters: filter }) },
      { id: "b", type: "MEMORY.GET", input: operation("merge", ref("input"), { filter }) },
      { id: "c", type: "MEMORY.WRITE", input: { memories: drafts } },
    ]),
    "host.mjs": `import { createMemoryWorker } from "${import.meta.resolve("@codesoul-co/ditto")}";
      export const workers = { memory: createMemoryWorker({ store: {} }) };`,
  });
  const found = async (...options) =>
    (await json(["check", "agent.json", ...options])).problems
      .filter(({ code }) => code !== "UNHANDLED_FAILURE")
      .map(({ code, path }) => {
        assert.equal(code, "UNKNOWN_FIELD");
        return path.replace("/graphs/main/nodes/", "");
      });
  const slip = "0/input/filters";
  assert.deepEqual(await found(), [
    slip,
    "1/input/args/1/filter",
    "2/input/memories/$map/value/user",
  ]);
  assert.deepEqual(await found("--host", "host.mjs"), [slip]);
  const { code, stderr } = await ditto(["run", "agent.json"]);
  assert.notEqual(code, 0);
  assert.match(stderr, /error.*unknown field filters/);
});
