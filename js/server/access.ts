/** Who may call: by which host name, from which page, and as which user. */

import { createHash, timingSafeEqual } from "node:crypto";
import type { MiddlewareHandler } from "hono";
import { cors } from "hono/cors";
import type { Env } from "./context.js";
import { HttpError } from "./errors.js";
import type { AgentServerOptions } from "./options.js";

/** A page whose own name was made to resolve to this machine has the same origin, but not our name. */
export function knownHost(hosts: readonly string[]): MiddlewareHandler {
  const names = new Set(hosts.map((host) => new URL(`http://${host}`).hostname));
  return (c, next) => {
    if (names.has(new URL(c.req.url).hostname)) return next();
    throw new HttpError(403, "FORBIDDEN_HOST", "The server does not answer to this host name");
  };
}

/** A browser sends cookies along with any page's request, and that page need not read the answer. */
export function knownOrigin(given: readonly string[]): MiddlewareHandler {
  const origins = given.map(originOf);
  const share = cors({ origin: origins, credentials: true, maxAge: 600, exposeHeaders: EXPOSED });
  return (c, next) => {
    const origin = c.req.header("origin");
    if (origin === undefined) return next();
    if (origins.includes(origin)) return share(c, next);
    // Behind a proxy our own address is not the page's, but browsers say how the two are related.
    const site = c.req.header("sec-fetch-site");
    const isOwn = site
      ? site === "same-origin"
      : URL.canParse(origin) && new URL(origin).host === new URL(c.req.url).host;
    if (isOwn) return next();
    throw new HttpError(403, "FORBIDDEN_ORIGIN", "Pages of this origin may not call the server");
  };
}

const EXPOSED = ["retry-after"];

function originOf(text: string): string {
  if (/^https?:\/\/[^/*]+\/?$/i.test(text) && URL.canParse(text)) return new URL(text).origin;
  throw new TypeError(`"${text}" is not an origin, such as https://app.example.com`);
}

export function authentication(options: AgentServerOptions): MiddlewareHandler<Env> {
  const { authenticate, token = process.env.DITTO_SERVER_TOKEN } = options;
  const refusal = (message: string) => new HttpError(401, "UNAUTHORIZED", message);
  if (authenticate) {
    return async (c, next) => {
      const user = await authenticate(c.req.raw);
      if (!user) throw refusal("The request is not authenticated");
      // Otherwise `true`, or any object, would make all who log in one user.
      if (typeof user !== "string" || user.trim() === "")
        throw new TypeError("authenticate must give the user's name as a string, or nothing");
      c.set("user", user);
      return next();
    };
  }
  if (!token) throw new TypeError("The server needs authenticate, token or DITTO_SERVER_TOKEN");
  if (!/^[!-~]+$/.test(token)) throw new TypeError("The token must be ASCII, without spaces");
  const expected = digestOf(token);
  return (c, next) => {
    const [, given = ""] = /^bearer +(\S+)$/i.exec(c.req.header("authorization") ?? "") ?? [];
    if (timingSafeEqual(digestOf(given), expected)) return next();
    throw refusal("Send the server's token in the header Authorization: Bearer <token>");
  };
}

function digestOf(token: string): Buffer {
  return createHash("sha256").update(token).digest();
}
