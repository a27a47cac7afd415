// An assistant that several processes can share. Each effect is a line in the ledger of `directory`.

import { appendFileSync, existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { openSqliteMemory } from "@codesoul-co/ditto/backends";
import { asks, assistant, host, says, script, tool } from "./support.mjs";

export const definition = assistant({ tools: ["look", "pay", "mail", "jam"], thread: "t" });
const turn = script(asks(["look"], ["jam"]), asks(["pay"]), says("Done"));

/** The process kills itself right after the effect `fatal`. */
export function openShop(directory, fatal) {
  function effect(name, output) {
    appendFileSync(join(directory, "ledger"), `${name}\n`);
    if (name === fatal) process.kill(process.pid, "SIGKILL");
    return output;
  }
  function answer(request) {
    const { messages } = request;
    const isMail = messages.at(-1).content === "Mail";
    return effect(`model ${messages.length}`, isMail ? asks(["mail"]) : turn(request));
  }
  const tools = [
    tool("look", () => effect("look", "seen"), { idempotent: true }),
    tool("pay", () => effect("pay", "paid")),
    tool("mail", () => effect("mail", "sent"), { requiresApproval: true }),
    tool("jam", () => Promise.reject(new Error("Jammed")), { idempotent: true }),
  ];
  const { store: memory, close } = openSqliteMemory(join(directory, "memory.sqlite"));
  return { ...host(definition, answer, { tools, memory }), memory, close };
}

export function ledgerOf(directory) {
  const path = join(directory, "ledger");
  return existsSync(path) ? readFileSync(path, "utf8").trim().split("\n") : [];
}
