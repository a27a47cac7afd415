/** The types by which the compiler holds each use of an export to its Rust signature. */

/**
 * The number of an export. The members exist only for the compiler: a caller must pass what Rust
 * takes, and may know more than Rust does of what it gets back.
 */
export type Export<Operands, Answer, IsAsync extends boolean> = number & {
  readonly takes: (operands: Operands) => void;
  readonly gives: (answer: Answer) => void;
  readonly isAsync: IsAsync;
};

/** The exports that can be called as `(...values: Values) => Answer`. */
export type ExportFor<Values, Answer, IsAsync extends boolean> = Export<
  Complete<Values>,
  Answer,
  IsAsync
>;

/** An optional parameter counts like any other, and may be `undefined`. */
type Complete<Values, All = Required<Values>> = {
  [Place in keyof All]: Place extends keyof Values ? Values[Place] : All[Place];
};
