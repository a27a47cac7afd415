/** The SQL for a filter and an order, over `memories`. Names and values are only ever parameters. */

import type { Field, Filter, SortKey } from "@codesoul-co/ditto/internal";
import { toStored } from "../database.js";

/** The index finds this many values of a field faster than a scan does. */
const FEW_CHOICES = 100;

export const digestOf = (key: string) => `sha256(convert_to(${key}, 'UTF8'))`;

export function fieldsOf(fields: readonly (readonly [string, string])[]): string {
  return JSON.stringify(Object.fromEntries(fields.map((field) => field.map(toStored))));
}

export class Statement {
  readonly values: unknown[] = [];

  bind(value: unknown, type: string): string {
    return `$${this.values.push(value)}::${type}`;
  }

  text(value: string): string {
    return this.bind(toStored(value), "text");
  }

  matches({ section, tests }: Filter): string {
    const conditions = tests.map((test) => this.#test(test));
    return [`section = ${this.bind(section, "smallint")}`, ...conditions].join(" AND ");
  }

  /** `ORDER BY`, and the condition for what follows the last page. */
  ordered(order: readonly SortKey[]): { sorted: string; isLater: string } {
    // The empty text is a missing value, so one that is there gets a character in front.
    const sortable = (field: Field, value: string) =>
      field === "id" ? value : `coalesce('+' || ${value}, '') COLLATE "C"`;
    const keys = order.map((it) => ({ ...it, key: sortable(it.field, this.#value(it.field)) }));
    const sorted = keys.map(({ key, descends }) => `${key} ${descends ? "DESC" : "ASC"}`).join();
    const isLater = keys.reduceRight((rest, { field, key, descends, after }) => {
      if (after === undefined) return "true";
      const last = sortable(field, after === null ? "NULL" : this.text(after));
      const isPast = `${key} ${descends ? "<" : ">"} ${last}`;
      return rest ? `(${isPast} OR ${key} = ${last} AND ${rest})` : isPast;
    }, "");
    return { sorted, isLater };
  }

  #value(field: Field): string {
    return typeof field === "string" ? field : `(fields ->> ${this.text(field.name)}) COLLATE "C"`;
  }

  #test({ field, operator, operands }: Filter["tests"][number]): string {
    const [first = ""] = operands;
    if (field === "id") return `id = ${this.text(first)}`;
    if (field === "key") return `key_digest = ${digestOf(this.text(first))}`;
    if (operator !== "=") {
      const [value, bound] = [this.#value(field), this.text(first)];
      return `${value} ${operator} ${bound} AND starts_with(${value}, left(${bound}, 1))`;
    }
    if (operands.length > FEW_CHOICES) {
      return `${this.#value(field)} = ANY (${this.bind(operands.map(toStored), "text[]")})`;
    }
    const choices = operands.map((operand) => fieldsOf([[field.name, operand]]));
    // Only a plain condition can share one scan of the index with the others.
    if (choices.length === 1) return `fields @> ${this.bind(choices[0], "jsonb")}`;
    return `fields @> ANY (${this.bind(choices, "jsonb[]")})`;
  }
}
