import { randomUUID } from "node:crypto";
import { mkdir } from "node:fs/promises";
import { join } from "node:path";
import { jsonText, writeOnce } from "../../files.ts";
import type { Example, Request } from "./operation.ts";
import { seedBusiness } from "./targets/business.ts";

/** Fills an empty directory with a small company, and gives the example's request to it. */
export async function createFixture(directory: string, example: Example): Promise<Request> {
  const { mode, instruction, facts, approval } = example;
  seedBusiness(directory);
  await mkdir(join(directory, "artifacts"));
  await writeOnce(join(directory, "workspace/draft.txt"), "Release 2.4 adds CSV export.\n");
  await writeOnce(join(directory, "approval.json"), jsonText(approval));
  return { id: randomUUID(), tenant: "acme", mode, instruction, facts };
}
