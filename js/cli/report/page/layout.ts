/**
 * Places boxes in rows so that arrows point down, in the manner of Sugiyama.
 *
 * Boxes take the even rows. An arrow has a stop in each row that it crosses, which keeps it clear
 * of the boxes, and one of its stops is as large as its label.
 */

export interface Size {
  readonly width: number;
  readonly height: number;
}

/** By its top left corner. */
export interface Rectangle extends Size {
  x: number;
  y: number;
}

export type Point = readonly [x: number, y: number];

export interface Link {
  readonly from: number;
  readonly to: number;
  readonly label: Size;
}

export interface Route {
  /** From the source to the target. The line is vertical at each. */
  readonly points: readonly Point[];
  readonly label: Rectangle;
}

export interface Layout extends Size {
  readonly boxes: readonly Rectangle[];
  /** For each link. Absent if the boxes are too many to join, and stand in a grid instead. */
  readonly routes?: readonly Route[];
}

interface Cell extends Rectangle {
  readonly row: number;
  readonly above: Cell[];
  readonly below: Cell[];
}

const GAP = 16;
const ARROW_LENGTH = 32;
const PORT_SPACING = 18;
const SWEEPS = 4;
/** Past these, arrows hide more than they show. */
const MAX_ROW_LENGTH = 40;
const MAX_STOPS = 20_000;
const GRID_WIDTH = 560;

export function layOut(sizes: readonly Size[], links: readonly Link[]): Layout {
  const ranks = rank(sizes.length, links);
  const span = ({ from, to }: Link) => 2 * Math.abs((ranks[from] ?? 0) - (ranks[to] ?? 0));
  if (sum(links.map(span)) > MAX_STOPS) return grid(sizes);

  const rows: Cell[][] = [];
  const add = (row: number, size: Size): Cell => {
    const cell = { ...size, x: 0, y: 0, row, above: [], below: [] };
    rows[row] ??= [];
    rows[row].push(cell);
    return cell;
  };
  const boxes = sizes.map((size, index) => add(2 * (ranks[index] ?? 0), size));
  if (rows.some((row) => row.length > MAX_ROW_LENGTH)) return grid(sizes);

  const chains = links.map(({ from, to, label }) => {
    const [source, target] = [boxes[from] as Cell, boxes[to] as Cell];
    const [upper, lower] = source.row <= target.row ? [source, target] : [target, source];
    const labelled = add(upper.row + 1, label);
    const chain = [upper, labelled];
    for (let row = upper.row + 2; row < lower.row; row++) {
      chain.push(add(row, { width: 0, height: 0 }));
    }
    if (lower !== upper) chain.push(lower);
    chain.reduce((above, below) => {
      above.below.push(below);
      below.above.push(above);
      return below;
    });
    return { chain, labelled, isReversed: upper !== source };
  });

  arrange(rows);
  const heights = rows.map((row, index) => {
    const tallest = greatest(row.map((cell) => cell.height));
    return index % 2 === 0 ? tallest : tallest + ARROW_LENGTH + slope(row);
  });
  let height = 0;
  const bands = rows.map((row, index): Point => {
    const top = height;
    height += heights[index] ?? 0;
    for (const cell of row) cell.y = (top + height - cell.height) / 2;
    return [top, height];
  });

  const routes = chains.map(({ chain, labelled, isReversed }) => {
    const points = trace(chain, bands);
    return { points: isReversed ? points.reverse() : points, label: labelled };
  });
  return { width: greatest(rows.flat().map((cell) => cell.x + cell.width)), height, boxes, routes };
}

/** Each box goes below all that lead to it. A cycle is entered where it was first reached. */
function rank(count: number, links: readonly Link[]): number[] {
  const boxes = Array.from({ length: count }, () => ({
    rank: 0,
    waits: 0,
    isRanked: false,
    next: [] as number[],
  }));
  type Ranked = (typeof boxes)[number];
  for (const { from, to } of links.filter((link) => link.from !== link.to)) {
    boxes[from]?.next.push(to);
    (boxes[to] as Ranked).waits++;
  }
  const ready = boxes.filter((box) => box.waits === 0);
  const reached: Ranked[] = [];
  const unranked = (box: Ranked) => !box.isRanked;
  for (;;) {
    const box = ready.pop() ?? reached.find(unranked) ?? boxes.find(unranked);
    if (!box) return boxes.map((it) => it.rank);
    box.isRanked = true;
    for (const next of box.next.map((index) => boxes[index] as Ranked).filter(unranked)) {
      next.rank = Math.max(next.rank, box.rank + 1);
      (--next.waits === 0 ? ready : reached).push(next);
    }
  }
}

