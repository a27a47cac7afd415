/** Tries the definition that is being edited against a recording. Nothing is called or stored. */

import { X } from "lucide-react";
import { type ReactNode, useEffect, useEffectEvent, useState } from "react";
import type { Replay } from "../../../../js/backends/runs/types.js";
import { IconButton, Notice } from "../../../../js/ui/controls.js";
import type { Call, Trace } from "../../../../js/ui/run/trace.js";
import { useDocument } from "../edit/document.js";
import { api } from "../shell/api.js";
import { Difference } from "./difference.js";
import { useMessages } from "./messages.js";

interface Props {
  readonly trace: Trace;
  onSelect(call: Call): void;
  onClose(): void;
}

/** It is done again whenever the definition changes. */
export function ReplayNotice({ trace, onSelect, onClose }: Props) {
  const t = useMessages();
  const definition = useDocument((it) => it.definition);
  const [outcome, setOutcome] = useState<Replay | Error>();
  const { id } = trace.run;
  const show = useEffectEvent((replay: Replay) => {
    const { iteration, nodeId } = replay.difference ?? {};
    const call = trace.calls.findLast((it) => it.iteration === iteration && it.nodeId === nodeId);
    if (call) onSelect(call);
    setOutcome(replay);
  });
  useEffect(() => {
    setOutcome(undefined);
    if (!definition) return;
    const controller = new AbortController();
    const { signal } = controller;
    api<Replay>("/studio/replay", { body: { id, definition }, signal }).then(
      show,
      (error) => signal.aborted || setOutcome(error),
    );
    return () => controller.abort();
  }, [id, definition]);

  const actions = <IconButton icon={X} label={t.dismiss} onClick={onClose} />;
  const shown = (tone: "info" | "good" | "accent" | "bad", content: ReactNode) => (
    <Notice tone={tone} actions={actions}>
      {content}
    </Notice>
  );
  if (!definition) return shown("bad", t.cannotReplay(t.fileNotJson));
  if (!outcome) return shown("info", t.replaying);
  if (outcome instanceof Error) return shown("bad", t.cannotReplay(outcome.message));
  if (!outcome.difference) return shown("good", t.replayMatches(outcome.callCount));
  return shown("accent", <Difference difference={outcome.difference} />);
}
