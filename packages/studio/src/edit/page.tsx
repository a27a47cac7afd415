/** The editor: what there is on the left, the sheet in the middle, and what is selected on the right. */

import "./edit.css";
import { Braces, FileWarning, SlidersHorizontal, Sparkles } from "lucide-react";
import { Button, Empty, Tabs } from "../../../../js/ui/controls.js";
import { Assistant, ProposalReview } from "./assistant.js";
import { Board } from "./board.js";
import { useFocus } from "./commands.js";
import { useDocument } from "./document.js";
import { FileBar, FileNotices } from "./file-bar.js";
import { Details } from "./form/details.js";
import { useDocumentKeys } from "./keys.js";
import { Library } from "./library.js";
import { useMessages } from "./messages.js";
import { Places } from "./places.js";
import { ProblemBar } from "./problems.js";
import { Source } from "./source.js";
import { Start } from "./start.js";
import { useView } from "./view.js";

const NOTHING = {};

export function EditPage() {
  const t = useMessages();
  const disk = useDocument((it) => it.disk);
  const isBlank = useDocument((it) => /^\s*(\{\s*\}\s*)?$/.test(it.text) && !it.isDirty);
  useDocumentKeys();
  if (!disk) return null;
  if (!isBlank) return <Workspace />;
  if (disk.unreadable === undefined) return <Start file={disk.file} />;
  return (
    <Empty icon={FileWarning} title={t.unreadable(disk.file)}>
      {disk.unreadable}
    </Empty>
  );
}

function Workspace() {
  const t = useMessages();
  const definition = useDocument((it) => it.definition);
  const [tab, panel] = [useView((it) => it.tab), useView((it) => it.panel)];
  const focus = useFocus(useDocument((it) => it.lastDefinition) ?? NOTHING);
  const panels = [
    { id: "details", label: t.details, icon: SlidersHorizontal },
    { id: "assistant", label: t.assistant, icon: Sparkles },
  ] as const;
  const notJson = (
    <Empty icon={Braces} title={t.brokenTitle}>
      {t.brokenHelp}
      {tab === "canvas" && (
        <Button onClick={() => useView.setState({ tab: "json" })}>{t.openJson}</Button>
      )}
    </Empty>
  );
  return (
    <div className="edit">
      <aside className="edit-left" inert={!definition}>
        <Places focus={focus} />
        <Library focus={focus} />
      </aside>
      <div className="edit-middle">
        <FileBar />
        <FileNotices />
        <div className="edit-sheet">
          {tab === "json" ? (
            <Source />
          ) : definition ? (
            <Board key={focus.place} focus={focus} />
          ) : (
            notJson
          )}
        </div>
        <ProblemBar />
      </div>
      <aside className="edit-right">
        <header>
          <Tabs value={panel} tabs={panels} onChange={(panel) => useView.setState({ panel })} />
        </header>
        <div>
          {panel === "assistant" ? (
            <Assistant />
          ) : definition ? (
            <Details focus={focus} />
          ) : (
            tab === "json" && notJson
          )}
        </div>
      </aside>
      <ProposalReview />
    </div>
  );
}
