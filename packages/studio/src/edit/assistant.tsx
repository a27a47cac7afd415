/** Asks the configured model for a change, and shows what it proposes. */

import { LoaderCircle, Sparkles } from "lucide-react";
import { create } from "zustand";
import type { Proposal } from "../../../../js/cli/studio/protocol.js";
import { Button, Empty, Notice } from "../../../../js/ui/controls.js";
import { api } from "../shell/api.js";
import { useChecks } from "./checks.js";
import { setText, useDocument } from "./document.js";
import { printFile } from "./json/print.js";
import { rewrite } from "./json/text.js";
import { type Json, parse } from "./json/value.js";
import { useMessages } from "./messages.js";
import { ProblemNote } from "./problems.js";
import { Review } from "./review.js";
import { select } from "./view.js";

interface Conversation {
  readonly wish: string;
  readonly pending?: AbortController;
  readonly error?: string;
  /** An answer that changes nothing. */
  readonly reply?: string;
  /** `asked` is the text that the model saw. */
  readonly proposal?: Proposal & { readonly asked: string; readonly text: string };
}

/** It outlives the panel, so that one can go on editing while the model works. */
const useAssistant = create<Conversation>(() => ({ wish: "" }));

function settle(outcome: Partial<Conversation>): void {
  useAssistant.setState(({ wish }) => ({ wish, ...outcome }), true);
}

async function ask(): Promise<void> {
  const [{ wish, pending: earlier }, { text: asked }] = [
    useAssistant.getState(),
    useDocument.getState(),
  ];
  if (earlier || wish.trim() === "") return;
  const pending = new AbortController();
  settle({ pending });
  try {
    const request = { body: { text: asked, wish }, signal: pending.signal };
    const proposal = await api<Proposal>("/studio/assist", request);
    const text =
      proposal.definition === undefined ? asked : textOf(proposal.definition as Json, asked);
    settle(
      text === asked ? { reply: proposal.summary } : { proposal: { ...proposal, asked, text } },
    );
  } catch (error) {
    settle(pending.signal.aborted ? {} : { error: (error as Error).message });
  }
}

const textOf = (definition: Json, before: string) =>
  parse(before) === undefined ? printFile(definition, before) : rewrite(before, definition);

export function Assistant() {
  const t = useMessages();
  const { wish, pending, error, reply } = useAssistant();
  const model = useChecks((it) => it.library.model?.model);
  if (model === undefined) {
    return (
      <Empty icon={Sparkles} title={t.noModel}>
        {t.noModelHelp}
      </Empty>
    );
  }
  return (
    <div className="form-fields assistant">
      <p className="faint">{t.assistantHelp(model)}</p>
      <textarea
        className="input"
        rows={6}
        aria-label={t.wish}
        placeholder={t.wish}
        data-draft
        value={wish}
        onChange={({ target }) => useAssistant.setState({ wish: target.value })}
        onKeyDown={({ key, ctrlKey, metaKey }) => key === "Enter" && (ctrlKey || metaKey) && ask()}
      />
      {pending ? (
        <Button icon={LoaderCircle} className="working" onClick={() => pending.abort()}>
          {t.stopAsking}
        </Button>
      ) : (
        <Button kind="primary" icon={Sparkles} disabled={wish.trim() === ""} onClick={ask}>
          {t.propose}
        </Button>
      )}
      {error && <Notice tone="bad">{error}</Notice>}
      {reply !== undefined && <Notice tone="info">{reply || t.noChange}</Notice>}
      {wish === "" &&
        t.wishes.map((example) => (
          <button
            key={example}
            type="button"
            onClick={() => useAssistant.setState({ wish: example })}
          >
            {example}
          </button>
        ))}
    </div>
  );
}

export function ProposalReview() {
  const t = useMessages();
  const [proposal, text] = [useAssistant((it) => it.proposal), useDocument((it) => it.text)];
  if (!proposal) return null;
  const accept = () => {
    setText(proposal.text);
    select();
    settle({ wish: "" });
  };
  const actions = (
    <>
      <Button onClick={() => settle({})}>{t.drop}</Button>
      <Button kind="primary" onClick={accept}>
        {t.accept}
      </Button>
    </>
  );
  return (
    <Review
      title={t.proposal}
      before={text}
      after={proposal.text}
      actions={actions}
      onClose={() => settle({})}
    >
      <p>{proposal.summary}</p>
      {text !== proposal.asked && <Notice tone="warn">{t.editedMeanwhile}</Notice>}
      {proposal.problems.length === 0 && <Notice tone="good">{t.compiles}</Notice>}
      {proposal.problems.map((problem) => (
        <ProblemNote key={`${problem.path} ${problem.message}`} problem={problem} isFixed />
      ))}
    </Review>
  );
}
