/** What went in and came out: of the selected call, or else of the iteration or the whole run. */

import type { Call, Report } from "../data.js";
import { nodeKey, timeOf } from "./calls.js";
import { button, type Child, element, fill, panel } from "./dom.js";
import { duration, money, number, STATUS, sign, time } from "./format.js";
import { TOKEN_KINDS } from "./tokens.js";
import { valueTree } from "./value.js";
import type { Choose, View } from "./view.js";

export function detailsPanel(report: Report, choose: Choose): View {
  let calls: readonly Call[] = [];
  let iteration: number | undefined;
  /** The calls of the selected node, and where the selected one is among them. */
  let [siblings, position]: [readonly Call[], number] = [[], 0];

  const turn = (by: number) => () => choose(siblings.at((position + by) % siblings.length));
  const count = element("output", {});
  const pager = element(
    "span",
    { class: "pager" },
    count,
    button("‹", turn(-1), { "aria-label": "Previous call of this node" }),
    button("›", turn(1), { "aria-label": "Next call of this node" }),
  );
  const close = button("Close", () => choose(undefined), { "aria-keyshortcuts": "Escape" });
  const body = element("div", { class: "scroller", tabindex: 0 });

  return {
    element: panel("Details", [pager, close], body),
    show(...shown) {
      [calls, iteration] = shown;
    },
    select(call) {
      siblings = call ? calls.filter((other) => nodeKey(other) === nodeKey(call)) : [];
      position = call ? siblings.indexOf(call) : 0;
      count.value = `${number(position + 1)} of ${number(siblings.length)}`;
      pager.hidden = siblings.length < 2;
      close.hidden = !call;
      if (call) fill(body, ofCall(call, report));
      else fill(body, iteration === undefined ? ofRun(report) : ofIteration(iteration, report));
      body.scrollTop = 0;
    },
  };
}

function ofCall(call: Call, { outline }: Report): Child[] {
  const milliseconds = timeOf(call);
  const tokens = TOKEN_KINDS.filter(([, key]) => call.usage?.[key]).map(
    ([title, key]) => `${number(call.usage?.[key] ?? 0)} ${title.toLowerCase()}`,
  );
  const step = call.step === undefined ? "" : `, step ${call.step}`;
  return [
    element("h3", { "data-status": call.status }, sign(call.status), call.nodeId),
    facts({
      Node: call.node,
      Status: STATUS[call.status].label + (call.attempt > 1 ? `, attempt ${call.attempt}` : ""),
      Iteration: outline.loop && number(call.iteration + 1) + step,
      Round: call.round !== undefined && number(call.round),
      Started: call.attempt > 0 && time(call.startedAt),
      Time: milliseconds !== undefined && duration(milliseconds),
      Tokens: tokens.join(", "),
      Cost: call.cost !== undefined && money(call.cost),
    }),
    section("Error", call.error),
    section("Input", call.input),
    section("Output", call.output),
  ];
}

function ofIteration(iteration: number, { boundaries }: Report): Child[] {
  const boundary = boundaries.find((it) => it.iteration === iteration + 1);
  return [
    element("h3", {}, `Iteration ${number(iteration + 1)}`),
    facts({ Step: boundary?.step, Status: boundary ? "finished" : "not finished" }),
    section("Result", boundary?.result),
    section("State", boundary?.state),
    section("Update", boundary?.update),
  ];
}

function ofRun({ run, boundaries }: Report): Child[] {
  const last = run.status === "completed" ? undefined : boundaries.at(-1);
  return [
    element("h3", {}, "Whole run"),
    element("p", { class: "hint" }, "Select a node or a call to see its input and output."),
    section("Input", run.input),
    section("Result", run.result),
    section("State", last && { ...last.state, ...last.update }),
  ];
}

function facts(values: Record<string, string | false | undefined>): HTMLElement {
  const pairs = Object.entries(values).flatMap(([name, value]) =>
    value ? [element("dt", {}, name), element("dd", {}, value)] : [],
  );
  return element("dl", {}, pairs);
}

function section(title: string, value: unknown): Child {
  if (value === undefined) return undefined;
  const copy = async () => {
    try {
      await navigator.clipboard.writeText(JSON.stringify(value, null, 2));
      copier.textContent = "Copied";
    } catch {
      copier.textContent = "The browser refused";
    }
  };
  const copier = button("Copy JSON", copy, { class: "control quiet" });
  return element(
    "section",
    { class: title.toLowerCase(), "aria-label": title },
    element("header", {}, element("h4", {}, title), copier),
    valueTree(value),
  );
}
