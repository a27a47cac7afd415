// Scripted model providers.

import { createInfer } from "@codesoul-co/ditto/worker/infer";

export const model = { model: "m" };
export const user = (content) => ({ role: "user", content });
export const assistant = (content) => ({ role: "assistant", content });
export const question = { model, messages: [user("Q")] };

export const reply = (content, rest) => ({
  message: assistant(content),
  finishReason: "stop",
  ...rest,
});

export const jsonReply = (value, rest) => reply(JSON.stringify(value), rest);

export const actionReply = (actionRequests, rest) =>
  reply("", { finishReason: "action_request", actionRequests, ...rest });

export const never = () => new Promise(() => {});

/**
 * Gives its answers in turn, and the last one from then on. An answer is a reply, its text, or a
 * function that takes the arguments of `invoke`.
 */
export function scripted(...answers) {
  return {
    requests: [],
    signals: [],
    async invoke(input, options) {
      const next = answers[Math.min(this.requests.length, answers.length - 1)];
      this.requests.push(input);
      this.signals.push(options.signal);
      const answer = typeof next === "function" ? await next(input, options) : next;
      return typeof answer === "string" ? reply(answer) : answer;
    },
  };
}

/** The reasoning methods of a client whose only provider is `provider`. */
export const reasoningWith = (provider, options) =>
  createInfer({ providers: { only: provider }, ...options }).reasoning;

/** The JSON in the last message of a request. */
export const payload = (request) => JSON.parse(request.messages.at(-1).content);

/** The code and message of a failed result, as one string. */
export const failure = ({ error }) => `${error?.code}: ${error?.message}`;
