import { copyFileSync } from "node:fs";
import { join } from "node:path";
import { agent, node, op, ref, repeating } from "../support/agent.mjs";
import { temporaryDirectory } from "../support/process.mjs";
import { openRuns } from "../support/stores.mjs";

/** A store in a new file, or in a copy of `sample`. Both are gone when the test ends. */
export function temporaryStore(t, sample) {
  let store;
  t.after(() => store?.close());
  const path = join(temporaryDirectory(t), "runs.sqlite");
  if (sample) copyFileSync(sample, path);
  store = openRuns(path);
  return { store, path };
}

/** Lends `use` the file through another SQLite, which needs Node 24. */
export function withSql(path, use) {
  const database = new (process.getBuiltinModule("node:sqlite").DatabaseSync)(path);
  try {
    return use(database);
  } finally {
    database.close();
  }
}

export const refused = (code, message) => ({
  name: "RunStoreError",
  code,
  ...(message && { message }),
});

/** Adds `step` to a total until that reaches the input, and gives the totals on the way. */
export const counting = agent(
  { nodes: [node("sum", [], op("add", ref("input.total"), ref("input.step")))] },
  {
    loop: repeating({
      state: { total: 0, step: 1, totals: [] },
      input: ref("state"),
      assign: {
        total: ref("result.sum"),
        totals: op("concat", ref("state.totals"), [ref("result.sum")]),
      },
      until: op("gte", ref("state.total"), ref("input")),
      output: ref("state.totals"),
    }),
  },
);

/** Each entry of a run's journal as `nodeId status`. */
export async function journalOf(store, id) {
  return (await store.calls(id)).map(({ nodeId, status }) => `${nodeId} ${status}`);
}
