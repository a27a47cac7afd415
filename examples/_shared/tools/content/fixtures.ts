// Made-up sources to try the tasks on.

import { randomUUID } from "node:crypto";
import { join } from "node:path";
import { sha256, writeOnce } from "../../files.ts";
import type { Request, Source } from "./contracts.ts";
import type { Mode } from "./modes.ts";

const texts = {
  brief: `Atlas pilot brief
Atlas is a shared workspace for field research.
The pilot opens on 2027-03-15.
It is limited to 120 teams.
`,
  notes: `Planning notes
Teams can record observations offline, and these are merged when a device reconnects.
Each team can export its records as CSV at any time.
Support answers within 2 working days.
Pricing after the pilot has not been decided.
`,
  draft: `Atlas is nearly here

Good news, folks: the Atlas pilot kicks off on 2027-03-15!

We only have room for 120 teams, so get in quick.
`,
};

/** Writes the three sources into `directory`, and gives a request for them under a new id. */
export async function createFixture(directory: string, mode: Mode): Promise<Request> {
  const sources: Source[] = [];
  for (const [id, text] of Object.entries(texts)) {
    const file = `${id}.txt`;
    await writeOnce(join(directory, file), text);
    sources.push({ id, file, sha256: sha256(text) });
  }
  const anchors = ["Atlas", "2027-03-15", "120"] as const;
  return { id: randomUUID(), tenant: "demo", mode, anchors, sources };
}
