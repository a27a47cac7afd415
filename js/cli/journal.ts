/** Reading a run without holding all of it. */

import type { PageOptions, RecordedBoundary, RecordedCall, RunStore } from "../backends/index.js";

const PAGE_SIZE = 64;

export function callsOf(store: RunStore, id: string): AsyncGenerator<RecordedCall> {
  return paged(
    (page) => store.readCalls(id, page),
    ({ calls }) => calls,
  );
}

export function boundariesOf(store: RunStore, id: string): AsyncGenerator<RecordedBoundary> {
  return paged(
    (page) => store.readBoundaries(id, page),
    ({ boundaries }) => boundaries,
  );
}

async function* paged<Page extends { next?: number }, T>(
  read: (options: PageOptions) => Promise<Page>,
  itemsOf: (page: Page) => T[],
): AsyncGenerator<T> {
  let from: number | undefined;
  do {
    const page = await read({ from, limit: PAGE_SIZE });
    yield* itemsOf(page);
    from = page.next;
  } while (from !== undefined);
}
