// The two tools of a content task. The plan calls them; the model is offered none.

import { join } from "node:path";
import type { JsonObject } from "@codesoul-co/ditto/contracts";
import type { RegistrableTool } from "@codesoul-co/ditto/worker/interaction";
import { jsonText, sha256, writeOnce } from "../../files.ts";
import {
  type Delivery,
  type Draft,
  draftSchema,
  type Material,
  objectOf,
  type Request,
  type Review,
  reviewSchema,
} from "./contracts.ts";
import { readSource, snapshotOf } from "./material.ts";
import { render } from "./render.ts";
import { validateDraft, validateReview } from "./validate.ts";

interface Publication {
  readonly material: Material;
  readonly draft: Draft;
  readonly review: Review;
}

const folder = "artifacts";

const success = (value: Material | Delivery) =>
  ({ status: "success", structuredContent: value as unknown as JsonObject }) as const;

export function contentTools(directory: string, request: Request): RegistrableTool[] {
  return [
    {
      name: "content_read",
      description: "Takes a snapshot of each source of the request",
      effects: ["read"],
      inputSchema: objectOf({}),
      async execute() {
        const snapshots = request.sources.map((source) => readSource(directory, source));
        return success({ sources: await Promise.all(snapshots) });
      },
    },
    {
      name: "content_publish",
      description: "Writes a reviewed draft as Markdown, HTML and JSON",
      effects: ["write"],
      inputSchema: objectOf({
        material: { type: "object", required: ["sources"] },
        draft: draftSchema,
        review: reviewSchema,
      }),
      async execute(args, { signal }) {
        const files = checkedFiles(request, args as unknown as Publication);
        return success(await publish(directory, request, files, signal));
      },
    },
  ];
}

/** Checks everything again, so that nothing is published on the word of the caller or of Memory. */
function checkedFiles(request: Request, { material, draft, review }: Publication) {
  const textOf = (id: string) => material.sources.find((source) => source.id === id)?.text ?? "";
  const checked = { sources: request.sources.map((it) => snapshotOf(it, textOf(it.id))) };
  validateDraft(request, checked, draft);
  validateReview(review);
  return render(checked, draft);
}

/** The manifest comes last, so where there is one, all that it lists has been written. */
async function publish(
  directory: string,
  { id: taskId, mode }: Request,
  texts: Record<string, string>,
  signal?: AbortSignal,
): Promise<Delivery> {
  async function write(file: string, text: string) {
    signal?.throwIfAborted();
    await writeOnce(join(directory, folder, file), text);
    return { file, sha256: sha256(text), bytes: Buffer.byteLength(text) };
  }
  const files = [];
  for (const [file, text] of Object.entries(texts)) files.push(await write(file, text));
  const manifest = await write("manifest.json", jsonText({ taskId, mode, files }));
  return { folder, files: [...files, manifest] };
}
