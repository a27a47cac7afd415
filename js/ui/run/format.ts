/** Numbers, times and values as short texts. */

import type { Language } from "../preferences.js";

export const number = new Intl.NumberFormat("en").format;

export const counted = (count: number, noun: string) =>
  `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

/** In whatever currency the prices were given. */
export const money = (cost: number) =>
  cost.toLocaleString(
    "en",
    cost < 1
      ? { maximumSignificantDigits: 3 }
      : { minimumFractionDigits: 2, maximumFractionDigits: 2 },
  );

const rounded = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 }).format;

export function duration(milliseconds: number): string {
  if (milliseconds < 999.5) return `${rounded(Math.round(milliseconds * 100) / 100)} ms`;
  const seconds = Math.round(milliseconds / 1000);
  if (seconds < 60) return `${rounded(milliseconds / 1000)} s`;
  const minutes = Math.floor(seconds / 60);
  const rest = (count: number, unit: string) => (count % 60 > 0 ? ` ${count % 60} ${unit}` : "");
  if (minutes < 60) return `${minutes} min${rest(seconds, "s")}`;
  return `${number(Math.floor(minutes / 60))} h${rest(minutes, "min")}`;
}

export const timeIn = (language: Language) =>
  new Intl.DateTimeFormat(language, { dateStyle: "medium", timeStyle: "medium" }).format;

/** A definition can put any JSON where a text belongs. */
export const textOf = (value: unknown) => (typeof value === "string" ? value : undefined);

export const isRecord = (value: unknown): value is Record<string, unknown> =>
  typeof value === "object" && value !== null && !Array.isArray(value);

/** The fields of what should be an object. */
export const fieldsOf = (value: unknown) => (isRecord(value) ? value : {});

const PREVIEW_LENGTH = 120;

/** The start of a value on one line. An object reads as `key: value, key: value`. */
export function preview(value: unknown): string {
  const json = (it: unknown) => JSON.stringify(it)?.slice(0, PREVIEW_LENGTH) ?? "";
  if (!isRecord(value)) return textOf(value)?.slice(0, PREVIEW_LENGTH) ?? json(value);
  const fields = Object.entries(value).slice(0, 8);
  return fields
    .map(([key, it]) => `${key}: ${json(it)}`)
    .join(", ")
    .slice(0, PREVIEW_LENGTH);
}
