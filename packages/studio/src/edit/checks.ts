/** What the server knows of the text: its problems, what the compiler made of it, and the host's library. */

import { create } from "zustand";
import type { Check, Library, Outline, Problem } from "../../../../js/cli/studio/protocol.js";
import { api, useConnection } from "../shell/api.js";
import { useDocument } from "./document.js";
import { type Json, parse } from "./json/value.js";
import { type Compiled, readCompiled } from "./model/compiled.js";

const PAUSE_MS = 120;

interface Checks {
  /** The text that `problems` are about. */
  readonly text: string | undefined;
  readonly problems: readonly Problem[];
  /** Of that text, if it compiles. */
  readonly outline?: Outline | undefined;
  readonly compiled: Compiled;
  readonly library: Library;
}

export const useChecks = create<Checks>(() => ({
  text: undefined,
  problems: [],
  compiled: { formulas: new Map(), ranges: new Map() },
  library: { nodeTypes: [], tools: [], servers: [] },
}));

/** Checks the text after each change, and again when the server has come back. */
export function startChecking(): void {
  let [timer, latest] = [undefined as ReturnType<typeof setTimeout> | undefined, 0];
  async function check() {
    const [{ text }, mine] = [useDocument.getState(), ++latest];
    const { problems, outline } = await api<Check>("/studio/check", { body: { text } }).catch(
      (error): Check => ({
        problems:
          error.status > 401 ? [{ ...error, severity: "error", message: error.message }] : [],
      }),
    );
    if (mine !== latest || useConnection.getState().state !== "online") return;
    const compiled = outline && readCompiled(parse(text) as Json, outline);
    useChecks.setState({ text, problems, outline, ...(compiled && { compiled }) });
  }
  function connect() {
    check();
    api<Library>("/studio/library").then(
      (library) => useChecks.setState({ library }),
      () => {},
    );
  }
  useDocument.subscribe((now, before) => {
    if (!before.disk && now.disk) connect();
    else if (now.text !== before.text && now.disk) {
      clearTimeout(timer);
      timer = setTimeout(check, PAUSE_MS);
    }
  });
  useConnection.subscribe((now, before) => {
    if (now.state === "online" && before.state !== "online") connect();
  });
}
