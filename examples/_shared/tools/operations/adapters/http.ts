import type { z } from "zod";
import type { Scene } from "../operation.ts";
import { parse } from "../parse.ts";

/** Calls the task's HTTP service as its tenant, and gives an answer of the expected shape. */
export async function callService<T>(
  { targets, request, sandbox, signal }: Scene,
  path: string,
  expected: z.ZodType<T>,
  init: RequestInit & { headers?: Record<string, string> } = {},
): Promise<T> {
  const url = new URL(path, targets.origin);
  sandbox.assert("network", url.origin);
  const headers = { ...init.headers, "x-tenant": request.tenant };
  const response = await fetch(url, { ...init, headers, redirect: "error", signal }).catch(
    (cause) => {
      throw new Error(`The service at ${url.origin} did not answer`, { cause });
    },
  );
  if (response.ok) return parse(expected, await response.json(), `answer to ${url.pathname}`);
  throw new Error(`The service answered ${response.status}: ${await response.text()}`);
}
