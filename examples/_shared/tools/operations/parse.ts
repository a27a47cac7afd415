import { z } from "zod";

/** Checks data from outside, with an error that a person can read. */
export function parse<T>(schema: z.ZodType<T>, value: unknown, subject: string): T {
  const { success, data, error } = schema.safeParse(value);
  if (success) return data;
  throw new Error(`Invalid ${subject}:\n${z.prettifyError(error)}`);
}
