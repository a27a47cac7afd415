/**
 * Node's own modules, loaded on first use. Importing one as ESM evaluates all of its lazy exports,
 * which for `node:fs` or `node:crypto` costs more than loading this whole package.
 */
export const builtin: typeof process.getBuiltinModule = process.getBuiltinModule;
