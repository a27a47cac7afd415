// The reference HTTP service: exchange rates, shipping quotes, an order desk and a CRM.

import { readFile } from "node:fs/promises";
import { createServer, type IncomingMessage, type Server } from "node:http";
import { json } from "node:stream/consumers";
import { isDeepStrictEqual } from "node:util";
import { z } from "zod";
import { select, transaction } from "./business.ts";

type Reply = [status: number, type: string, body: string];

const DOLLARS_PER_UNIT = { USD: 1, EUR: 1.25, GBP: 1.6 };
const CENTS_PER_KG = { standard: 400, express: 900 };

const Currency = z.enum(["USD", "EUR", "GBP"]);
const Pair = z.object({ base: Currency, quote: Currency });
const Parcel = z.object({
  country: z.string().length(2),
  weightKg: z.coerce.number().positive(),
  service: z.enum(["standard", "express"]),
});
const TicketChange = z.object({ status: z.string(), expectedVersion: z.int() });

const reply = (status: number, body: unknown): Reply => [
  status,
  "application/json",
  JSON.stringify(body),
];
const found = (row: unknown) => (row ? reply(200, row) : reply(404, { error: "Not found" }));

export function createService(directory: string): Server {
  return createServer(async (request, response) => {
    const [status, type, body] = await route(directory, request).catch((error: Error) =>
      reply(error instanceof z.ZodError ? 400 : 500, { error: error.message }),
    );
    response.writeHead(status, { "content-type": type }).end(body);
  });
}

async function route(directory: string, request: IncomingMessage): Promise<Reply> {
  const url = new URL(request.url ?? "/", "http://localhost");
  const [, resource, id = ""] = url.pathname.split("/").map(decodeURIComponent);
  const query = Object.fromEntries(url.searchParams);
  // A real service takes the tenant from the caller's credentials.
  const tenant = z.string().parse(request.headers["x-tenant"]);
  const rows = (sql: string, value = "") => select(directory, sql, tenant, value);
  const orders = () =>
    rows(
      "SELECT id, status, totalCents FROM orders WHERE tenant = ? AND customer = ? ORDER BY id",
      query.customer,
    );

  switch (`${request.method} /${resource}`) {
    case "GET /rates": {
      const { base, quote } = Pair.parse(query);
      return reply(200, { base, quote, rate: DOLLARS_PER_UNIT[base] / DOLLARS_PER_UNIT[quote] });
    }
    case "GET /shipping": {
      const parcel = Parcel.parse(query);
      const priceCents = Math.ceil(parcel.weightKg * CENTS_PER_KG[parcel.service]);
      return reply(200, { ...parcel, priceCents });
    }
    case "GET /":
      return [200, "text/html", await readFile(new URL("orders.html", import.meta.url), "utf8")];
    case "GET /orders":
      return reply(200, orders());
    case "GET /orders.csv": {
      const lines = orders().map(({ id, status, totalCents }) => `${id},${status},${totalCents}\n`);
      return [200, "text/csv", `id,status,totalCents\n${lines.join("")}`];
    }
    case "GET /tickets":
      return found(rows("SELECT status, version FROM tickets WHERE tenant = ? AND id = ?", id)[0]);
    case "GET /idempotency":
      return found(rows(RECORDED, id)[0]);
    case "PATCH /tickets": {
      const key = z.string().parse(request.headers["idempotency-key"]);
      const change = TicketChange.parse(await json(request));
      return changeTicket(directory, { tenant, key, ticket: id, ...change });
    }
    default:
      return found(undefined);
  }
}

const RECORDED = "SELECT ticket, status, version FROM idempotency WHERE tenant = ? AND key = ?";

/** The change and its key are committed together, so a repeat gets the first answer. */
function changeTicket(
  directory: string,
  change: z.infer<typeof TicketChange> & { tenant: string; key: string; ticket: string },
): Reply {
  const { tenant, key, ticket, status, expectedVersion } = change;
  const outcome = { ticket, status, version: expectedVersion + 1 };
  return transaction(directory, (database) => {
    const recorded = database.prepare(RECORDED).get(tenant, key);
    if (recorded) {
      return isDeepStrictEqual({ ...recorded }, outcome)
        ? reply(200, outcome)
        : reply(422, { error: "The key was used for another change" });
    }
    const { changes } = database
      .prepare(
        "UPDATE tickets SET status = ?, version = ? WHERE tenant = ? AND id = ? AND version = ?",
      )
      .run(status, outcome.version, tenant, ticket, expectedVersion);
    if (changes === 0) return reply(409, { error: "No such ticket is at the expected version" });
    database
      .prepare("INSERT INTO idempotency VALUES (?, ?, ?, ?, ?)")
      .run(tenant, key, ticket, status, outcome.version);
    return reply(200, outcome);
  });
}
