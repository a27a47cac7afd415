// The model server of a soak, in both of OpenAI's protocols.

/** Answers with the question. */
function completion({ messages, stream }) {
  const message = { content: messages[0].content };
  return { choices: [{ [stream ? "delta" : "message"]: message, finish_reason: "stop" }] };
}

/** Gives the question to the tool, and answers with its result. */
function response({ input, stream }) {
  const { output: text } = input.at(-1);
  const given = JSON.stringify({ text: input[0].content });
  const item = text
    ? { type: "message", role: "assistant", content: [{ type: "output_text", text }] }
    : { type: "function_call", call_id: "1", name: "echo", arguments: given };
  const whole = { status: "completed", output: [item] };
  return stream ? { type: "response.completed", response: whole } : whole;
}

export async function echoModel(request, outgoing) {
  const chunks = await request.toArray().catch(() => undefined);
  if (!chunks) return;
  const body = JSON.parse(Buffer.concat(chunks));
  const reply = JSON.stringify(body.messages ? completion(body) : response(body));
  outgoing.end(body.stream ? `data: ${reply}\n\ndata: [DONE]\n\n` : reply);
}
