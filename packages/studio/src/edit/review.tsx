/** A dialog that shows what would change in the text, before the user decides. */

import { unifiedMergeView } from "@codemirror/merge";
import { EditorState } from "@codemirror/state";
import { EditorView, lineNumbers } from "@codemirror/view";
import { type ReactNode, useLayoutEffect, useRef } from "react";
import { jsonText, plainText, useEditor } from "../shell/code.js";
import { withoutBom } from "./json/value.js";
import { useMessages } from "./messages.js";

interface Props {
  readonly title: string;
  readonly before: string;
  readonly after: string;
  readonly children?: ReactNode;
  readonly actions: ReactNode;
  onClose(): void;
}

export function Review({ title, before, after, children, actions, onClose }: Props) {
  const t = useMessages();
  const dialog = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => dialog.current?.showModal(), []);
  const { parent } = useEditor(
    () => ({
      doc: withoutBom(after),
      extensions: [
        [jsonText, plainText(title), lineNumbers(), EditorView.lineWrapping],
        [
          EditorState.readOnly.of(true),
          EditorState.phrases.of({ "$ unchanged lines": t.unchanged }),
        ],
        unifiedMergeView({
          original: withoutBom(before),
          mergeControls: false,
          collapseUnchanged: { margin: 4 },
        }),
      ],
    }),
    [before, after, t],
  );
  return (
    <dialog ref={dialog} className="review" aria-label={title} onClose={onClose}>
      <header>
        <h1>{title}</h1>
        {children}
      </header>
      <div ref={parent} className="review-diff" />
      <footer>{actions}</footer>
    </dialog>
  );
}
