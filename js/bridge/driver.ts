/**
 * Calls the core, and does its waiting. `src/binding/driver.rs` is the other half.
 *
 * A scope holds the host values of one call or object, and only JavaScript refers to it. So when
 * a call can never settle, it is collected with all that it holds, and its Rust half follows.
 */

import { type RaisedFields, raise } from "../errors.js";
import { addon } from "./addon.js";
import { enter, register, registers } from "./entry.js";
import { type Finalizer, FinalizerPool } from "./finalizers.js";
import { FINGERPRINT, GROW, Operation, Status } from "./generated.js";
import { enterSpan, spans } from "./log.js";
import { answer, perform } from "./requests.js";
import * as tape from "./tape.js";
import { unknownCase } from "./unknown.js";

/** The operations that start a function, and those that go on with one. */
type Call = Operation.CallExport | Operation.CallFunction;
type Crossing = Call | Operation.Fulfil | Operation.Fail;

const NO_SLOT = -1;
/** Enough for most calls. */
const INITIAL_SLOTS = 12;
const SUSPENDED = Symbol("suspended");

const finalizers = new FinalizerPool((scope) => enter(Operation.Release, scope));
let lastId = 0;
let currentScope: Scope | undefined;
let currentTask: Task | undefined;

export class Scope implements tape.Slots {
  readonly id = ++lastId;
  /** A slot that was freed holds the number of the one that was freed before it. */
  #values = new Array<unknown>(INITIAL_SLOTS);
  #lastFreed = NO_SLOT;
  #slotCount = 0;
  /** Calls in progress, plus one for an object that has not been released. */
  #users = 0;
  /** Present while the core keeps something for this scope. */
  #finalizer: Finalizer | undefined;

  hold(value: unknown): number {
    let slot = this.#lastFreed;
    if (slot === NO_SLOT) slot = this.#slotCount++;
    else this.#lastFreed = this.#values[slot] as number;
    this.#values[slot] = value;
    return slot;
  }

  held(slot: number): unknown {
    return this.#values[slot];
  }

  forget(slot: number): void {
    this.#values[slot] = this.#lastFreed;
    this.#lastFreed = slot;
  }

  wrap(target: number, isAsync: boolean): unknown {
    this.retain();
    return isAsync
      ? (...values: unknown[]) => this.start(Operation.CallFunction, target, values)
      : (...values: unknown[]) => this.call(Operation.CallFunction, target, values);
  }

  retain(): void {
    this.#finalizer ??= finalizers.register(this.id);
  }

  enter(): void {
    this.#users++;
  }

  leave(): void {
    if (--this.#users > 0 || !this.#finalizer) return;
    finalizers.unregister(this.#finalizer);
    this.#finalizer = undefined;
    // A host may keep a function of this scope.
    this.#values = [];
    this.#lastFreed = NO_SLOT;
    this.#slotCount = 0;
    enter(Operation.Release, this.id);
  }

  call(operation: Call, target: number, values: unknown[]): unknown {
    this.enter();
    try {
      return cross(this, undefined, values, operation, target);
    } finally {
      this.leave();
    }
  }

  start(operation: Call, target: number, values: unknown[]): Promise<unknown> {
    return new Promise((resolve, reject) => {
      new Task(this, resolve, reject).advance(values, operation, target);
    });
  }
}

/**
 * What a function that the core awaits may return in place of a promise. It goes on with the task at
 * once, which spares a promise and a microtask. So settle it only from a reaction or a timer that was
 * set up in that function, and therefore has the task's async context.
 */
export class Completion {
  #waiter: Pick<Task, "advance"> | undefined;
  #wait = 0;

  attach(waiter: Pick<Task, "advance">, wait: number): void {
    this.#waiter = waiter;
    this.#wait = wait;
  }

  /** For where it will be settled in another async context. */
  toPromise(): Promise<unknown> {
    return new Promise((resolve, reject) => {
      this.#waiter = {
        advance: ([value], operation) => (operation === Operation.Fulfil ? resolve : reject)(value),
      };
    });
  }

  fulfil(value: unknown): void {
    this.#waiter?.advance([value], Operation.Fulfil, this.#wait);
  }

  reject(error: unknown): void {
    this.#waiter?.advance([error], Operation.Fail, this.#wait);
  }
}

/** One call of a Rust `async fn`. */
class Task {
  readonly id = ++lastId;
  readonly #scope: Scope;
  readonly #resolve: (value: unknown) => void;
  readonly #reject: (error: unknown) => void;
  #ended = false;
  /** The waits that threw as they began, of which the core has yet to hear. */
  #failures: [wait: number, error: unknown][] | undefined;

