/** The compiler's problems: one beside its field, and all in a bar below the canvas. */

import { ChevronUp, CircleCheck, CircleX, TriangleAlert } from "lucide-react";
import { useState } from "react";
import type { Problem } from "../../../../js/cli/studio/protocol.js";
import { useChecks } from "./checks.js";
import { change, useDocument } from "./document.js";
import { get, pathOf, set, textOf } from "./json/value.js";
import { useMessages } from "./messages.js";
import { show, useView } from "./view.js";

export const isError = (problem: Problem) => problem.severity === "error";
const toneOf = (problem: Problem) => (isError(problem) ? "bad" : "warn");

const Sign = ({ problem }: { problem: Problem }) =>
  isError(problem) ? <CircleX /> : <TriangleAlert />;

export function ProblemNote({ problem, isFixed }: { problem: Problem; isFixed?: boolean }) {
  const t = useMessages();
  const path = pathOf(problem.path ?? "");
  return (
    <div className="problem-note" data-tone={toneOf(problem)}>
      <Sign problem={problem} />
      <div>
        <b>{problem.message}</b>
        {problem.hint && <span>{problem.hint}</span>}
        {problem.code === "UNKNOWN_FIELD" && !isFixed && (
          <button type="button" onClick={() => change((draft) => set(draft, path, undefined))}>
            {t.removeNamed(`${path.at(-1)}`)}
          </button>
        )}
      </div>
    </div>
  );
}

function goTo({ path, line = 1, column = 1 }: Problem): void {
  const isDrawn = path !== undefined && useDocument.getState().definition !== undefined;
  if (isDrawn && useView.getState().tab === "canvas") show(path);
  else useView.setState({ tab: "json", cursor: { line, column } });
}

/** `main › ask › input`, with a node's id for its position. */
function Whereabouts({ problem }: { readonly problem: Problem }) {
  const t = useMessages();
  const path = pathOf(problem.path ?? "");
  const id = useDocument((it) => textOf(get(it.definition, ...path.slice(0, 4), "id")));
  const [section, graph, list, , field] = path;
  const isInNode = section === "graphs" && list === "nodes" && path.length > 3;
  const names = isInNode
    ? [graph, id, field !== "kind" && field]
    : path.slice(section === "graphs" ? 1 : 0, 4);
  const text = names.filter(Boolean).join(" › ") || (problem.line && t.line(problem.line));
  return <small>{text}</small>;
}

/** Closed, it shows the gravest problem on one line, so that the canvas keeps its size as one types. */
export function ProblemBar() {
  const t = useMessages();
  const [problems, checked] = [useChecks((it) => it.problems), useChecks((it) => it.text)];
  const isCurrent = useDocument((it) => it.text === checked);
  const [wantsAll, setWantsAll] = useState(false);
  const errors = problems.filter(isError);
  const sorted = [...errors, ...problems.filter((it) => !isError(it))];
  const [[gravest], isOpen] = [sorted, wantsAll && problems.length > 0];
  return (
    <section className="problem-bar" aria-label={t.problems} aria-busy={!isCurrent}>
      <button
        type="button"
        data-tone={gravest ? toneOf(gravest) : "good"}
        disabled={!gravest}
        aria-expanded={isOpen}
        onClick={() => setWantsAll(!isOpen)}
      >
        {gravest ? <Sign problem={gravest} /> : <CircleCheck />}
        <span role="status">
          {checked === undefined
            ? t.checking
            : t.problemCount(errors.length, problems.length - errors.length)}
        </span>
        {gravest && <ChevronUp />}
      </button>
      <ul>
        {sorted.slice(0, isOpen ? undefined : 1).map((problem) => (
          <li key={`${problem.path} ${problem.line} ${problem.column} ${problem.message}`}>
            <button type="button" data-tone={toneOf(problem)} onClick={() => goTo(problem)}>
              {isOpen && <Sign problem={problem} />}
              <span>
                {problem.message} <span className="faint">{problem.hint}</span>
              </span>
              <Whereabouts problem={problem} />
            </button>
          </li>
        ))}
      </ul>
    </section>
  );
}
