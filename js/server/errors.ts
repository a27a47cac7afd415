/** Errors as clients see them: a status, a code, and a message with no secret, path or stack. */

import type { ContentfulStatusCode } from "hono/utils/http-status";
import type { RunStoreErrorCode } from "../backends/runs/types.js";

/** Its message is sent as it is. `extra` goes beside that. */
export class HttpError extends Error {
  readonly status: ContentfulStatusCode;
  readonly code: string;
  readonly extra: object | undefined;

  constructor(status: ContentfulStatusCode, code: string, message: string, extra?: object) {
    super(message);
    this.status = status;
    this.code = code;
    this.extra = extra;
  }
}

export const invalid = (message: string) => new HttpError(400, "INVALID_INPUT", message);
export const draining = () => new HttpError(503, "DRAINING", "The server is shutting down");

/** For a request that ends before its run does. A client would repeat it after a 503, and start another. */
export function drained(runId: string): HttpError {
  const message = `The server is stopping, or has lost its store. The run ${runId} is not lost`;
  return new HttpError(424, "DRAINING", message, { runId });
}

const STATUSES: Record<RunStoreErrorCode, ContentfulStatusCode> = {
  INVALID_INPUT: 400,
  RUN_NOT_FOUND: 404,
  BOUNDARY_NOT_FOUND: 409,
  RUN_EXISTS: 409,
  RUN_BUSY: 409,
  RUN_CANCELLED: 409,
  ALREADY_DECIDED: 409,
  DEFINITION_CHANGED: 409,
};

/** The code with which a run store refused. It goes by name, as a store may be of another package. */
export function refusalOf(error: unknown): RunStoreErrorCode | undefined {
  const { name, code } = Object(error);
  return name === "RunStoreError" && Object.hasOwn(STATUSES, code) ? code : undefined;
}

/** Whatever is not meant for a client goes to `report`, and becomes a 500. */
export function httpErrorOf(error: unknown, report: (error: unknown) => void): HttpError {
  if (error instanceof HttpError) return error;
  const code = refusalOf(error);
  if (code) {
    const { message, difference } = Object(error);
    return new HttpError(STATUSES[code], code, message, difference && { difference });
  }
  report(error);
  return new HttpError(500, "INTERNAL", "The server failed. Its log says why");
}
