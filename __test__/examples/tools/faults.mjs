// Preloaded into an example's process, this causes the fault that FAULT names at an exact moment.

import { Server } from "node:net";
import { Task } from "../../../examples/_shared/task.ts";

const [fault, stage] = process.env.FAULT.split(":");
const crashAt = (moment, name) =>
  fault === moment && name === stage && process.kill(process.pid, "SIGKILL");

const runStage = Task.prototype.stage;
Task.prototype.stage = function* (name, work) {
  const value = yield* runStage.call(this, name, function* () {
    const outcome = yield* work();
    crashAt("kill-before-commit", name);
    return outcome;
  });
  crashAt("kill-after-commit", name);
  return value;
};

const answers = (status, body) => (socket) =>
  socket.resume().end(`HTTP/1.1 ${status} X\r\nconnection: close\r\n\r\n${JSON.stringify(body)}`);

/** What the HTTP service and the inbox do with a connection, in place of serving it. */
const misbehave = {
  "targets-down": (socket) => socket.resetAndDestroy(),
  "targets-busy": answers(503, "Try later"),
  "targets-garbled": answers(200, { base: "EUR", quote: "USD", rate: "high" }),
  "targets-confused": answers(200, { base: "GBP", quote: "USD", rate: 1.6 }),
  "targets-hang-then-ctrl-c"(socket) {
    socket.resume().on("error", () => {});
    socket.on("end", () => socket.end());
    // A second one would end the process outright.
    if (!interrupted) process.kill(process.pid, "SIGINT");
    interrupted = true;
  },
}[fault];
let interrupted = false;

const listen = Server.prototype.listen;
Server.prototype.listen = function (...values) {
  if (misbehave) this.removeAllListeners("connection").on("connection", misbehave);
  return listen.apply(this, values);
};