  constructor(scope: Scope, resolve: (value: unknown) => void, reject: (error: unknown) => void) {
    this.#scope = scope;
    this.#resolve = resolve;
    this.#reject = reject;
    scope.enter();
  }

  begin(first: tape.Wait): void {
    for (let wait: tape.Wait | undefined = first; wait; wait = wait.next) {
      try {
        this.#waitFor(perform(wait.request, wait.operands), wait.number);
      } catch (error) {
        this.#failures ??= [];
        this.#failures.push([wait.number, error]);
      }
    }
  }

  /** Attaching here, on the task's own stack, is what carries its async context along. */
  #waitFor(value: unknown, wait: number): void {
    if (value instanceof Completion) {
      value.attach(this, wait);
      return;
    }
    Promise.resolve(value).then(
      (result) => this.advance([result], Operation.Fulfil, wait),
      (error) => this.advance([error], Operation.Fail, wait),
    );
  }

  advance(values: unknown[], operation: Crossing, target: number): void {
    this.#step(values, operation, target);
    // Not a microtask later, when the conductor might have started another call.
    for (let failures = this.#failures; failures; failures = this.#failures) {
      this.#failures = undefined;
      for (const [wait, error] of failures) this.#step([error], Operation.Fail, wait);
    }
  }

  #step(values: unknown[], operation: Crossing, target: number): void {
    if (this.#ended) return;
    try {
      const result = cross(this.#scope, this, values, operation, target);
      if (result === SUSPENDED) {
        this.#scope.retain();
        return;
      }
      this.#resolve(result);
    } catch (error) {
      this.#reject(error);
    }
    this.#ended = true;
    this.#scope.leave();
  }
}

function cross(
  scope: Scope,
  task: Task | undefined,
  values: unknown[],
  operation: Crossing,
  target: number,
): unknown {
  const outerScope = currentScope;
  const outerTask = currentTask;
  const offset = tape.tell();
  const outerSpan = spans && enterSpan();
  currentScope = scope;
  currentTask = task;
  try {
    tape.writeWord(values.length);
    for (let index = 0; index < values.length; index++) tape.writeValue(values[index], scope);
    const status = enter(operation, scope.id, task?.id ?? 0, target, offset) as Status;
    if (status === Status.Exhausted)
      throw new RangeError("Maximum call stack size or memory exceeded");
    const value = receive(offset, scope);
    switch (status) {
      case Status.Suspended:
        return SUSPENDED;
      case Status.Returned:
        return value;
      case Status.Threw:
        throw value;
      case Status.Raised:
        throw raise(...(value as RaisedFields));
      default:
        return unknownCase("status", status);
    }
  } finally {
    currentScope = outerScope;
    currentTask = outerTask;
    tape.rewind(offset);
    if (spans) enterSpan(outerSpan);
  }
}

/** Reads the core's message, begins its waits, and gives its value. */
function receive(offset: number, scope: Scope): unknown {
  const waits = tape.readWaits(offset, scope);
  const value = tape.readRest(scope);
  tape.seek(offset);
  if (waits) (currentTask as Task).begin(waits);
  return value;
}

/** The one function that the core calls. */
function callback(): void {
  registers[0] = serve(register(0), register(1));
}

/** What host code throws goes back as a value. */
function serve(request: number, offset: number): Status {
  if (request === GROW) {
    tape.growTo(offset);
    return Status.Returned;
  }
  const scope = currentScope as Scope;
  const operands = receive(offset, scope) as unknown[];
  try {
    tape.writeWord(1);
    answer(request, operands, scope);
    return Status.Returned;
  } catch (error) {
    tape.seek(offset);
    tape.writeWord(1);
    tape.writeValue(error, scope);
    return Status.Threw;
  }
}

addon.connect(callback, tape.initialBuffer(), registers.buffer, FINGERPRINT);
