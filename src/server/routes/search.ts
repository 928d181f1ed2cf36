import { createRoute, z } from "@hono/zod-openapi";
import { traitsOf } from "../../agent/model-traits.js";
import { openConversation } from "../../conversation/conversation.js";
import { selectionOf } from "../../conversation/options.js";
import type { Service, Setting } from "../service.js";
import { failures, json, newRoutes, type Routes, searchText } from "./routes.js";
import { searchSchema } from "./schemas.js";

interface Offer {
  readonly mode: z.infer<typeof searchSchema>["mode"];
  readonly offered: ReadonlyMap<string, "description" | "name">;
}

/** Prepares the first request of a conversation that is then dropped, so the answer cannot drift from a real turn's. */
async function offerFor({ options, workspaces }: Setting, request: string, signal: AbortSignal): Promise<Offer> {
  const conversation = openConversation({
    ...options,
    workspace: workspaces,
    contextWindow: options.contextWindow ?? (await traitsOf(options.model, options.guided)).contextWindow,
    // A chooser or a summary would cost a request to the model.
    select: selectionOf(options) === "auto" ? "auto" : "preload",
    compact: false,
  });
  const { mode = "full", skills = [] } = conversation.state.catalog ?? {};
  const offered = new Map(skills.map(([name, line]) => [name, line ? "description" : "name"] as const));
  conversation.on("skill.read", ({ skill }) => offered.set(skill, "description"));
  conversation.on("skill.offered", ({ skills: names, described = [] }) => {
    for (const name of names) if (!offered.has(name)) offered.set(name, "name");
    for (const name of described) offered.set(name, "description");
  });
  await conversation.prepare([{ role: "user", content: request }], undefined, { signal });
  return { mode, offered };
}

/** The route that answers "why did it not use my skill?" */
export function searchRoutes(service: Service): Routes {
  const { library } = service.options;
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
      const { signal } = context.req.raw;
      const matches = await library.search(q, { limit, explain: true, signal });
      const picked = (await library.select(q, { signal })).map(({ name }) => name);
      const { mode, offered } = await offerFor(service, q, signal);
      // A skill that the request names is picked however it ranks.
      const unranked = picked.filter((name) => !matches.some((match) => match.name === name));
      const rows: typeof matches = [...matches, ...unranked.map((name) => ({ name, score: 0 }))];
      const results = rows.map(({ name, score, why = { terms: [] } }) => ({
        name,
        description: library.get(name)?.description ?? "",
        score,
        why,
        offered: offered.get(name) ?? ("no" as const),
        preloaded: picked.includes(name),
      }));
      return context.json({ mode, results }, 200);
    },
  );
}
