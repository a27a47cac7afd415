/** The script of the page that `ditto report` writes. */

import "../theme.css";
import "./page.css";
import { useState } from "react";
import { createRoot } from "react-dom/client";
import { unpack } from "../../cli/report/packing.js";
import type { Report } from "../../cli/report/recording.js";
import { Notice } from "../controls.js";
import { defineMessages } from "../i18n.js";
import { firstSight } from "../run/calls.js";
import { Situation } from "../run/summary.js";
import { traceOf } from "../run/trace.js";
import { RunView } from "../run/view.js";
import { Settings } from "../settings.js";

const useMessages = defineMessages(
  { running: "The run was still going when this page was written." },
  { running: "生成此页面时，运行仍在进行。" },
);

const report = unpack(JSON.parse(document.getElementById("report")?.textContent ?? "")) as Report;
const trace = traceOf(report);
const { run } = trace;

function Page() {
  const t = useMessages();
  const [selected, onSelect] = useState(() => firstSight(trace));
  const shown = { trace, selected, onSelect };
  const notices =
    run.status === "running" ? (
      <Notice tone="info">{t.running}</Notice>
    ) : (
      <Situation {...shown}>{run.status !== "cancelled" && <code>{report.resume}</code>}</Situation>
    );
  return <RunView {...shown} now={run.updatedAt} actions={<Settings />} notices={notices} />;
}

document.title = `${run.agentId} · ${run.id}`;
createRoot(document.getElementById("root") as HTMLElement).render(<Page />);
