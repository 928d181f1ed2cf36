import type { OpenAICompatibleProviderSettings } from "@ai-sdk/openai-compatible";

type Dialect = Pick<OpenAICompatibleProviderSettings, "convertUsage" | "transformRequestBody">;

const openai: Dialect = {
  // Its reasoning models refuse `max_tokens`, and many other servers know no other name for it.
  transformRequestBody(body) {
    const { max_tokens, ...rest } = body;
    return /^(gpt-[5-9]|o\d)/.test(body.model) ? { ...rest, max_completion_tokens: max_tokens } : body;
  },
};

const dashscope: Dialect = {
  // The open Qwen3 models think by default, and refuse to do so in a request that is not streamed.
  transformRequestBody: (body) =>
    !body.stream && /^qwen3-[\d.]+b(-a\d+b)?$/.test(body.model) ? { ...body, enable_thinking: false } : body,
};

const deepseek: Dialect = {
  // With tools, it wants `reasoning_content` back on each assistant message. The SDK leaves out an empty one.
  transformRequestBody: (body) => ({
    ...body,
    messages: body.messages.map((message: { role: string }) =>
      message.role === "assistant" ? { reasoning_content: "", ...message } : message,
    ),
  }),

  convertUsage(usage) {
    const input = usage?.prompt_tokens ?? undefined;
    const output = usage?.completion_tokens ?? undefined;
    const cacheRead = Number(usage?.prompt_cache_hit_tokens ?? usage?.prompt_tokens_details?.cached_tokens ?? 0);
    const reasoning = usage?.completion_tokens_details?.reasoning_tokens ?? 0;
    return {
      inputTokens: { total: input, noCache: input && input - cacheRead, cacheRead, cacheWrite: undefined },
      outputTokens: { total: output, text: output && output - reasoning, reasoning },
    };
  },
};

/** Where providers depart from plain Chat Completions, by their names. */
export const dialects: Readonly<Record<string, Dialect>> = { openai, dashscope, deepseek };
