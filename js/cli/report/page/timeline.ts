/** The calls as bars over time. Only the rows in sight exist, so any number of calls scrolls well. */

import { type Call, type Report, STATUSES } from "../data.js";
import { groupBy, nameOf, timeOf, tokensOf } from "./calls.js";
import { type Clock, clockOf } from "./clock.js";
import { element, fill, moved, panel, setAttributes } from "./dom.js";
import { duration, number, STATUS, sign } from "./format.js";
import type { Choose, View } from "./view.js";

/** As `--row` in the style sheet. */
const ROW_HEIGHT = 28;
const SPARE_ROWS = 8;
const MAX_MARKED_BREAKS = 50;
/** Room for a time on the axis. */
const TICK_WIDTH = 56;
const [MINUTE, HOUR] = [60_000, 3_600_000];

export function timelinePanel(report: Report, choose: Choose): View {
  const search = element("input", {
    type: "search",
    placeholder: "Filter",
    "aria-label": "Filter",
  });
  const status = statusChoice(report.calls);
  const count = element("output", {});
  const axis = element("div", { class: "track" });
  const rows = element("div", { class: "rows" });
  const list = element(
    "div",
    { class: "scroller", role: "listbox", tabindex: 0, "aria-label": "Calls" },
    rows,
  );
  const head = element(
    "div",
    { class: "row axis", "aria-hidden": true },
    element("span", {}, "Call"),
    axis,
    ["Time", "Tokens"].map((title) => element("span", { class: "amount" }, title)),
  );

  let calls: readonly Call[] = [];
  let listed = calls;
  let clock = clockOf(calls);
  let selected: Call | undefined;
  const hasIterations = report.calls.some((call) => call.iteration > 0);

  const mark = () => fill(axis, marks(clock, axis.clientWidth));

  function paint(): void {
    const first = Math.max(0, Math.floor(list.scrollTop / ROW_HEIGHT) - SPARE_ROWS);
    const length = Math.ceil(list.clientHeight / ROW_HEIGHT) + 2 * SPARE_ROWS;
    const inSight = listed.slice(first, first + length).map((call, offset) => {
      const position = first + offset;
      const opens = hasIterations && listed[position - 1]?.iteration !== call.iteration;
      const made = row(call, clock, hasIterations && (opens ? number(call.iteration + 1) : ""));
      setAttributes(made, {
        id: call === selected ? "selected-call" : undefined,
        "aria-selected": call === selected,
        "aria-posinset": position + 1,
        "aria-setsize": listed.length,
      });
      made.classList.toggle("opens", opens && position > 0);
      made.style.top = `${position * ROW_HEIGHT}px`;
      made.addEventListener("click", () => choose(call));
      return made;
    });
    fill(rows, listed.length > 0 ? inSight : [element("p", { class: "empty" }, "No calls")]);
    setAttributes(list, { "aria-activedescendant": rows.querySelector("#selected-call")?.id });
  }

  function filter(): void {
    const wanted = search.value.trim().toLowerCase();
    listed = calls.filter(
      (call) =>
        (status.value === "" || status.value === call.status) &&
        `${nameOf(call)} ${call.nodeId} ${call.node}`.toLowerCase().includes(wanted),
    );
    count.value =
      listed.length < calls.length ? `${number(listed.length)} of ${number(calls.length)}` : "";
    rows.style.height = `${listed.length * ROW_HEIGHT}px`;
    list.scrollTop = 0;
    paint();
  }

  search.addEventListener("input", filter);
  status.addEventListener("change", filter);
  list.addEventListener("scroll", paint);
  new ResizeObserver(paint).observe(list);
  new ResizeObserver(mark).observe(axis);
  list.addEventListener("keydown", (event) => {
    const from = selected ? listed.indexOf(selected) : -1;
    const to = moved(event.key, from, listed.length, Math.floor(list.clientHeight / ROW_HEIGHT));
    if (to === undefined) return;
    event.preventDefault();
    choose(listed[to]);
  });

  return {
    element: panel("Timeline", [count, search, status], head, list),
    show(shown) {
      calls = shown;
      clock = clockOf(calls);
      mark();
      filter();
    },
    select(call) {
      selected = call;
      if (call && !listed.includes(call)) {
        search.value = status.value = "";
        filter();
      }
      if (call) {
        const bottom = (listed.indexOf(call) + 1) * ROW_HEIGHT;
        const least = bottom - list.clientHeight;
        list.scrollTop = Math.min(bottom - ROW_HEIGHT, Math.max(least, list.scrollTop));
      }
      paint();
    },
  };
}

function statusChoice(calls: readonly Call[]): HTMLSelectElement {
  const groups = groupBy(calls, (call) => call.status);
  const options = STATUSES.filter((status) => groups.has(status)).map(
    (status) => new Option(STATUS[status].label, status),
  );
  return element("select", { "aria-label": "Status" }, new Option("Any status", ""), options);
}

function row(call: Call, clock: Clock, iteration: string | false): HTMLElement {
  const [start, end] = clock.spans.get(call) ?? [0, 0];
  const bar = element("span", { class: "bar" });
  Object.assign(bar.style, { left: share(start, clock), width: share(end - start, clock) });
  const [milliseconds, tokens] = [timeOf(call), tokensOf(call)];
  const name = element(
    "span",
    { class: "name", title: `${call.nodeId} (${call.node})` },
    iteration !== false && element("span", { class: "iteration" }, iteration),
    sign(call.status),
    element("b", {}, nameOf(call)),
    call.round !== undefined && element("small", {}, `round ${call.round}`),
    call.attempt > 1 && element("small", {}, `attempt ${call.attempt}`),
  );
  return element(
    "div",
    { class: "row", role: "option", "data-status": call.status },
    name,
    element("span", { class: "track" }, bar),
    element("span", { class: "amount" }, milliseconds !== undefined && duration(milliseconds)),
    element("span", { class: "amount" }, tokens > 0 && number(tokens)),
  );
}

/** As many round times as there is `width` for, and the breaks. */
function marks(clock: Clock, width: number): HTMLElement[] {
  const mark = (at: number, kind: string, text: string, title?: string) => {
    const made = element("span", { class: kind, title }, text);
    made.style.left = share(at, clock);
    return made;
  };
  if (clock.length === 0 || width < TICK_WIDTH) return [];
  const least = (clock.length * TICK_WIDTH) / width;
  const base = [HOUR, MINUTE].find((it) => 2 * least > it) ?? 1;
  const unit = base * 10 ** Math.floor(Math.log10(least / base));
  const step = [1, 2, 5].map((it) => it * unit).find((it) => it >= least) ?? 10 * unit;
  const count = Math.floor((clock.length - least / 2) / step) + 1;
  const times = Array.from({ length: count }, (_, index) => index * step);
  return [
    ...times.map((at) => mark(at, "tick", at === 0 ? "0" : duration(at))),
    ...clock.breaks
      .slice(0, MAX_MARKED_BREAKS)
      .map(({ at, length }) =>
        mark(at, "break", "", `${duration(length)} without calls, left out`),
      ),
  ];
}

const share = (milliseconds: number, { length }: Clock) =>
  `${(100 * milliseconds) / (length || 1)}%`;
