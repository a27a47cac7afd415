/** JSON as a tree that is built as it is opened. Strings read as prose, not as escapes. */

import { button, type Child, element } from "./dom.js";
import { counted, number } from "./format.js";

const MEMBERS_AT_ONCE = 100;
const CHARACTERS_AT_FIRST = 2000;
/** About how many lines are open to begin with. */
const OPEN_LINES = 80;

export function valueTree(value: unknown): HTMLElement {
  const budget = { lines: OPEN_LINES };
  const isFilled = isContainer(value) && Object.keys(value).length > 0;
  return element("div", { class: "value" }, isFilled ? members(value, budget) : scalar(value));
}

type Budget = { lines: number };

function members(container: object, budget: Budget, from = 0): Child[] {
  const entries = Object.entries(container);
  const batch = entries.slice(from, from + MEMBERS_AT_ONCE);
  const left = entries.length - from - batch.length;
  budget.lines -= batch.length;
  const more = () => members(container, { lines: 0 }, from + batch.length);
  return [
    ...batch.map(([key, value]) => member(key, value, budget)),
    left > 0 && expander(`Show more of the other ${number(left)}`, more),
  ];
}

function member(key: string, value: unknown, budget: Budget): HTMLElement {
  const name = element("span", { class: "key" }, key);
  const size = isContainer(value) ? Object.keys(value).length : 0;
  if (!isContainer(value) || size === 0)
    return element("div", { class: "member" }, name, scalar(value));

  const hint = element("small", {}, counted(size, Array.isArray(value) ? "item" : "field"));
  const details = element("details", {}, element("summary", {}, name, hint));
  const open = (left: Budget) => details.append(element("div", {}, members(value, left)));
  details.open = size <= budget.lines;
  if (details.open) open(budget);
  else details.addEventListener("toggle", () => open({ lines: OPEN_LINES }), { once: true });
  return details;
}

function scalar(value: unknown): HTMLElement {
  if (typeof value !== "string")
    return element("span", { class: "literal" }, JSON.stringify(value));
  const rest = () => [value.slice(CHARACTERS_AT_FIRST)];
  return element(
    "span",
    { class: "text" },
    value.slice(0, CHARACTERS_AT_FIRST),
    value.length > CHARACTERS_AT_FIRST &&
      expander(`Show all ${number(value.length)} characters`, rest),
  );
}

/** A button that gives way to what it stands for, and hands the focus on to that. */
function expander(label: string, content: () => Child[]): HTMLElement {
  const expand = () => {
    const shown = element("span", { tabindex: -1 }, content());
    made.replaceWith(shown);
    shown.focus({ preventScroll: true });
  };
  const made = button(label, expand, { class: "control more" });
  return made;
}

const isContainer = (value: unknown): value is object =>
  typeof value === "object" && value !== null;
