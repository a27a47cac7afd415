// Searches with the optional Retrieval Worker. The index here is a temporary SQLite file.

import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { openSqliteMemory } from "@codesoul-co/ditto/backends";
import { createDitto } from "@codesoul-co/ditto/runtime";
import type { MemoryItem } from "@codesoul-co/ditto/worker/memory";
import { createRetrievalWorker, RetrievalTargetRegistry } from "@codesoul-co/ditto-retrieval";
import { createMemoryRetrievalProvider } from "@codesoul-co/ditto-retrieval/adapters/memory";

const directory = await mkdtemp(join(tmpdir(), "handbook-"));
const { store, close } = openSqliteMemory(join(directory, "handbook.sqlite"));
await store.write({
  memories: [
    { content: "Returns are free for 30 days." },
    { content: "Shipping takes 3 days." },
    { content: "Support answers on weekdays." },
  ],
});

// A search names a target, and the registry says which provider serves it.
const providers = new RetrievalTargetRegistry({
  handbook: {
    defaultStrategy: "fulltext",
    providers: { fulltext: createMemoryRetrievalProvider(store) },
  },
});

const runtime = createDitto({ workers: [createRetrievalWorker({ providers })] });
try {
  const { output, error } = await runtime.invoke("RETRIEVAL.SEARCH", {
    target: { name: "handbook" },
    query: { content: process.argv[2] ?? "How long does shipping take?" },
    limit: 2,
  });
  // A failed search is a value, not an exception.
  if (!output) throw new Error(`${error?.code}: ${error?.message}`);
  // This provider's candidates are whole Memory records.
  for (const { content: record } of output.candidates) console.log((record as MemoryItem).content);
} finally {
  await runtime.close();
  await close();
  await rm(directory, { recursive: true });
}
