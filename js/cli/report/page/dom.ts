/** Building elements. A string only ever becomes a text node or an attribute, never markup. */

export type Child = Node | string | false | undefined;

type Attributes = Readonly<Record<string, string | number | boolean | undefined>>;

export function element<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  attributes: Attributes,
  ...children: (Child | readonly Child[])[]
): HTMLElementTagNameMap[Tag] {
  const made = document.createElement(tag);
  setAttributes(made, attributes);
  fill(made, children.flat());
  return made;
}

export function vector(tag: "svg" | "path", attributes: Attributes): SVGElement {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  setAttributes(made, attributes);
  return made;
}

export function button(label: string, action: () => void, attributes: Attributes = {}) {
  const made = element("button", { type: "button", class: "control", ...attributes }, label);
  made.addEventListener("click", action);
  return made;
}

/** A titled part of the page, with `tools` beside the title. */
export function panel(title: string, tools: readonly Child[], ...content: Child[]): HTMLElement {
  return element(
    "section",
    { class: `panel ${title.toLowerCase()}`, "aria-label": title },
    element("header", {}, element("h2", {}, title), tools),
    content,
  );
}

/** Replaces the children, of which there may be too many to pass as arguments. */
export function fill(parent: Element, children: readonly Child[]): void {
  parent.replaceChildren();
  for (const child of children) if (child) parent.append(child);
}

/** `undefined` removes an attribute. */
export function setAttributes(target: Element, attributes: Attributes): void {
  for (const [name, value] of Object.entries(attributes)) {
    if (value === undefined) target.removeAttribute(name);
    else target.setAttribute(name, String(value));
  }
}

/** Where a key moves to among `count` items, if it moves at all. */
export function moved(key: string, from: number, count: number, page: number): number | undefined {
  const targets: Record<string, number> = {
    ArrowUp: from - 1,
    ArrowDown: from + 1,
    PageUp: from - page,
    PageDown: from + page,
    Home: 0,
    End: count - 1,
  };
  const target = targets[key];
  return target === undefined ? undefined : Math.max(0, Math.min(count - 1, target));
}
