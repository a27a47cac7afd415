/** Messages to and from a model. All that they hold is shown as text. */

import "./conversation.css";
import { createContext, type ReactNode, useContext, useState } from "react";
import { KindIcon } from "../graph/icons.js";
import { fieldsOf, isRecord, textOf } from "./format.js";
import { useMessages } from "./messages.js";
import { type Call, callName } from "./trace.js";
import { LongText, More, Value } from "./value.js";

export interface Written {
  readonly text: string;
  readonly reasoning: string;
}

/** What models have written so far, by `callName`. Only a run that is watched has any. */
export const Writing = createContext<ReadonlyMap<string, Written>>(new Map());

export const useWritten = (call: Call) => useContext(Writing).get(callName(call));

/** The instructions, if they come first, and the latest messages. */
export function MessageList({
  messages,
  atFirst = 8,
}: {
  messages: readonly unknown[];
  atFirst?: number;
}) {
  const t = useMessages();
  const [count, setCount] = useState(atFirst);
  const head = fieldsOf(messages[0]).role === "system" ? 1 : 0;
  const from = Math.max(head, messages.length - count);
  const shown = (start: number, end?: number) =>
    messages.slice(start, end).map((message, offset) => {
      const position = start + offset;
      return <Message key={position} message={message} />;
    });
  return (
    <>
      {shown(0, head)}
      {from > head && (
        <More label={t.earlierMessages(from - head)} onClick={() => setCount(count * 4)} />
      )}
      {shown(from)}
    </>
  );
}

function Message({ message }: { message: unknown }) {
  const t = useMessages();
  const { role, content = isRecord(message) ? undefined : message, metadata } = fieldsOf(message);
  const { name, isError, actionRequests } = fieldsOf(metadata);
  const title = new Map(Object.entries(t.roles)).get(String(textOf(role))) ?? textOf(role);
  return (
    <Bubble kind={textOf(role)} title={title} name={textOf(name)} isError={isError === true}>
      <Content content={role === "tool" ? parsed(content) : content} />
      <Requests requests={actionRequests} />
    </Bubble>
  );
}

/** What a SAMPLE gave, if that is a reply. */
export function replyOf({ output }: Call) {
  const reply = fieldsOf(fieldsOf(output).output);
  return isRecord(reply.message)
    ? ({ ...reply, content: reply.message.content } as Reply)
    : undefined;
}

type Reply = Partial<Record<"content" | "actionRequests" | "finishReason", unknown>>;

/** The reply of a model call, or as much of it as has come. */
export function Reply({ call, title }: { call: Call; title: string }) {
  const t = useMessages();
  const [reply, written] = [replyOf(call), useWritten(call)];
  if (!reply && call.status !== "running") return null;
  return (
    <Bubble kind="reply" title={title}>
      {call.isLast && written?.reasoning && <Reasoning text={written.reasoning} />}
      {reply ? <Content content={reply.content} /> : <Typing text={written?.text} />}
      <Requests requests={reply?.actionRequests} />
      {reply?.finishReason === "length" && <p className="faint">{t.cutOff}</p>}
    </Bubble>
  );
}

export const Typing = ({ text }: { text: string | undefined }) => (
  <p className="message-text" aria-busy>
    {text}
  </p>
);

export function Reasoning({ text }: { text: string }) {
  const t = useMessages();
  return (
    <details className="message-reasoning">
      <summary>{t.reasoning}</summary>
      <p className="message-text">{text}</p>
    </details>
  );
}

function Bubble(props: {
  kind: string | undefined;
  title: string | undefined;
  name?: string | undefined;
  isError?: boolean;
  children: ReactNode;
}) {
  return (
    <article className="message" data-kind={props.kind} data-error={props.isError || undefined}>
      <header>
        {props.title} {props.name && <code>{props.name}</code>}
      </header>
      {props.children}
    </article>
  );
}

export function Content({ content }: { content: unknown }) {
  const isParts =
    Array.isArray(content) &&
    content.length > 0 &&
    content.every((it) => textOf(fieldsOf(it).type));
  const parts = isParts
    ? content.map((it) => (it.type === "text" && textOf(it.text)) || it)
    : [content];
  return parts.map((part, position) => {
    const key = position;
    if (part === undefined || part === "") return null;
    if (typeof part !== "string") return <Value key={key} value={part} />;
    return (
      <p key={key} className="message-text">
        <LongText text={part} />
      </p>
    );
  });
}

function Requests({ requests }: { requests: unknown }) {
  if (!Array.isArray(requests)) return null;
  return requests.map(fieldsOf).map(({ name, arguments: given }, position) => {
    const key = position;
    return (
      <div key={key} className="message-request">
        <header>
          <KindIcon of="tool" /> <b>{textOf(name)}</b>
        </header>
        {given !== undefined && <Value value={given} />}
      </div>
    );
  });
}

/** A tool's result reaches a model as text, which is mostly JSON. */
function parsed(content: unknown): unknown {
  try {
    const value = typeof content === "string" && JSON.parse(content);
    // Only if nothing is lost by it, such as the last digits of a long number.
    return typeof value === "object" && JSON.stringify(value) === content ? value : content;
  } catch {
    return content;
  }
}
