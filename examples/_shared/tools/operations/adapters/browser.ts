import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import type { Browser } from "playwright-core";

/** Starts the Chromium on PATH, headless. It closes when `signal` aborts. */
export async function launchBrowser(signal: AbortSignal): Promise<Browser> {
  const folders = process.env.PATH?.split(delimiter) ?? [];
  const executablePath = ["chromium", "chromium-browser", "google-chrome"]
    .flatMap((name) => folders.map((folder) => join(folder, name)))
    .find(existsSync);
  if (!executablePath) throw new Error("There is no chromium on PATH");

  const { chromium } = await import("playwright-core");
  // The signals stay the application's to handle.
  const browser = await chromium.launch({
    executablePath,
    handleSIGINT: false,
    handleSIGTERM: false,
  });
  if (signal.aborted) await browser.close();
  signal.addEventListener("abort", () => browser.close());
  return browser;
}
