// Serves a real embedding model over OpenAI's protocol, on a free port of the loopback interface.
// Copy it to a folder that has @huggingface/transformers. It prints its origin once it is ready.

import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { pipeline } from "@huggingface/transformers";

const embed = await pipeline("feature-extraction", "Xenova/all-MiniLM-L6-v2", { dtype: "fp32" });

const server = createServer(async (request, response) => {
  const { input } = await json(request);
  const vectors = (await embed(input, { pooling: "mean", normalize: true })).tolist();
  response.end(JSON.stringify({ data: vectors.map((embedding, index) => ({ index, embedding })) }));
});
server.listen(0, "127.0.0.1", () => console.log(`http://127.0.0.1:${server.address().port}`));
