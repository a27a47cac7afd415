/** Reading a client's JSON. Each refusal names the field, as in `messages[2].content`. */

import type { MediaPart } from "../../worker/infer/types.js";
import { HttpError } from "../errors.js";

export type Fields = Readonly<Record<string, unknown>>;

export const isObject = (value: unknown): value is Fields =>
  typeof value === "object" && value !== null && !Array.isArray(value);

export function invalid(param: string, problem: string): HttpError {
  return new HttpError(400, "INVALID_INPUT", `${param} ${problem}`, { param });
}

export function objectAt(value: unknown, at: string): Fields {
  if (!isObject(value)) throw invalid(at, "must be an object");
  return value;
}

export function stringAt(value: unknown, at: string): string {
  if (typeof value !== "string") throw invalid(at, "must be a string");
  return value;
}

export function nameAt(value: unknown, at: string): string {
  const name = stringAt(value, at);
  if (name.trim() === "") throw invalid(at, "is empty");
  return name;
}

export function listAt(value: unknown, at: string): readonly unknown[] {
  if (!Array.isArray(value) || value.length === 0) throw invalid(at, "must be a nonempty list");
  return value;
}

/**
 * The model's server fetches a URL with its own rights. So those of its own storage, such as
 * `gs:` and `file:`, and plain `http:`, which inner networks speak, are not a client's to name.
 */
export function mediaAt(value: unknown, at: string, givenType: string, name?: unknown): MediaPart {
  const url = stringAt(value, at);
  const head = /^data:([^;,]*)[^,]*;base64,/i.exec(url.slice(0, 256));
  if (!head && !(/^https:\/\//i.test(url) && URL.canParse(url)))
    throw invalid(at, "must be a data: URL in base64, or an https: URL");
  const mediaType = (head?.[1] || givenType || "application/octet-stream").toLowerCase();
  return {
    type: mediaType.startsWith("image/") ? "image" : "file",
    mediaType,
    ...(head ? { data: url.slice(head[0].length) } : { url }),
    ...(typeof name === "string" && { name }),
  };
}
