import { history, historyKeymap } from "@codemirror/commands";
import { EditorView, keymap } from "@codemirror/view";
import { useEffectEvent, useLayoutEffect } from "react";
import { jsonText, onEdit, plainText, showText, useEditor } from "./code.js";

/** A field for JSON that grows with its text. */
export function JsonEditor(props: { value: string; label: string; onChange(text: string): void }) {
  const { value, label } = props;
  const changed = useEffectEvent(props.onChange);
  const { parent, view } = useEditor(
    () => ({
      doc: value,
      extensions: [
        jsonText,
        plainText(label),
        history(),
        keymap.of(historyKeymap),
        EditorView.lineWrapping,
        onEdit(({ state }) => changed(state.doc.toString())),
      ],
    }),
    [label],
  );
  useLayoutEffect(() => {
    if (view.current) showText(view.current, value);
  }, [view, value]);
  return <div ref={parent} className="input code-field" />;
}
