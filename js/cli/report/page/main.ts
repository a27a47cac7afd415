/** The script of a report's page. It keeps the panels on one iteration and one selected call. */

import type { Call, Report } from "../data.js";
import { unpack } from "../packing.js";
import { groupBy, mostPressing, needsAttention } from "./calls.js";
import { detailsPanel } from "./details.js";
import { button, element } from "./dom.js";
import { number } from "./format.js";
import { graphPanel } from "./graph.js";
import { masthead, notice } from "./summary.js";
import { timelinePanel } from "./timeline.js";
import { tokensPanel } from "./tokens.js";

const report = unpack(JSON.parse(document.getElementById("report")?.textContent ?? "")) as Report;
const iterations = groupBy(report.calls, (call) => call.iteration);

const graph = graphPanel(report, select);
const timeline = timelinePanel(report, select);
const tokens = tokensPanel();
const details = detailsPanel(report, select);
const views = [graph, timeline, tokens, details];

function show(iteration: number | undefined): void {
  const calls = iteration === undefined ? report.calls : (iterations.get(iteration) ?? []);
  for (const view of views) view.show(calls, iteration);
}

function select(call: Call | undefined): void {
  for (const view of views) view.select(call);
}

function iterationChoice(): HTMLElement {
  const options = [...iterations].map(([iteration, [first]]) => {
    const label = [`Iteration ${number(iteration + 1)}`, first?.step].filter(Boolean).join(" · ");
    return new Option(label, String(iteration));
  });
  const choice = element(
    "select",
    { "aria-label": "Iteration" },
    new Option("All iterations", ""),
    options,
  );
  choice.addEventListener("change", () => {
    show(choice.value === "" ? undefined : Number(choice.value));
    select(undefined);
  });
  return choice;
}

function switchTheme(): void {
  const { style } = document.documentElement;
  const preferred = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  style.colorScheme = (style.colorScheme || preferred) === "dark" ? "light" : "dark";
}

document.title = `${report.run.agentId} · ${report.run.id}`;
const tools = [
  iterations.size > 1 && iterationChoice(),
  button("◐", switchTheme, { "aria-label": "Switch between light and dark" }),
];
const middle = element("div", { class: "middle" }, timeline.element, tokens.element);
document.body.append(
  element(
    "div",
    { class: "page" },
    masthead(report, tools),
    notice(report),
    element("main", {}, graph.element, middle, details.element),
  ),
);
document.addEventListener("keydown", ({ key }) => key === "Escape" && select(undefined));

show(undefined);
graph.arrange();
const pressing = mostPressing(report.calls);
select(pressing && needsAttention(pressing.status) ? pressing : undefined);
