/** The record of one turn, as an agent node writes it. */
export const turn = (user, thread, position, text = `said ${position}`) => ({
  key: `ditto.thread:${crypto.randomUUID()}`,
  content: {
    messages: [
      { role: "user", content: text },
      { role: "assistant", content: `heard ${position}` },
    ],
  },
  metadata: { kind: "ditto.thread", user, thread, position },
});

export const turns = (user, thread, count, text) =>
  Array.from({ length: count }, (_, at) => turn(user, thread, at + 1, text));
