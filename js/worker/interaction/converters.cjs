// Loads a package that writes a library's schemas as JSON Schema. Bundlers and tracers follow only a
// name that is spelt out, and let it be missing only in a `try`. In an ES module, `@vercel/nft` would
// ship the files that are meant for `import`. The build copies this beside the entries.

module.exports = (name) => {
  try {
    if (name === "zod/v4/core") return require("zod/v4/core");
    if (name === "zod-to-json-schema") return require("zod-to-json-schema");
    return require("@valibot/to-json-schema");
  } catch (cause) {
    if (cause.code !== "MODULE_NOT_FOUND") throw cause;
    throw new Error(`that needs the package ${name}, which is not installed`, { cause });
  }
};
