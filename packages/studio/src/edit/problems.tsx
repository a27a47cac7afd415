/** The compiler's problems: one beside its field, and all in a bar below the canvas. */

import { ChevronUp, CircleCheck, CircleX, TriangleAlert } from "lucide-react";
import { useState } from "react";
import type { Problem } from "../../../../js/cli/studio/protocol.js";
import { useChecks } from "./checks.js";
import { change, useDocument } from "./document.js";
import { get, pathOf, set, textOf } from "./json/value.js";
import { useMessages } from "./messages.js";
import { LOOP, show, useView } from "./view.js";

export const isError = (problem: Problem) => problem.severity === "error";
export const toneOf = (problem: Problem) => (isError(problem) ? "bad" : "warn");

/** The Graph that a pointer leads into, or `LOOP`. */
export function placeOf(pointer = ""): string | undefined {
  const [section, graph] = pathOf(pointer);
  return section === "loop" ? LOOP : section === "graphs" ? graph : undefined;
}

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
  const names = isInNode ? [graph, id, field] : path.slice(section === "graphs" ? 1 : 0, 4);
  const text = names.filter(Boolean).join(" › ") || (problem.line && t.line(problem.line));
  return <small>{text}</small>;
}

export function ProblemBar() {
  const t = useMessages();
  const [problems, checked] = [useChecks((it) => it.problems), useChecks((it) => it.text)];
  const isCurrent = useDocument((it) => it.text === checked);
  const [isOpen, setOpen] = useState(true);
  const errors = problems.filter(isError).length;
  const tone = errors > 0 ? "bad" : problems.length > 0 ? "warn" : "good";
  return (
    <section className="problem-bar" aria-label={t.problems} aria-busy={!isCurrent}>
      <button
        type="button"
        data-tone={tone}
        disabled={problems.length === 0}
        aria-expanded={isOpen}
        onClick={() => setOpen(!isOpen)}
      >
        {tone === "bad" ? <CircleX /> : tone === "warn" ? <TriangleAlert /> : <CircleCheck />}
        <span role="status">
          {checked === undefined ? t.checking : t.problemCount(errors, problems.length - errors)}
        </span>
        {problems.length > 0 && <ChevronUp />}
      </button>
      {isOpen && problems.length > 0 && (
        <ul>
          {problems.map((problem) => (
            <li key={`${problem.path} ${problem.line} ${problem.column} ${problem.message}`}>
              <button type="button" data-tone={toneOf(problem)} onClick={() => goTo(problem)}>
                <Sign problem={problem} />
                <span>
                  {problem.message} <span className="faint">{problem.hint}</span>
                </span>
                <Whereabouts problem={problem} />
              </button>
            </li>
          ))}
        </ul>
      )}
    </section>
  );
}
