/**
 * For the `catch` of an `import()` of a package that the host need not have installed. It must be that
 * of a `try`: Turbopack fails a build on a missing package that has only a `.catch()`.
 */
export function unlessMissing(error: unknown): undefined {
  const { code } = error as { code?: string };
  if (code !== "ERR_MODULE_NOT_FOUND" && code !== "MODULE_NOT_FOUND") throw error;
}
