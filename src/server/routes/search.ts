import { createRoute, z } from "@hono/zod-openapi";
import { traitsOf } from "../../agent/model-traits.js";
import { previewRequest } from "../../conversation/preview.js";
import { optionsFor } from "../libraries.js";
import type { Service } from "../service.js";
import { failures, json, newRoutes, type Routes, searchText } from "./routes.js";
import { searchSchema } from "./schemas.js";

/** The route that answers "why did it not use my skill?" */
export function searchRoutes(service: Service): Routes {
  const query = z.object({
    q: searchText.min(1, "it has no text"),
    limit: z.coerce.number().int().min(1).max(100).default(10),
  });
  return newRoutes().openapi(
    createRoute({
      method: "get",
      path: "/search",
      summary: "Rank the skills for a request, and say what a new conversation would be offered",
      tags: ["Skills"],
      request: { query },
      responses: { 200: json(searchSchema, "The catalog's mode, and the best matches"), ...failures },
    }),
    async (context) => {
      const { q, limit } = context.req.valid("query");
      const [options, workspace] = [await optionsFor(service, context.var.user), service.workspaces];
      const contextWindow = options.contextWindow ?? (await traitsOf(options.model, options.guided)).contextWindow;
      const { signal } = context.req.raw;
      return context.json(await previewRequest({ ...options, workspace, contextWindow }, q, { limit, signal }), 200);
    },
  );
}
