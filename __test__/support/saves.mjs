import { checkpointState } from "@codesoul-co/ditto";

/** Checkpoint options that keep every save in `saved`. */
export const saving = (extra) => ({
  id: "job",
  version: "v1",
  saved: [],
  save(checkpoint) {
    this.saved.push(checkpoint);
  },
  ...extra,
});

/** A checkpoint with changes to its state, and a digest that matches them. */
export const resealed = ({ scope, version, state }, changes) =>
  checkpointState(scope, version, { ...state, ...changes });
