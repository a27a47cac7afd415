// One storage, for `src/backends/hosted/runs/tests.rs`: a line of JSON in, and one out.

import { createInterface } from "node:readline";
import { build } from "esbuild";
import pg from "pg";

// The package does not export the port itself.
const contents = 'export * from "./database.ts"; export * from "./runs/storage.ts";';
const { outputFiles } = await build({
  stdin: { contents, resolveDir: "packages/postgres/src" },
  bundle: true,
  packages: "external",
  format: "esm",
  platform: "node",
  write: false,
});
// A module in a data: URL can import only by URL.
const internal = "@codesoul-co/ditto/internal";
const text = outputFiles[0].text.replaceAll(internal, import.meta.resolve(internal));
const source = `data:text/javascript,${encodeURIComponent(text)}`;
const { Database, openStorage } = await import(source);

const pool = new pg.Pool({ connectionString: process.env.DITTO_TEST_POSTGRES });
const storage = await openStorage(new Database(pool, { schema: "port" }), 3_600_000);
/** As if the leases had run out. */
storage.die = async () => {
  await pool.query("UPDATE port.run_heads SET lease = '1 microsecond' WHERE id = 'orphan'");
};

for await (const line of createInterface(process.stdin)) {
  const [operation, values] = JSON.parse(line);
  console.log(JSON.stringify({ result: await storage[operation](...values) }));
}
await pool.end();
