import type { Hono } from "hono";
import { cors } from "hono/cors";
import { HTTPException } from "hono/http-exception";
import { httpGuard } from "../adapters/http-guard.js";
import { postgresOf } from "../store/postgres/postgres.js";
import { Computer } from "../workspace/computer.js";
import { startExpiry } from "./expiry.js";
import { type Failure, failureOf, failureResponse } from "./failures.js";
import { startHousekeeping, tallyUsage } from "./housekeeping.js";
import { commonLibrary, keepReloading } from "./libraries.js";
import { startMetrics } from "./metrics.js";
import { openaiErrors, openaiHeaders } from "./openai/errors.js";
import { openaiRoutes } from "./openai/routes.js";
import type { ServerOptions } from "./options.js";
import { chatRoutes } from "./routes/chat.js";
import { consoleRoutes } from "./routes/console.js";
import { conversationRoutes } from "./routes/conversations.js";
import { fileRoutes } from "./routes/files.js";
import { healthRoutes } from "./routes/health.js";
import { infoRoutes } from "./routes/info.js";
import { linkRoutes } from "./routes/links.js";
import { countRequests, metricsRoutes } from "./routes/metrics.js";
import { openApiRoutes } from "./routes/openapi.js";
import { newRoutes, wrongMethod } from "./routes/routes.js";
import { searchRoutes } from "./routes/search.js";
import { skillRoutes } from "./routes/skills.js";
import { usageRoutes } from "./routes/usage.js";
import { type Service, settingOf } from "./service.js";
import { localTurns } from "./turns/local/turns.js";
import { clusterTurns } from "./turns/postgres/turns.js";
import { checkWorkspaces } from "./volume.js";

/** A Hono app: serve its `fetch`, or mount it in your own server. */
export type SkillApp = Hono & {
  /** Checks the pinned skills, the workspaces, the store and any queue, so that a fault shows before any request. */
  ready(): Promise<void>;
  /**
   * Accepts no more turns, and waits for those under way. After `graceSeconds` (default: 30) they are aborted, or with
   * PostgreSQL handed to another worker. Background processes are then ended.
   */
  close(options?: { graceSeconds?: number }): Promise<void>;
};

/** How long a start may spend on the sums of usage, before it leaves the rest to the background. */
const longestTallyMs = 20_000;

function explain(error: unknown, { report }: Service): Failure {
  const isMalformed = error instanceof HTTPException && error.status === 400;
  return isMalformed ? { code: "input-invalid", message: error.message } : failureOf(error, report);
}

/** The chat service with its console. It listens nowhere by itself. */
export function createApp(options: ServerOptions): SkillApp {
  const setting = settingOf(options);
  const authenticate = options.authenticate ?? httpGuard(options);
  const postgres = postgresOf(setting.store);
  const service: Service = { ...setting, turns: postgres ? clusterTurns(setting, postgres) : localTurns(setting) };
  const app = newRoutes();
  const metrics = startMetrics(service, service.turns);
  const stopReloading = keepReloading(service);
  let isDraining = false;

  app.use(countRequests(metrics));
  app.onError((error) => failureResponse(explain(error, service)));
  app.notFound(({ req }) => {
    const message = `There is no route ${req.method} ${req.path}. /openapi.json lists them.`;
    return failureResponse({ code: "route-not-found", message });
  });
  if (options.allowedOrigins?.length) {
    app.use(
      cors({ origin: options.allowedOrigins.map((origin) => new URL(origin).origin), exposeHeaders: openaiHeaders }),
    );
  }

  app.use("/v1/*", openaiErrors);
  app.use(wrongMethod(app));

  app.route(
    "/",
    healthRoutes(service, () => isDraining),
  );
  app.route("/", consoleRoutes());
  app.route("/", linkRoutes(service));

  // Only what is added above the guard is open to all.
  app.use(async (context, next) => {
    const user = await authenticate(context.req.raw);
    if (typeof user !== "string") return user;
    context.set("user", user);
    return next();
  });
  app.route("/", chatRoutes(service));
  app.route("/", conversationRoutes(service));
  app.route("/", fileRoutes(service));
  app.route("/", skillRoutes(service));
  app.route("/", searchRoutes(service));
  app.route("/", usageRoutes(service));
  app.route("/", infoRoutes(service));
  app.route("/", metricsRoutes(metrics));
  app.route("/", openApiRoutes(app));
  app.route("/", openaiRoutes(service));

  const stopExpiry = startExpiry(service);
  const stopHousekeeping = startHousekeeping(service);

  async function ready(): Promise<void> {
    for (const name of options.pinned ?? []) await commonLibrary(options)?.load(name);
    await service.store.list({ limit: 1 });
    checkWorkspaces(service.workspaces);
    await service.turns.ready?.();
    await tallyUsage(service, AbortSignal.timeout(longestTallyMs)).catch(service.report);
  }

  async function close({ graceSeconds = 30 }: { graceSeconds?: number } = {}): Promise<void> {
    isDraining = true;
    stopReloading();
    // Together, so that no turn is taken while a sweep comes to its end.
    await Promise.all([
      service.turns.drain(AbortSignal.timeout(graceSeconds * 1000)),
      stopExpiry(),
      stopHousekeeping(),
    ]);
    await Computer.closeEach(({ tenant }) => tenant !== undefined && setting.tenants.has(tenant));
  }

  return Object.assign(app as unknown as Hono, { ready, close });
}
