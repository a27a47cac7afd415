/** The controls that every area uses. Their styles are in `base.css`. */

import { CircleAlert, Info, type LucideIcon } from "lucide-react";
import type { ComponentProps, ReactNode } from "react";

export type Tone = "plain" | "accent" | "good" | "warn" | "bad" | "info";

interface ButtonProps extends ComponentProps<"button"> {
  readonly kind?: "primary" | "quiet" | "danger";
  readonly icon?: LucideIcon;
}

export function Button({ kind, icon: Icon, className, children, ...rest }: ButtonProps) {
  return (
    <button type="button" className={`button ${kind ?? ""} ${className ?? ""}`} {...rest}>
      {Icon && <Icon />}
      {children}
    </button>
  );
}

export function IconButton({ label, ...rest }: ButtonProps & { readonly label: string }) {
  return <Button kind="quiet" className="icon" aria-label={label} title={label} {...rest} />;
}

export function Badge({ tone = "plain", children }: { tone?: Tone; children: ReactNode }) {
  return (
    <span className="badge" data-tone={tone}>
      {children}
    </span>
  );
}

export function Notice(props: { tone: Tone; children: ReactNode; actions?: ReactNode }) {
  const isAlert = props.tone === "bad" || props.tone === "warn";
  return (
    <div className="notice" data-tone={props.tone} role={isAlert ? "alert" : "status"}>
      {isAlert ? <CircleAlert /> : <Info />}
      <div>{props.children}</div>
      {props.actions}
    </div>
  );
}

/** Fills a place that has nothing to show, and says what would put something there. */
export function Empty(props: { icon: LucideIcon; title: string; children?: ReactNode }) {
  return (
    <div className="empty">
      <props.icon />
      <h2>{props.title}</h2>
      <div>{props.children}</div>
    </div>
  );
}

export function Tabs<Id extends string>(props: {
  value: Id;
  tabs: readonly { readonly id: Id; readonly label: ReactNode; readonly icon?: LucideIcon }[];
  onChange(id: NoInfer<Id>): void;
}) {
  return (
    <div className="tabs" role="tablist">
      {props.tabs.map(({ id, label, icon: Icon }) => (
        <button
          key={id}
          type="button"
          role="tab"
          aria-selected={id === props.value}
          onClick={() => props.onChange(id)}
        >
          {Icon && <Icon />}
          {label}
        </button>
      ))}
    </div>
  );
}
