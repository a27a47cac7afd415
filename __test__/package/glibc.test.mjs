import assert from "node:assert/strict";
import { test } from "node:test";
import { tooNewIn } from "../../scripts/glibc.mjs";

const row = (binding, section, name) =>
  `     7: 0000000000000000     0 FUNC    ${binding.padEnd(6)} DEFAULT  ${section} ${name}`;

test("a release binary may need only what glibc 2.28 has", () => {
  const fine = [
    row("GLOBAL", "UND", "open@GLIBC_2.2.5 (2)"),
    row("GLOBAL", "UND", "pipe2@GLIBC_2.9 (3)"),
    row("GLOBAL", "UND", "fcntl64@GLIBC_2.28 (4)"),
    row("GLOBAL", "UND", "_Unwind_Resume@GCC_3.0 (5)"),
    row("WEAK", "UND", "gettid"),
    row("GLOBAL", " 14", "napi_register_module_v1"),
  ];
  const tooNew = [
    row("GLOBAL", "UND", "dlsym@GLIBC_2.34 (6)"),
    row("WEAK", "UND", "gettid@GLIBC_2.30 (7)"),
    row("GLOBAL", "UND", "close_range"),
  ];
  assert.deepEqual(tooNewIn([...fine, ...tooNew].join("\n")), [
    "dlsym@GLIBC_2.34",
    "gettid@GLIBC_2.30",
    "close_range",
  ]);
  assert.throws(() => tooNewIn(""), /no table/);
});
