// Loads a working set, adds to it, and selects what a model would be shown for a question.

import { createDitto, graph } from "@codesoul-co/ditto/runtime";
import { createContextWorker } from "@codesoul-co/ditto/worker/context";

const prepare = graph<string>("prepare")
  .node("loaded", "CONTEXT.LOAD", [], () => ({
    sources: [
      // A system item is protected, so it is selected whatever the question.
      { id: "rules", content: "Answer in one sentence.", metadata: { role: "system" } },
      { id: "returns", content: "Returns are free for 30 days." },
    ],
  }))
  .node("updated", "CONTEXT.UPDATE", ["loaded"], (_question, { loaded }) => ({
    context: loaded,
    add: [{ id: "shipping", content: "Shipping takes 3 days." }],
  }))
  .node("selected", "CONTEXT.SELECT", ["updated"], (question, { updated }) => ({
    context: updated,
    purpose: "infer",
    query: question,
    limit: 2,
  }));

const runtime = createDitto({ workers: [createContextWorker()] });
try {
  const { selected } = await runtime.run(prepare, process.argv[2] ?? "Are returns free?");
  for (const { content } of selected.context.items) console.log(content);
} finally {
  await runtime.close();
}
