/** For the `catch` of an `import()` of a package that the host need not have installed. */
export function unlessMissing(error: { code?: string }): undefined {
  if (error.code !== "ERR_MODULE_NOT_FOUND" && error.code !== "MODULE_NOT_FOUND") throw error;
}
