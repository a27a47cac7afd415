/** The binary's `#[napi]` functions. `src/binding` documents each. */

import { loadBinary } from "./binary.js";
import type { Addon } from "./generated.js";

export const addon = loadBinary() as Addon;
