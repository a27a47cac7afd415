/** `@codesoul-co/ditto/ai-sdk`: a language model of the AI SDK as a provider. It imports none of the SDK. */

import { core, nativeFunction } from "../bridge/index.js";
import { type Expectation, pair } from "../worker/infer/providers/built-in.js";
import type { ModelProvider, ModelStreamEvent } from "../worker/infer/providers/types.js";
import type { SampleInput, SampleOutput } from "../worker/infer/types.js";

/** What `LanguageModelV2`, `V3` and `V4` of `@ai-sdk/provider` have in common. */
export interface AiSdkModel {
  readonly specificationVersion: "v2" | "v3" | "v4";
  readonly provider: string;
  doGenerate(options: never): PromiseLike<unknown>;
  doStream(options: never): PromiseLike<{ stream: unknown }>;
}

type Part = { type: string; error?: unknown };
type Prepared = { options: object; expectation: Expectation };

const prepare = nativeFunction<
  (model: AiSdkModel, input: SampleInput, toUrl: (url: string) => URL) => Prepared
>(core.aiSdk.prepare);
const readResult = nativeFunction<(expectation: Expectation, result: unknown) => SampleOutput>(
  core.aiSdk.readResult,
);
const readStream = nativeFunction<(expectation: Expectation, parts: Part[]) => SampleOutput>(
  core.aiSdk.readStream,
);
const deltaOf = nativeFunction<(part: Part, callIds: string[]) => ModelStreamEvent | undefined>(
  core.aiSdk.delta,
);
const rethrow = nativeFunction<
  (expectation: Expectation, error: unknown, headers: Map<string, string>, isPart: boolean) => never
>(core.aiSdk.rethrow);

/**
 * Makes a provider of one model, or of a function that gives the model for a request's
 * `model.model`, as the SDK's own providers do. The model sends its requests itself, so the
 * Sandbox is not asked.
 */
export function fromAiSdk(source: AiSdkModel | ((modelId: string) => AiSdkModel)): ModelProvider {
  function begin(input: SampleInput, abortSignal: AbortSignal | undefined) {
    const model = typeof source === "function" ? source(input.model.model) : source;
    const { options, expectation } = prepare(model, input, (url) => new URL(url));
    const fail = (error: unknown, isPart = false): never => {
      const { responseHeaders } = Object(error) as { responseHeaders?: Record<string, string> };
      return rethrow(expectation, error, new Map(Object.entries(responseHeaders ?? {})), isPart);
    };
    return { model, options: { ...options, abortSignal } as never, expectation, fail };
  }

  return pair({
    async invoke(input, call) {
      const { model, options, expectation, fail } = begin(input, call?.signal);
      return readResult(expectation, await model.doGenerate(options).then(undefined, fail));
    },

    async *stream(input, call) {
      const { model, options, expectation, fail } = begin(input, call?.signal);
      const [parts, callIds]: [Part[], string[]] = [[], []];
      try {
        const { stream } = await model.doStream(options);
        for await (const part of stream as AsyncIterable<Part>) {
          if (part.type === "error") fail(part.error, true);
          parts.push(part);
          const delta = deltaOf(part, callIds);
          if (delta) yield delta;
        }
      } catch (error) {
        fail(error);
      }
      yield { type: "result", output: readStream(expectation, parts) };
    },
  });
}
