import type { ContentfulStatusCode } from "hono/utils/http-status";
import { SkillhostError } from "../error.js";

/** What a client is told of an error. `conversationId`: where its message is kept, if it was stored. */
export interface Failure {
  readonly code: string;
  readonly message: string;
  readonly conversationId?: string;
}

const codesByStatus: Partial<Record<ContentfulStatusCode, readonly string[]>> = {
  400: ["invalid-input"],
  403: ["file-protected"],
  404: [
    "route-not-found",
    "conversation-not-found",
    "approval-not-found",
    "turn-not-found",
    "skill-not-found",
    "file-not-found",
    "unknown-model",
  ],
  405: ["wrong-method"],
  409: ["conversation-busy", "conversation-conflict", "path-taken", "turn-cancelled"],
  413: ["body-too-large", "upload-too-large", "workspace-full", "too-many-tokens", "context-overflow"],
  415: ["wrong-content-type"],
  422: ["skill-invalid", "skill-unreadable", "skill-too-large"],
  429: ["too-many-turns"],
  502: [
    "model-failed",
    "model-unreachable",
    "model-timeout",
    "tools-unsupported",
    "model-unavailable",
    "model-forbidden",
    "model-not-found",
    "key-missing",
    "invalid-key",
    "endpoint-invalid",
    "quota-exceeded",
    "rate-limited",
    "stream-broken",
    "embedding-failed",
  ],
  503: ["starting", "shutting-down", "store-failed"],
  // Not 503, which asks for the request again: that would take the turn twice.
  504: ["turn-continues", "turn-unconfirmed"],
};

const statuses = new Map(
  Object.entries(codesByStatus).flatMap(([status, codes]) => codes.map((code) => [code, Number(status)] as const)),
);

/** The HTTP status of an error's code. */
export function statusOf(code: string): ContentfulStatusCode {
  return (statuses.get(code) ?? 500) as ContentfulStatusCode;
}

/** Whether a code is one that clients are told of. */
export function isKnownCode(code: string): boolean {
  return statuses.has(code);
}

/** All that a client learns of an error that is not ours. */
export const unexplained: Failure = { code: "internal-error", message: "The server failed. Its log has the cause." };

/** The operator is told of every 5xx. The text of an error that is not ours could hold anything, so it stays there. */
export function failureOf(error: unknown, report: (error: unknown) => void): Failure {
  const isOurs = error instanceof SkillhostError;
  if (!isOurs || statusOf(error.code) >= 500) report(error);
  if (!isOurs) return unexplained;
  const { code, message } = error;
  return { code, message, ...("conversationId" in error && { conversationId: String(error.conversationId) }) };
}

/** The body and status that every route fails with. */
export function failureResponse(error: Failure): Response {
  const status = statusOf(error.code);
  return Response.json({ error }, { status, headers: [429, 503].includes(status) ? { "retry-after": "1" } : {} });
}
