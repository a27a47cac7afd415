// 64 stored runs at once, each a chain of 20 instant calls. No engine starts a call before the one
// before it is synced to disk. Needs initdb and postgres.

import { createAgent } from "@codesoul-co/ditto";
import { openRunStore } from "@codesoul-co/ditto/backends";
import { openPostgresRunStore } from "@codesoul-co/ditto-postgres";
import { DBOS } from "@dbos-inc/dbos-sdk";
import { PostgresSaver } from "@langchain/langgraph-checkpoint-postgres";
import pg from "pg";
import { newFile } from "./files.mjs";
import { AT_ONCE, atOnce, report, timeEach } from "./measure.mjs";
import { withPostgres } from "./postgres.mjs";
import { agentDefinition, dittoOptions, langGraph, shape } from "./shapes.mjs";

const chain = shape("chain", 20);

async function launchDbos(systemDatabaseUrl) {
  const add = DBOS.registerStep(async ({ n }) => ({ n: n + 1 }), { name: "add" });
  const workflow = DBOS.registerWorkflow(
    async (n) => {
      let output = { n };
      for (let step = 0; step < chain.size; step++) output = await add(output);
      return output.n;
    },
    { name: "chain" },
  );
  DBOS.setConfig({ name: "bench", systemDatabaseUrl, logLevel: "warn" });
  await DBOS.launch();
  return () => workflow(0);
}

export const run = () => withPostgres(compare);

async function compare(url) {
  const agent = await createAgent(agentDefinition(chain), dittoOptions);
  const store = openRunStore(newFile());
  const pool = new pg.Pool({ connectionString: url });
  const shared = await openPostgresRunStore(pool);
  const saver = PostgresSaver.fromConnString(url);
  try {
    await saver.setup();
    const contenders = {
      SQLite: atOnce(() => store.run(agent, 0)),
      Postgres: atOnce(() => shared.run(agent, 0)),
      DBOS: atOnce(await launchDbos(url)),
      // By default it goes on while a checkpoint is being written.
      LangGraph: atOnce(langGraph(chain, saver, { durability: "sync" })),
    };
    const expected = Array(AT_ONCE).fill(chain.expected);
    const times = await timeEach(contenders, { rounds: 7, expected });
    const aStep = (name) => times[name] / AT_ONCE / chain.size;
    const pairs = [
      ["SQLite", "DBOS", 15],
      ["SQLite", "LangGraph"],
      ["Postgres", "DBOS", 3],
      ["Postgres", "LangGraph"],
    ];
    for (const [ours, name, atLeast] of pairs) {
      report(`B12 ${ours}, time a step, 64 runs at once`, {
        ours: aStep(ours),
        reference: aStep(name),
        name,
        atLeast,
      });
    }
    const rates = Object.keys(times).map((name) => `${name} ${Math.round(1e6 / aStep(name))}`);
    console.log(`   steps a second: ${rates.join(", ")}`);
  } finally {
    await Promise.all([store.close(), shared.close(), saver.end(), DBOS.shutdown()]);
    await pool.end();
  }
}
