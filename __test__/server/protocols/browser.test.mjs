import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { build } from "esbuild";
import { launchBrowser, skipWithoutBrowser } from "../../support/browser.mjs";
import { projectRoot } from "../../support/process.mjs";
import { asks, says, script, serveShop, shop } from "./shop.mjs";

/** The component of the manual, as it is written there. */
async function manualPage() {
  const manual = readFileSync(join(projectRoot, "docs/clients.md"), "utf8");
  const contents = `${/```jsx\n(.*?)```/s.exec(manual)[1]}
    import { createRoot } from "react-dom/client";
    createRoot(document.querySelector("main")).render(await loadChat("c1", "ada"));`;
  const { outputFiles } = await build({
    stdin: { contents, loader: "jsx", resolveDir: projectRoot },
    bundle: true,
    write: false,
    format: "esm",
    jsx: "automatic",
  });
  return {
    "/": { type: "text/html", body: '<main></main><script type="module" src="/page.js"></script>' },
    "/page.js": { type: "text/javascript", body: outputFiles[0].text },
  };
}

test("useChat goes on through reloads, in a reply and at an approval", {
  skip: skipWithoutBrowser(),
}, async (t) => {
  const browser = await launchBrowser();
  t.after(() => browser.close());
  const steps = ["The money ", () => gate.pass(), "is on its way."];
  const model = script(
    asks(["find_order", { id: "A17" }]),
    asks(["refund", { id: "A17" }]),
    says("The money is on its way.", { steps }),
  );
  const options = { page: await manualPage(), definitions: [shop({}, { id: "assistant" })] };
  const served = await serveShop(t, model, options);
  const gate = served.gate();
  const page = await browser.newPage();
  page.setDefaultTimeout(120_000);
  const errors = [];
  page.on("pageerror", (error) => errors.push(error));
  const approve = page.getByRole("button", { name: "Approve" });
  const see = (text) => page.getByText(text).waitFor();

  await page.goto(served.url);
  await page.getByRole("textbox").fill("Refund A17");
  await page.keyboard.press("Enter");
  await approve.waitFor();
  await page.reload();
  await approve.waitFor();
  assert.deepEqual(served.refunds, []);

  await approve.click();
  await see("The money");
  await page.reload();
  await see("The money");
  gate.open();
  await see("is on its way.");
  const paragraphs = [
    "Refund A17",
    'find_order {"id":"A17"}: output-available',
    'refund {"id":"A17"}: output-available',
    "The money is on its way.",
  ];
  assert.deepEqual(await page.locator("p").allTextContents(), paragraphs);

  await page.reload();
  await see("is on its way.");
  assert.deepEqual(await page.locator("p").allTextContents(), paragraphs);
  assert.deepEqual([served.refunds, served.requests.length, errors], [["A17"], 3, []]);
});
