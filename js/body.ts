/** Reading an HTTP body without trusting its sender to stop. */

const utf8 = new TextDecoder();

/** The text of all that `read` gives; nothing as soon as that passes `maxBytes`. */
export async function collect(
  read: () => Promise<Uint8Array | undefined>,
  maxBytes: number,
  decoder = utf8,
): Promise<string | undefined> {
  const chunks: Uint8Array[] = [];
  let length = 0;
  for (let chunk = await read(); chunk; chunk = await read()) {
    length += chunk.length;
    if (length > maxBytes) return undefined;
    chunks.push(chunk);
  }
  return decoder.decode(Buffer.concat(chunks));
}

/** A host's imitation of a `Response` may have only `json`. */
export const realBodyOf = (response: Response): ReadableStream<Uint8Array> | null =>
  response.json === Response.prototype.json ? response.body : null;
