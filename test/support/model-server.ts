import { once } from "node:events";
import { createServer, type IncomingHttpHeaders, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";

/** Text, a tool call, or thoughts (which only Chat Completions sends, as `reasoning_content`). */
type Part = string | { tool: string; input?: unknown } | { reasoning: string };

/** An HTTP response as it is. A body that is not a string is sent as JSON. */
type RawReply = { status: number; body?: unknown; headers?: Record<string, string> };

/** Streams this text, then drops the connection or ends the response, without finishing the message. */
type BrokenReply = { partial: string; ending: "drop" | "end" };

/** One reply. An `Error` is sent as HTTP 400 with its message. */
export type ServerReply = Part | readonly Part[] | RawReply | BrokenReply | Error;

export interface RecordedRequest {
  path: string;
  headers: IncomingHttpHeaders;
  // biome-ignore lint/suspicious/noExplicitAny: tests look into bodies of three different formats
  body: Record<string, any>;
}

type Responder = (request: RecordedRequest, index: number) => ServerReply | Promise<ServerReply>;

/** The counts that every reply reports. `input` includes `cached`. */
export const reportedUsage = { input: 100, cached: 60, output: 10 };
const { input, cached, output } = reportedUsage;

type Call = { id: string; name: string; input: unknown; arguments: string };
type Message = { id: string; model: string; text: string; reasoning: string; calls: Call[] };

/** A message in one format: whole, and as the events of a stream, of which `closing` end it. */
type Encoded = { whole: object; events: object[]; closing: (object | string)[] };

const words = (text: string) => text.split(/(?<=\s)/).filter(Boolean);

function chatCompletion({ id, model, text, reasoning, calls }: Message): Encoded {
  const head = { id, model, created: 1 };
  const finish_reason = calls.length > 0 ? "tool_calls" : "stop";
  const usage = {
    prompt_tokens: input,
    completion_tokens: output,
    total_tokens: input + output,
    prompt_tokens_details: { cached_tokens: cached },
  };
  const toolCall = (call: Call, text: string) => ({
    id: call.id,
    type: "function",
    function: { name: call.name, arguments: text },
  });
  const chunk = (delta: object, finish_reason: string | null = null) => ({
    ...head,
    object: "chat.completion.chunk",
    choices: [{ index: 0, delta, finish_reason }],
  });
  const message = {
    role: "assistant",
    content: text || null,
    reasoning_content: reasoning || undefined,
    tool_calls: calls.length > 0 ? calls.map((call) => toolCall(call, call.arguments)) : undefined,
  };
  return {
    whole: { ...head, object: "chat.completion", choices: [{ index: 0, message, finish_reason }], usage },
    events: [
      chunk({ role: "assistant" }),
      ...words(reasoning).map((word) => chunk({ reasoning_content: word })),
      ...words(text).map((word) => chunk({ content: word })),
      ...calls.flatMap((call, index) => [
        chunk({ tool_calls: [{ index, ...toolCall(call, "") }] }),
        chunk({ tool_calls: [{ index, function: { arguments: call.arguments } }] }),
      ]),
    ],
    closing: [chunk({}, finish_reason), { ...head, choices: [], usage }, "[DONE]"],
  };
}

function openaiResponse({ id, model, text, calls }: Message): Encoded {
  const head = { id, model, object: "response", created_at: 1 };
  const content = [{ type: "output_text", text, annotations: [] }];
  const items = [
    ...(text ? [{ type: "message", id: `msg_${id}`, role: "assistant", status: "completed", content }] : []),
    ...calls.map((call) => ({
      type: "function_call",
      id: `fc_${call.id}`,
      call_id: call.id,
      name: call.name,
      arguments: call.arguments,
      status: "completed",
    })),
  ];
  const usage = { input_tokens: input, input_tokens_details: { cached_tokens: cached }, output_tokens: output };
  const whole = { ...head, status: "completed", output: items, usage };
  return {
    whole,
    events: [
      { type: "response.created", response: head },
      ...items.flatMap((item, output_index) => {
        const isCall = "arguments" in item;
        const type = isCall ? "response.function_call_arguments.delta" : "response.output_text.delta";
        const empty = isCall ? { arguments: "" } : { content: [] };
        return [
          { type: "response.output_item.added", output_index, item: { ...item, ...empty, status: "in_progress" } },
          ...words(isCall ? item.arguments : text).map((delta) => ({ type, item_id: item.id, output_index, delta })),
          { type: "response.output_item.done", output_index, item },
        ];
      }),
    ],
    closing: [{ type: "response.completed", response: whole }],
  };
}

function anthropicMessage({ id, model, text, calls }: Message): Encoded {
  const head = { id, model, type: "message", role: "assistant" };
  const stop_reason = calls.length > 0 ? "tool_use" : "end_turn";
  const usage = { input_tokens: input - cached, cache_read_input_tokens: cached, output_tokens: output };
  const content = [
    ...(text ? [{ type: "text", text }] : []),
    ...calls.map(({ id, name, input }) => ({ type: "tool_use", id, name, input })),
  ];
  return {
    whole: { ...head, content, stop_reason, usage },
    events: [
      { type: "message_start", message: { ...head, content: [], usage: { ...usage, output_tokens: 1 } } },
      ...content.flatMap((block, index) => {
        const isCall = "input" in block;
        const deltas = isCall
          ? [{ type: "input_json_delta", partial_json: JSON.stringify(block.input) }]
          : words(text).map((word) => ({ type: "text_delta", text: word }));
        return [
          {
            type: "content_block_start",
            index,
            content_block: { ...block, ...(isCall ? { input: {} } : { text: "" }) },
          },
          ...deltas.map((delta) => ({ type: "content_block_delta", index, delta })),
          { type: "content_block_stop", index },
        ];
      }),
    ],
    closing: [
      { type: "message_delta", delta: { stop_reason }, usage: { output_tokens: output } },
      { type: "message_stop" },
    ],
  };
}

const formats: Record<string, (message: Message) => Encoded> = {
  "/v1/chat/completions": chatCompletion,
  "/v1/responses": openaiResponse,
  "/v1/messages": anthropicMessage,
};

function messageOf(parts: readonly Part[], model: string, index: number): Message {
  const message: Message = { id: `reply_${index}`, model, text: "", reasoning: "", calls: [] };
  for (const part of parts) {
    if (typeof part === "string") message.text += part;
    else if ("reasoning" in part) message.reasoning += part.reasoning;
    else {
      const { tool: name, input = {} } = part;
      message.calls.push({
        id: `call_${index}_${message.calls.length}`,
        name,
        input,
        arguments: typeof input === "string" ? input : JSON.stringify(input),
      });
    }
  }
  return message;
}

function eventStream(events: (object | string)[]): string {
  return events
    .map((event) => {
      if (typeof event === "string") return `data: ${event}\n\n`;
      return `${"type" in event ? `event: ${event.type}\n` : ""}data: ${JSON.stringify(event)}\n\n`;
    })
    .join("");
}

function sendRaw(response: ServerResponse, { status, body = "", headers }: RawReply): void {
  const isText = typeof body === "string";
  response.writeHead(status, { "content-type": isText ? "text/plain" : "application/json", ...headers });
  response.end(isText ? body : JSON.stringify(body));
}

/** An HTTP error whose body all three formats accept. */
export function httpError(status: number, message: string, headers?: Record<string, string>): RawReply {
  return { status, headers, body: { type: "error", error: { type: "api_error", message } } };
}

/**
 * A loopback server that gives these replies in order, or asks a function for each. It speaks Chat Completions, OpenAI
 * Responses and Anthropic Messages, by the request's path, streamed or whole. `url` ends in `/v1`.
 */
export async function startModelServer(script: readonly (ServerReply | Responder)[] | Responder) {
  const requests: RecordedRequest[] = [];

  async function answer(request: RecordedRequest, response: ServerResponse): Promise<void> {
    const index = requests.push(request) - 1;
    const encode = formats[request.path.replace(/\?.*/, "")];
    if (!encode) return sendRaw(response, { status: 404, body: "404 page not found" });
    const next =
      typeof script === "function" ? script : (script[index] ?? new Error(`No reply ${index + 1} is scripted.`));
    const reply = typeof next === "function" ? await next(request, index) : next;
    if (reply instanceof Error) return sendRaw(response, httpError(400, reply.message));
    if (typeof reply === "object" && "status" in reply) return sendRaw(response, reply);

    const isBroken = typeof reply === "object" && "partial" in reply;
    const { whole, events, closing } = encode(
      messageOf(isBroken ? [reply.partial] : [reply].flat(), request.body.model, index),
    );
    if (!request.body.stream) return sendRaw(response, { status: 200, body: whole });
    response.writeHead(200, { "content-type": "text/event-stream" });
    if (isBroken && reply.ending === "drop") response.write(eventStream(events), () => response.socket?.end());
    else response.end(eventStream(isBroken ? events : [...events, ...closing]));
  }

  const server = createServer(async (request, response) => {
    const body = (await json(request).catch(() => ({}))) as RecordedRequest["body"];
    await answer({ path: request.url ?? "", headers: request.headers, body }, response);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`,
    requests,
    async close(): Promise<void> {
      server.closeAllConnections();
      await new Promise((resolve) => server.close(resolve));
    },
  };
}
