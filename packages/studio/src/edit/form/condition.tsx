/** A field for a condition. Most are one comparison, which is shown as its three parts. */

import { Braces, Split, X } from "lucide-react";
import { useState } from "react";
import { Button, IconButton } from "../../../../../js/ui/controls.js";
import { get, keysOf, listOf, textOf } from "../json/value.js";
import { useMessages } from "../messages.js";
import { firstCondition } from "../model/graph-changes.js";
import { ExpressionField } from "./expression.js";
import { Field, type FieldProps, useUnfinished, useValue, write } from "./field.js";

/** `root` is what a new condition reads. */
export function ConditionField({ root, ...field }: FieldProps & { readonly root: string }) {
  const t = useMessages();
  const { path, text, presence } = field;
  const value = useValue(path);
  const operator = textOf(get(value, "$op"));
  const isComparison =
    Object.hasOwn(t.comparisons, operator) &&
    keysOf(value).length === 2 &&
    listOf(get(value, "args")).length === 2;
  const isUnfinished = useUnfinished(path) !== undefined;
  // JSON that turns into a comparison as it is typed must not vanish under the cursor.
  const [wantsJson, setWantsJson] = useState(
    isUnfinished || (value !== undefined && !isComparison),
  );

  if (value === undefined && !wantsJson) {
    return (
      <Field {...field}>
        {() => (
          <Button icon={Split} onClick={() => write(field, firstCondition(root))}>
            {t.addCondition}
          </Button>
        )}
      </Field>
    );
  }
  if (wantsJson || !isComparison) {
    return (
      <div className="condition" onInput={() => setWantsJson(true)}>
        <ExpressionField {...field} />
        {isComparison && (
          <Button kind="quiet" icon={Split} onClick={() => setWantsJson(false)}>
            {t.asComparison}
          </Button>
        )}
      </div>
    );
  }
  const operatorField = { path: [...path, "$op"], text: t.fields.operator };
  return (
    <div className="condition" data-field={path.at(-1)}>
      <div className="field-label">
        <span>{text[0]}</span>
        <IconButton icon={Braces} label={t.asJson} onClick={() => setWantsJson(true)} />
        {presence !== "required" && (
          <IconButton icon={X} label={t.removeCondition} onClick={() => write(field, undefined)} />
        )}
      </div>
      <div className="condition-parts">
        <ExpressionField path={[...path, "args", 0]} text={t.fields.left} presence="required" />
        <Field {...operatorField}>
          {(control) => (
            <select
              {...control}
              className="input"
              value={operator}
              onChange={({ target }) => write(operatorField, target.value)}
            >
              {Object.entries(t.comparisons).map(([name, words]) => (
                <option key={name} value={name}>
                  {words}
                </option>
              ))}
            </select>
          )}
        </Field>
        <ExpressionField path={[...path, "args", 1]} text={t.fields.right} presence="required" />
      </div>
      {text[1] && <p className="field-help">{text[1]}</p>}
    </div>
  );
}
