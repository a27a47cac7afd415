// The rule that stands between the model and every effect.

import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { readJson } from "../../files.ts";
import { type Operation, Plan } from "./operation.ts";
import { parse } from "./parse.ts";

/**
 * Gives the arguments of a plan that `approval.json` allows, and throws for any other. The file is
 * read each time, so an approval can be withdrawn after its plan was committed.
 */
export async function authorize(directory: string, operations: readonly Operation[], plan: Plan) {
  const approval = parse(Plan, await readJson(join(directory, "approval.json")), "approval.json");
  const chosen = operations.find(({ name }) => name === plan.tool);
  if (!chosen || plan.tool !== approval.tool) {
    throw new Error(`The tool ${plan.tool} is not approved for this task`);
  }
  const args = parse(chosen.parameters, plan.arguments, `arguments for ${plan.tool}`);
  for (const [name, value] of Object.entries(approval.arguments)) {
    if (!isDeepStrictEqual(plan.arguments[name], value)) {
      throw new Error(`The argument ${name} of ${plan.tool} is not the approved one`);
    }
  }
  return args;
}
