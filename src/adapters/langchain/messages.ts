import { AIMessage, type BaseMessage, HumanMessage, ToolMessage, type UsageMetadata } from "@langchain/core/messages";
import type { Usage } from "../../conversation/events.js";
import type { MessageFormat, MessagePart, ToolCall } from "../../conversation/history.js";

/** The tool calls in a message. */
export function callsIn(message: BaseMessage | undefined): ToolCall[] {
  const calls = AIMessage.isInstance(message) ? (message.tool_calls ?? []) : [];
  return calls.map(({ id = "", name, args }) => ({ id, name, input: args }));
}

/** A copy of a tool's message with other text. */
export function withText({ id, name, tool_call_id, status, artifact }: ToolMessage, content: string): ToolMessage {
  return new ToolMessage({ id, name, tool_call_id, status, artifact, content });
}

/** Reads and writes LangChain's messages. */
export const langChainMessages: MessageFormat<BaseMessage> = {
  parts(message: BaseMessage): MessagePart[] {
    const { type, text } = message;
    if (ToolMessage.isInstance(message)) return [{ kind: "result", id: message.tool_call_id, text }];
    if (type === "human") return [{ kind: "user", text }];
    if (type === "system") return [{ kind: "system", text }];
    return [{ kind: "text", text }, ...callsIn(message).map((call): MessagePart => ({ kind: "call", ...call }))];
  },
  note: (text: string): BaseMessage => new HumanMessage(text),
  withResult: (message: BaseMessage, _: string, text: string): BaseMessage => withText(message as ToolMessage, text),
};

export function usageOf(usage: UsageMetadata): Usage {
  const { input_tokens: inputTokens, output_tokens: outputTokens, total_tokens: totalTokens } = usage;
  const { cache_read: cacheReadTokens, cache_creation: cacheWriteTokens } = usage.input_token_details ?? {};
  const reasoningTokens = usage.output_token_details?.reasoning;
  const noCacheTokens = inputTokens - (cacheReadTokens ?? 0) - (cacheWriteTokens ?? 0);
  return {
    inputTokens,
    inputTokenDetails: { noCacheTokens, cacheReadTokens, cacheWriteTokens },
    outputTokens,
    outputTokenDetails: { textTokens: outputTokens - (reasoningTokens ?? 0), reasoningTokens },
    totalTokens,
  };
}
