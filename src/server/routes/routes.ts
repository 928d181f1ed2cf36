import { OpenAPIHono, type RouteConfig, z } from "@hono/zod-openapi";
import type { MiddlewareHandler } from "hono";
import { methodNotAllowed } from "hono/method-not-allowed";
import { codeOf, SkillhostError } from "../../error.js";
import { failureResponse } from "../failures.js";
import type { Limits } from "../options.js";

/** What a handler knows of its request: `user` has passed the guard. */
export interface Env {
  Variables: { user: string };
}

/** A group of routes, whose schemas both check requests and describe them. */
export type Routes = OpenAPIHono<Env>;

const failureSchema = z
  .object({
    error: z.object({
      code: z.string().meta({ description: "Branch on this. New codes may appear." }),
      message: z.string(),
      conversationId: z.string().optional(),
    }),
  })
  .meta({ id: "Failure" });

/** The path parameter of every route under `/conversations/{id}`. */
export const inConversation = z.object({ id: z.string() });

export function newRoutes(): Routes {
  return new OpenAPIHono<Env>({
    defaultHook(result) {
      if (result.success) return;
      const mistakes = result.error.issues
        .slice(0, 5)
        .map(({ path, message }) => `${z.core.toDotPath(path) || "the request"}: ${message}`);
      throw new SkillhostError("invalid-input", mistakes.join("; "));
    },
  });
}

/** Answers a request for one of the app's paths that has the wrong method. */
export function wrongMethod(app: Routes): MiddlewareHandler {
  return methodNotAllowed({
    app,
    onMethodNotAllowed({ req }, methods) {
      const message = `${req.path} does not take ${req.method}. Use ${methods.join(" or ")}.`;
      const response = failureResponse({ code: "wrong-method", message });
      response.headers.set("allow", methods.join(", "));
      return response;
    },
  });
}

/** A JSON body or response, for a route's description. */
export function json<Schema extends z.ZodType>(
  schema: Schema,
  description: string,
): { description: string; required: true; content: { "application/json": { schema: Schema } } } {
  return { description, required: true, content: { "application/json": { schema } } };
}

/** The response of any route that fails. */
export const failures = {
  default: { description: "What went wrong", content: { "application/json": { schema: failureSchema } } },
} satisfies RouteConfig["responses"];

/** What `curl -d`, `fetch` and others call a body that is given no type. */
const defaultTypes = /^($|application\/x-www-form-urlencoded|text\/plain)/i;

function bodyTooLarge(maxBodyBytes: number): SkillhostError {
  const message = `The body is over the limit of ${maxBodyBytes} bytes (maxBodyBytes). Upload large texts as files.`;
  return new SkillhostError("body-too-large", message);
}

/** Hono's `bodyLimit` copies the request in a way that fails unless the Node server has replaced the global `Request`. */
async function readAsJson({ url, method, headers, signal, body }: Request, maxBodyBytes: number): Promise<Request> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  try {
    // To cancel would drop the connection, and the refusal with it.
    for await (const chunk of body?.values({ preventCancel: true }) ?? []) {
      size += chunk.length;
      if (size > maxBodyBytes) throw bodyTooLarge(maxBodyBytes);
      chunks.push(chunk);
    }
  } catch (error) {
    throw codeOf(error) === "ECONNRESET" ? new SkillhostError("invalid-input", "The body broke off.") : error;
  }
  const typed = new Headers(headers);
  typed.set("content-type", "application/json");
  return new Request(url, { method, headers: typed, signal, body: Buffer.concat(chunks) });
}

/** For a route with a JSON body. It refuses a large one before reading it. */
export function jsonBody({ maxBodyBytes }: Limits): MiddlewareHandler {
  return async ({ req }, next) => {
    const type = req.header("content-type") ?? "";
    const isJson = /^application\/json\b/i.test(type);
    // Any site can make a browser post the default types, cookies and all. A browser's POST always has `Origin`.
    if (!isJson && (req.header("origin") !== undefined || !defaultTypes.test(type))) {
      throw new SkillhostError("wrong-content-type", "Send JSON, with the header `Content-Type: application/json`.");
    }
    const length = req.header("transfer-encoding") ? undefined : req.header("content-length");
    if (Number(length) > maxBodyBytes) throw bodyTooLarge(maxBodyBytes);
    // Opening the body as a stream is slow on Node, so the usual request is left as it is.
    if (!isJson || length === undefined) req.raw = await readAsJson(req.raw, maxBodyBytes);
    return next();
  };
}
