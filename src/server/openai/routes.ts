import { createRoute, z } from "@hono/zod-openapi";
import type { Context } from "hono";
import { SkillhostError } from "../../system/error.js";
import { failureResponse } from "../failures.js";
import { begun, eventStream, type ServerEvent } from "../routes/event-stream.js";
import { linkBase } from "../routes/links.js";
import { type Env, json, jsonRequest, keyedHeaders, newRoutes, type Routes } from "../routes/routes.js";
import type { Service } from "../service.js";
import { keyHeader, parseKey } from "../turns/idempotency.js";
import { answer, type Ending, type Reply } from "./answer.js";
import { chatBody, checkChat } from "./body.js";
import { chunksOf, completionOf, completionSchema, modelName, unixTime } from "./completion.js";
import { conversationHeader, errorSchema } from "./errors.js";
import type { Speaker } from "./recognition.js";
import { type CompletionRequest, chatOf, requestSchema } from "./request.js";
import { asCompletionRequest, responseEvents, responseOf, responseRequestSchema, responseSchema } from "./responses.js";
import { sideRequestIn, sideRequests } from "./side-requests.js";

const tags = ["OpenAI"];
const errors = { default: json(errorSchema, "What went wrong") };
const namedConversation = z.object({ [conversationHeader]: z.string().optional() });
const chatHeader = "skillhost-chat-id";
const headers = namedConversation.extend(keyedHeaders.shape).extend({
  [chatHeader]: z.string().optional().meta({ description: "The client's own id for this chat, such as a UUID." }),
});
const modelSchema = z
  .object({ id: z.string(), object: z.literal("model"), created: z.number(), owned_by: z.string() })
  .meta({ id: "Model" });

function checkModel(name: string): void {
  if (name === modelName) return;
  const message = `There is no model ${JSON.stringify(name.slice(0, 80))} here. Use "${modelName}".`;
  throw new SkillhostError("model-unknown", message);
}

/** A front end may serve many people with one token, and say which of them this is. */
function speakerOf({ req, var: { user } }: Context<Env>, body: CompletionRequest): Speaker {
  const ids = [body.user, body.safety_identifier, req.header("x-openwebui-user-id")].filter(Boolean);
  const chat = req.header(chatHeader) ?? "";
  // Not a placeholder that was left unfilled, nor what Open WebUI gives all the temporary chats of a tab.
  return { user, person: ids.length > 0 ? JSON.stringify(ids) : "", chat: /^[\w-]{8,200}$/.test(chat) ? chat : "" };
}

/** How one of the two APIs writes an answer. */
interface Api {
  readonly path: string;
  body(reply: Reply, ending: Ending): object;
  events(reply: Reply): AsyncIterable<ServerEvent>;
}

/** The routes through which a client of OpenAI's APIs gets skills. */
export function openaiRoutes(service: Service): Routes {
  const routes = newRoutes();
  const askAside = sideRequests(service);
  const model = { id: modelName, object: "model", created: unixTime(), owned_by: modelName } as const;
  const middleware = chatBody(service.limits);

  function replyTo(context: Context<Env>, body: CompletionRequest, path: string): Promise<Reply> {
    const { raw: request } = context.req;
    const conversationId = context.req.header(conversationHeader) || undefined;
    const side = sideRequestIn(body);
    if (side) return askAside(side, context.var.user, request.signal);
    const chat = chatOf(body);
    checkChat(service.limits, chat);
    if ((body.response_format?.type ?? "text") !== "text") {
      const message = "response_format.type: only text is supported. Ask for the format in the message";
      throw new SkillhostError("input-invalid", message);
    }
    return answer(service, {
      chat,
      conversationId,
      speaker: speakerOf(context, body),
      key: parseKey(context.req.header(keyHeader), { conversationId, body }),
      signal: request.signal,
      isStream: Boolean(body.stream),
      linkBase: linkBase(service, request, path),
    });
  }

  async function respond(context: Context<Env>, body: CompletionRequest, api: Api): Promise<Response> {
    checkModel(body.model);
    const reply = await replyTo(context, body, api.path);
    context.header(conversationHeader, reply.conversationId);
    const { first, all } = await begun(reply.pieces);
    if (body.stream && first && !("failure" in first)) {
      return eventStream(service, context, api.events({ ...reply, pieces: all }));
    }
    for await (const piece of all) {
      if ("failure" in piece) return failureResponse(piece.failure);
      if ("ending" in piece) return context.json(api.body(reply, piece.ending));
    }
    // The client has left.
    return new Response(null, { status: 204 });
  }

  routes.openapi(
    createRoute({
      method: "post",
      path: "/v1/chat/completions",
      summary: "Take a turn, as OpenAI's Chat Completions API does",
      tags,
      middleware,
      request: {
        headers,
        body: jsonRequest(requestSchema, "The chat so far"),
      },
      responses: {
        200: {
          description: "The answer. With `stream`, its chunks and then `[DONE]`.",
          headers: namedConversation,
          content: { "application/json": { schema: completionSchema }, "text/event-stream": { schema: z.string() } },
        },
        ...errors,
      },
    }),
    (context) => {
      const body = context.req.valid("json");
      const events = (reply: Reply) => chunksOf(reply, body.stream_options?.include_usage === true);
      return respond(context, body, { path: "/v1/chat/completions", body: completionOf, events });
    },
  );

  routes.openapi(
    createRoute({
      method: "post",
      path: "/v1/responses",
      summary: "Take a turn, as OpenAI's Responses API does",
      tags,
      middleware,
      request: { headers, body: jsonRequest(responseRequestSchema, "The chat so far") },
      responses: {
        200: {
          description: "The answer. With `stream`, its events.",
          headers: namedConversation,
          content: { "application/json": { schema: responseSchema }, "text/event-stream": { schema: z.string() } },
        },
        ...errors,
      },
    }),
    (context) => {
      const api = { path: "/v1/responses", body: responseOf, events: responseEvents };
      return respond(context, asCompletionRequest(context.req.valid("json")), api);
    },
  );

  routes.openapi(
    createRoute({
      method: "get",
      path: "/v1/models",
      summary: "List the one model",
      tags,
      responses: {
        200: json(z.object({ object: z.literal("list"), data: z.array(modelSchema) }), "The list"),
        ...errors,
      },
    }),
    (context) => context.json({ object: "list" as const, data: [model] }, 200),
  );

  routes.openapi(
    createRoute({
      method: "get",
      path: "/v1/models/{id}",
      summary: "Describe the model",
      tags,
      request: { params: z.object({ id: z.string() }) },
      responses: { 200: json(modelSchema, "The model"), ...errors },
    }),
    (context) => {
      checkModel(context.req.valid("param").id);
      return context.json(model, 200);
    },
  );

  return routes;
}
