// The studio's page for runs.

import { join } from "node:path";
import { ANY_TOOL } from "../../../__test__/cli/support.mjs";
import { openStudio } from "./support.mjs";

export const RUN_HOST = ["--host", join(import.meta.dirname, "run-host.mjs")];

export async function openRuns(t, definition, options) {
  const studio = await openStudio(
    t,
    { "agent.json": definition },
    { args: RUN_HOST, env: ANY_TOOL, ...options },
  );
  const { page } = studio;
  await page.getByRole("link", { name: "Run", exact: true }).click();
  const button = (name) => page.getByRole("button", { name, exact: true });
  const field = (name) => page.getByRole("textbox", { name, exact: true });
  return {
    ...studio,
    button,
    field,
    region: (name) => page.getByRole("region", { name, exact: true }),
    /** Each of these three waits until it is so. */
    hasStatus: (status) => page.locator("h1 .badge").getByText(status, { exact: true }).waitFor(),
    shows: (path, status) =>
      page.locator(`[data-id="main ${path}"]`).getByRole("img", { name: status }).first().waitFor(),
    reads: (text) => page.getByRole("log").getByText(text, { exact: true }).waitFor(),
    async start(input) {
      await field("Input").fill(JSON.stringify(input));
      await button("Run").click();
    },
    async say(message) {
      await field("Message").fill(message);
      await button("Send").click();
    },
  };
}
