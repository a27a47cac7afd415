/** JSON as a tree that is built as it is opened. Strings read as prose, not as escapes. */

import "./value.css";
import { Check, Copy, X } from "lucide-react";
import { memo, useMemo, useState } from "react";
import { IconButton } from "../controls.js";
import { useMessages } from "./messages.js";

const MEMBERS_AT_ONCE = 100;
const CHARACTERS_AT_FIRST = 2000;
/** About how many lines are open to begin with. */
const OPEN_LINES = 80;

export function ValueSection({ title, value }: { title: string; value: unknown }) {
  if (value === undefined) return null;
  return (
    <section className="value-section" aria-label={title}>
      <header>
        <h3>{title}</h3>
        <CopyButton value={value} />
      </header>
      <Value value={value} />
    </section>
  );
}

export const Value = memo(({ value }: { value: unknown }) => (
  <div className="value">
    {sizeOf(value) > 0 ? (
      <Members of={value as object} lines={OPEN_LINES} />
    ) : (
      <Scalar value={value} />
    )}
  </div>
));

/** The start of a long text, and the rest when it is asked for. */
export function LongText({ text }: { text: string }) {
  const t = useMessages();
  const [isWhole, setWhole] = useState(false);
  if (isWhole || text.length <= CHARACTERS_AT_FIRST) return text;
  return (
    <>
      {text.slice(0, CHARACTERS_AT_FIRST)}
      <More label={t.showAll(text.length)} onClick={() => setWhole(true)} />
    </>
  );
}

export const More = ({ label, onClick }: { label: string; onClick(): void }) => (
  <button type="button" className="value-more" onClick={onClick}>
    {label}
  </button>
);

/** The members that are containers share what is left of `lines`. */
function Members({ of, lines }: { of: object; lines: number }) {
  const t = useMessages();
  const [count, setCount] = useState(MEMBERS_AT_ONCE);
  const entries = useMemo(() => Object.entries(of), [of]);
  const shown = entries.slice(0, count);
  const share = (lines - shown.length) / shown.filter(([, it]) => sizeOf(it) > 0).length;
  return (
    <>
      {shown.map(([name, value]) =>
        sizeOf(value) > 0 ? (
          <Branch key={name} name={name} value={value} lines={share} />
        ) : (
          <div key={name} className="value-member">
            <span className="value-key">{name}</span>
            <Scalar value={value} />
          </div>
        ),
      )}
      {entries.length > count && (
        <More label={t.showMore(entries.length - count)} onClick={() => setCount(count * 2)} />
      )}
    </>
  );
}

function Branch({ name, value, lines }: { name: string; value: object; lines: number }) {
  const t = useMessages();
  const size = sizeOf(value);
  const [isOpen, setOpen] = useState(size <= lines);
  return (
    <details open={isOpen} onToggle={({ currentTarget }) => setOpen(currentTarget.open)}>
      <summary>
        <span className="value-key">{name}</span>
        <small>{(Array.isArray(value) ? t.items : t.fields)(size)}</small>
      </summary>
      {isOpen && (
        <div>
          <Members of={value} lines={size <= lines ? lines : OPEN_LINES} />
        </div>
      )}
    </details>
  );
}

function Scalar({ value }: { value: unknown }) {
  return (
    <span data-type={typeof value}>
      {typeof value === "string" ? <LongText text={value} /> : JSON.stringify(value)}
    </span>
  );
}

function CopyButton({ value }: { value: unknown }) {
  const t = useMessages();
  const [state, setState] = useState<"copy" | "copied" | "copyRefused">("copy");
  async function copy() {
    try {
      await navigator.clipboard.writeText(JSON.stringify(value, null, 2));
      setState("copied");
    } catch {
      setState("copyRefused");
    }
  }
  const icon = { copy: Copy, copied: Check, copyRefused: X }[state];
  return <IconButton icon={icon} label={t[state]} onClick={copy} onBlur={() => setState("copy")} />;
}

function sizeOf(value: unknown): number {
  if (Array.isArray(value)) return value.length;
  return typeof value === "object" && value !== null ? Object.keys(value).length : 0;
}
