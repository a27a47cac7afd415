/** The order in which a request is checked and routed, and how an error becomes an answer. */

import { type Context, Hono } from "hono";
import { authentication, knownHost, knownOrigin } from "./access.js";
import type { App, Env, Extension, ServerContext } from "./context.js";
import { draining, HttpError, httpErrorOf } from "./errors.js";
import type { HeldRuns } from "./held.js";
import { mountOf } from "./listener.js";
import { describe } from "./openapi.js";
import type { AgentServerOptions } from "./options.js";

export function createApp(
  options: AgentServerOptions,
  server: ServerContext,
  held: HeldRuns,
  extensions: readonly Extension[],
): App {
  const base = (options.basePath ?? "").replace(/^\/?/, "/").replace(/\/$/, "");
  const app = new Hono<Env>().basePath(base);
  const answer = (thrown: unknown, c: Context) => {
    const error = httpErrorOf(thrown, server.report);
    const { status, code, message, extra } = error;
    const shape = extensions
      .map(({ errorBody }) => errorBody)
      .find((it) => it && c.req.path.startsWith(base + it.prefix));
    if (status === 401) c.header("www-authenticate", "Bearer");
    if (status === 429 || status === 503) c.header("retry-after", "1");
    return c.json(shape?.of(error) ?? { error: { code, message, ...extra } }, status);
  };
  app.onError(answer);
  app.notFound((c) => answer(noRoute(app, c), c));

  app.use(async (c, next) => {
    // Hono hands `onError` nothing but instances of `Error`.
    await next().catch((thrown) => {
      c.res = answer(thrown, c);
    });
    const { headers } = c.res;
    headers.set("x-content-type-options", "nosniff");
    if (!headers.has("cache-control")) headers.set("cache-control", "no-store");
  });
  // A probe calls by whatever address it has.
  app.get("/health", (c) => (held.isDraining ? answer(draining(), c) : c.json({ status: "ok" })));
  if (options.hosts) app.use(knownHost(options.hosts));
  app.use(knownOrigin(options.origins ?? []));
  for (const extension of extensions) extension.open?.(app);
  app.use(authentication(options));
  app.use((_, next) => (held.isClosed ? Promise.reject(draining()) : next()));

  app.get("/openapi.json", (c) => c.json(describe(extensions, mountOf(c) + base)));
  app.get("/agents", (c) =>
    c.json({
      agents: server.agents.list().map(({ compiled }) => ({ id: compiled.definition.id })),
    }),
  );
  for (const extension of extensions) extension.routes(app, server);
  return app;
}

function noRoute(app: App, c: Context): HttpError {
  const allowed = ["GET", "POST", "PUT", "DELETE"].filter((method) =>
    app.router.match(method, c.req.path)[0].some(([[, route]]) => route.method === method),
  );
  if (allowed.length === 0 || allowed.includes(c.req.method))
    return new HttpError(404, "NOT_FOUND", "There is no such route. See /openapi.json");
  c.header("allow", allowed.join(", "));
  return new HttpError(405, "METHOD_NOT_ALLOWED", `This route takes ${allowed.join(" or ")}`);
}
