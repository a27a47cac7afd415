/** Schemas of zod, Valibot, ArkType and any other library that follows standardschema.dev. */

import { createRequire } from "node:module";
import type { JsonObject } from "../../contracts/index.js";

/** The part of the Standard Schema interface that is used. `Output` is what it parses into. */
export interface StandardSchema<Output = unknown> {
  readonly "~standard": {
    readonly version: 1;
    readonly vendor: string;
    readonly validate: (value: unknown) => unknown;
    readonly types?: { readonly output: Output } | undefined;
  };
}

type Standard = StandardSchema["~standard"] & {
  readonly jsonSchema?: { input(options: { target: string }): JsonObject };
};

/** What each schema was written as, and what each such JSON Schema was written from. */
const converted = new WeakMap<object, JsonObject>();
const origins = new WeakMap<object, Standard>();

export function standardOf(schema: unknown): Standard | undefined {
  const standard = (schema as Partial<StandardSchema> | null | undefined)?.["~standard"];
  if (typeof standard?.validate !== "function") return origins.get(schema as object);
  // What `z.toJSONSchema` gives has a hidden one, but is JSON Schema and may have been edited.
  const isJson =
    Object.getPrototypeOf(schema) === Object.prototype &&
    !Object.prototype.propertyIsEnumerable.call(schema, "~standard");
  return isJson ? undefined : standard;
}

/** What a model is shown of the arguments of `tool`. */
export function jsonSchemaOf(tool: string, schema: JsonObject | StandardSchema): JsonObject {
  const standard = standardOf(schema);
  if (!standard || origins.has(schema)) return schema as JsonObject;
  let json = converted.get(schema);
  if (json) return json;
  try {
    const { $schema: _, ...rest } = convert(schema, standard);
    json = rest;
  } catch (cause) {
    const reason = cause instanceof Error ? cause.message : cause;
    throw new Error(`The inputSchema of ${tool} cannot be written as JSON Schema: ${reason}`, {
      cause,
    });
  }
  converted.set(schema, json);
  origins.set(json, standard);
  return json;
}

/** Some libraries keep their converter apart from their schemas. */
function convert(schema: object, { vendor, jsonSchema }: Standard): JsonObject {
  const target = "draft-2020-12";
  if (jsonSchema) return jsonSchema.input({ target });
  if (vendor === "valibot") {
    // A check that JSON Schema cannot state is still made on each call.
    const options = { target, typeMode: "input", errorMode: "ignore" };
    return load("@valibot/to-json-schema").toJsonSchema(schema, options);
  }
  if (vendor !== "zod") throw new Error(`${vendor} does not implement Standard JSON Schema`);
  if ("_zod" in schema) return load("zod/v4/core").toJSONSchema(schema, { target, io: "input" });
  return load("zod-to-json-schema").zodToJsonSchema(schema, { $refStrategy: "none" });
}

function load(name: "@valibot/to-json-schema" | "zod/v4/core" | "zod-to-json-schema") {
  const require = createRequire(import.meta.url);
  return require("./converters.cjs")(name);
}
