/** Numbers, times and statuses as the page writes them. */

import type { Status } from "../data.js";
import { element } from "./dom.js";

/** Each has a sign of its own, so that colour is never the only clue. */
export const STATUS: Record<Status | "idle", { sign: string; label: string }> = {
  uncertain: { sign: "?", label: "uncertain" },
  waiting: { sign: "‖", label: "awaits approval" },
  failed: { sign: "✕", label: "failed" },
  interrupted: { sign: "■", label: "cut off" },
  running: { sign: "▸", label: "running" },
  errored: { sign: "!", label: "returned an error" },
  succeeded: { sign: "✓", label: "succeeded" },
  answered: { sign: "↩", label: "answered by the host" },
  skipped: { sign: "–", label: "skipped" },
  idle: { sign: "", label: "not called" },
};

export function sign(status: Status | "idle"): HTMLElement {
  const { sign, label } = STATUS[status];
  return element("span", { class: "sign", role: "img", "aria-label": label, title: label }, sign);
}

export const number = new Intl.NumberFormat("en").format;

/** In whatever currency the prices were given. */
export const money = (cost: number | undefined) =>
  cost === undefined
    ? "unknown"
    : cost.toLocaleString(
        "en",
        cost < 1
          ? { maximumSignificantDigits: 3 }
          : { minimumFractionDigits: 2, maximumFractionDigits: 2 },
      );

export const counted = (count: number, noun: string) =>
  `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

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

export const time = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" })
  .format;
