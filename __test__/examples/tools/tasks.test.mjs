// Each example does its work once, whether it runs through or is resumed.

import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { stagesIn } from "../../support/examples.mjs";
import { cases } from "./cases.mjs";
import { scenario } from "./support.mjs";

for (const mode of Object.keys(cases)) {
  scenario(mode, "has its effect, and publishes it", async (task) => {
    await task.succeeds();
    assert.equal(task.model.requests.length, 1);
  });

  scenario(mode, "resumes from its plan after the Context has expired", async (task) => {
    await task.checkpoint();
    const { client } = task.redis;
    const [key] = await client.keys("*");
    assert.equal(await client.pExpireAt(key, 1), 1);
    assert.deepEqual(await client.keys("*"), []);

    await task.succeeds();
    assert.equal(task.model.requests.length, 1);
    assert.deepEqual(await client.keys("*"), [key]);
  });
}

scenario("selection", "the model sees both tools and the request, and no more", async (task) => {
  await task.checkpoint();
  const [request] = task.model.requests;
  const offered = request.tools.map((tool) => [
    tool.function.name,
    tool.function.parameters.required,
  ]);
  assert.deepEqual(offered, [
    ["order_lookup", ["orderId"]],
    ["inventory_lookup", ["sku"]],
  ]);
  assert.deepEqual(stagesIn(request), { input: task.json("request.json") });
});

scenario("api", "--provider chooses the model", async (task) => {
  const env = {
    DITTO_SHARED_PROVIDERS: "primary,second",
    DITTO_SHARED_PROVIDER_SECOND_BASE_URL: task.model.env.DITTO_SHARED_PROVIDER_PRIMARY_BASE_URL,
    DITTO_SHARED_PROVIDER_SECOND_MODEL: "second-model",
  };
  await task.succeeds({ flags: ["--provider", "second"], env });
  assert.equal(task.model.requests[0].model, "second-model");
});

scenario("message", "a finished task needs neither the model nor its target", async (task) => {
  await task.succeeds();
  await task.succeeds({ fault: "targets-down" });
  assert.equal(task.model.requests.length, 1);
});

scenario("api", "a task cannot change its input or its example", async (task) => {
  await task.checkpoint();
  await task.fails(/belongs to example:tools:api/, { mode: "files" });
  const changed = { ...task.json("request.json"), instruction: "Something else" };
  writeFileSync(task.path("request.json"), JSON.stringify(changed));
  await task.fails(/has changed/);
});
