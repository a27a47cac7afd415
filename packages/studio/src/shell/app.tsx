/** The frame around every page. */

import "./app.css";
import { Bug, type LucideIcon, PencilRuler, Play } from "lucide-react";
import { Component, type ReactNode } from "react";
import { Button, Empty, Notice } from "../../../../js/ui/controls.js";
import { Settings } from "../../../../js/ui/settings.js";
import { EditPage } from "../edit/page.js";
import { RunsPage } from "../run/page.js";
import { linkTo, usePath } from "./address.js";
import { useConnection } from "./api.js";
import { useMessages } from "./messages.js";

interface Page {
  readonly name: "edit" | "run";
  readonly icon: LucideIcon;
  /** `path` is what follows the page's name in the address. */
  readonly View: (props: { readonly path: readonly string[] }) => ReactNode;
}

const PAGES: readonly Page[] = [
  { name: "edit", icon: PencilRuler, View: EditPage },
  { name: "run", icon: Play, View: RunsPage },
];

export function App() {
  const t = useMessages();
  const [name, ...path] = usePath();
  const page = PAGES.find((it) => it.name === name) ?? PAGES[0];
  return (
    <div className="app">
      <header className="app-bar">
        <div className="app-brand">
          <img src="icon.svg" alt="" width={22} height={22} />
          Ditto <span className="faint">Studio</span>
        </div>
        <nav className="tabs" aria-label={t.pages}>
          {PAGES.map((it) => (
            <a key={it.name} href={linkTo(it.name)} aria-current={it === page && "page"}>
              <it.icon />
              {t[it.name]}
            </a>
          ))}
        </nav>
        <div className="app-settings">
          <Settings />
        </div>
      </header>
      <ConnectionNotice />
      <main>
        <Guard key={page?.name}>{page && <page.View path={path} />}</Guard>
      </main>
    </div>
  );
}

function ConnectionNotice() {
  const t = useMessages();
  const state = useConnection((it) => it.state);
  if (state === "online") return null;
  return (
    <Notice tone={state === "offline" ? "warn" : "bad"}>
      <strong>{t[state]}</strong> {t[`${state}Help`]}
    </Notice>
  );
}

/** A fault in one page leaves the others, and what was not yet saved, within reach. */
class Guard extends Component<{ children: ReactNode }, { error: Error | undefined }> {
  override state = { error: undefined as Error | undefined };

  static getDerivedStateFromError = (error: Error) => ({ error });

  override render() {
    const { error } = this.state;
    if (!error) return this.props.children;
    return <Crash error={error} onRetry={() => this.setState({ error: undefined })} />;
  }
}

function Crash({ error, onRetry }: { error: Error; onRetry(): void }) {
  const t = useMessages();
  return (
    <Empty icon={Bug} title={t.crashed}>
      <code>{error.message}</code>
      <Button onClick={onRetry}>{t.tryAgain}</Button>
    </Empty>
  );
}