/** Sweeps down and up, moving each cell toward its neighbours, which also undoes crossings. */
function arrange(rows: Cell[][]): void {
  const pull = (row: Cell[], side: "above" | "below") => {
    const wishes = row.map((cell) => ({
      cell,
      wish: cell[side].length > 0 ? sum(cell[side].map(centre)) / cell[side].length : centre(cell),
    }));
    wishes.sort((left, right) => left.wish - right.wish);
    spread(wishes);
  };
  for (const row of rows) spread(row.map((cell) => ({ cell, wish: 0 })));
  for (let sweep = 0; sweep < SWEEPS; sweep++) {
    for (const row of rows.toReversed()) if (sweep > 0) pull(row, "below");
    for (const row of rows) pull(row, "above");
  }
  const cells = rows.flat();
  const shift = cells.reduce((least, cell) => Math.min(least, cell.x), Number.POSITIVE_INFINITY);
  for (const cell of cells) cell.x -= shift;
}

/** Puts each cell as near its wish as the others allow: those that would overlap move as one block. */
function spread(wishes: readonly { cell: Cell; wish: number }[]): void {
  const blocks: { cells: Cell[]; x: number; width: number }[] = [];
  for (const { cell, wish } of wishes) {
    let block = { cells: [cell], x: wish - cell.width / 2, width: cell.width + GAP };
    for (let last = blocks.at(-1); last && last.x + last.width > block.x; last = blocks.at(-1)) {
      const share = block.cells.length / (last.cells.length + block.cells.length);
      last.x -= (last.x + last.width - block.x) * share;
      last.width += block.width;
      for (const moved of block.cells) last.cells.push(moved);
      block = last;
      blocks.pop();
    }
    blocks.push(block);
  }
  for (let { cells, x } of blocks) {
    for (const cell of cells) {
      cell.x = x;
      x += cell.width + GAP;
    }
  }
}

/** The extra height of a row of arrows, so that those which go far sideways do not lie flat. */
function slope(row: readonly Cell[]): number {
  const reach = (cell: Cell) =>
    greatest([...cell.above, ...cell.below].map((other) => Math.abs(centre(other) - centre(cell))));
  return Math.min(greatest(row.map(reach)) / 8, 64);
}

/** The points of an arrow, from the top down. */
function trace(chain: readonly Cell[], bands: readonly Point[]): Point[] {
  const [upper, first] = chain as [Cell, Cell];
  const [exit, bottom] = [port(upper, "below", first), upper.y + upper.height];
  const [, floor] = bands[upper.row] as Point;
  if (chain.length === 2) {
    // A box that leads to itself: down to the label, and back.
    const [turn, half] = [first.y + first.height / 2, PORT_SPACING / 2];
    const [left, right] = [upper.x + PORT_SPACING, upper.x + upper.width - PORT_SPACING];
    const nearest = Math.max(left, Math.min(right, centre(first)));
    return [
      [nearest - half, bottom],
      [centre(first) - half, turn],
      [centre(first) + half, turn],
      [nearest + half, bottom],
    ];
  }
  const lower = chain.at(-1) as Cell;
  const entry = port(lower, "above", chain.at(-2) as Cell);
  const stops = chain.slice(1, -1).flatMap((stop): Point[] => {
    if (stop.row % 2 === 0) return (bands[stop.row] as Point).map((y) => [centre(stop), y]);
    return stop.height > 0 ? [stop.y, stop.y + stop.height].map((y) => [centre(stop), y]) : [];
  });
  const [ceiling] = bands[lower.row] as Point;
  return [[exit, bottom], [exit, floor], ...stops, [entry, ceiling], [entry, lower.y]];
}

/** Where the arrow through `stop` meets a box. Arrows on one side keep apart, in their order. */
function port(box: Cell, side: "above" | "below", stop: Cell): number {
  const stops = box[side];
  const spacing = Math.min(PORT_SPACING, (box.width - 2 * GAP) / stops.length);
  const position = stops.filter((other) => other.x < stop.x).length;
  return centre(box) + (position - (stops.length - 1) / 2) * spacing;
}

function grid(sizes: readonly Size[]): Layout {
  const column = greatest(sizes.map((size) => size.width)) + GAP / 2;
  const columns = Math.max(1, Math.floor(GRID_WIDTH / column));
  let [top, height] = [-GAP / 2, -GAP / 2];
  const boxes = sizes.map((size, index) => {
    if (index % columns === 0) top = height + GAP / 2;
    height = Math.max(height, top + size.height);
    return { x: (index % columns) * column, y: top, width: column - GAP / 2, height: size.height };
  });
  return { width: columns * column - GAP / 2, height, boxes };
}

const centre = (cell: Rectangle) => cell.x + cell.width / 2;
const sum = (numbers: readonly number[]) => numbers.reduce((total, it) => total + it, 0);
const greatest = (numbers: readonly number[]) =>
  numbers.reduce((most, it) => Math.max(most, it), 0);
