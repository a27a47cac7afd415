import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { skipUnless } from "./requirements.mjs";

/** The browser on PATH, if there is one. Playwright's own download is never used. */
export const chromiumPath = ["chromium", "chromium-browser", "google-chrome"]
  .flatMap((name) => process.env.PATH.split(delimiter).map((folder) => join(folder, name)))
  .find(existsSync);

/** The `skip` option of a test that calls `launchBrowser`. */
export const skipWithoutBrowser = () =>
  skipUnless(chromiumPath, "needs chromium on PATH: apt install chromium");

/** Starts a headless browser, which the caller closes. */
export async function launchBrowser() {
  const { chromium } = await import("playwright-core");
  return await chromium.launch({ executablePath: chromiumPath, timeout: 180_000 });
}
