// Clients send every picture of a chat again with each request. So a body has room for one upload in base64, and
// `maxBodyBytes` holds for the text in it.
import type { MiddlewareHandler } from "hono";
import { codeOf, SkillhostError } from "../../system/error.js";
import type { Limits } from "../options.js";
import { jsonBody } from "../routes/json-body.js";
import type { Chat } from "./request.js";

/** That room is for a few long strings. Millions of small values would take minutes to check. */
const mostValues = 200_000;
const mostFiles = 2000;
/** A front end's tag for a file or a passage, which is as much work to read as a value. */
const tag = /<(?:file|source) (?:id|type)="/;

function tooLarge(cause: string, cure: string): SkillhostError {
  return new SkillhostError("body-too-large", `${cause}. ${cure}, or start a new chat.`);
}

function hasTooManyValues(body: unknown): boolean {
  const values = [body];
  let tags = 0;
  for (const value of values) {
    if (typeof value === "string") tags += value.split(tag, mostValues + 1).length - 1;
    const inner = typeof value === "object" && value !== null ? Object.values(value) : [];
    if (values.length + inner.length + tags > mostValues) return true;
    for (const one of inner) values.push(one);
  }
  return false;
}

/** For the routes that take a chat. */
export function chatBody({ maxBodyBytes, maxUploadBytes, ...others }: Limits): MiddlewareHandler {
  const read = jsonBody({
    ...others,
    maxUploadBytes,
    maxBodyBytes: maxBodyBytes + Math.ceil((maxUploadBytes * 4) / 3),
  });
  return async (context, next) => {
    await read(context, async () => undefined).catch((error: unknown) => {
      if (codeOf(error) !== "body-too-large") throw error;
      const cause = `This chat, with its files, is over the limit of ${maxUploadBytes} bytes (maxUploadBytes)`;
      throw tooLarge(cause, "Delete a message that has large files");
    });
    // What is not JSON is left for the route's schema to refuse.
    if (hasTooManyValues(await context.req.json().catch(() => undefined))) {
      throw tooLarge(`This request has over ${mostValues} values and tags in its JSON`, "Send fewer messages");
    }
    return next();
  };
}

/** Throws for a chat that has too much text, or too many files. */
export function checkChat({ maxBodyBytes }: Limits, { instructions = "", history, question }: Chat): void {
  const messages = [...history.flatMap((exchange) => exchange.question), ...question];
  const texts = [
    instructions,
    ...history.map(({ answer }) => answer),
    ...messages.map((one) => one.words + one.context),
  ];
  if (texts.reduce((bytes, text) => bytes + Buffer.byteLength(text), 0) > maxBodyBytes) {
    throw tooLarge(
      `This chat's text is over the limit of ${maxBodyBytes} bytes (maxBodyBytes)`,
      "Attach long texts as files",
    );
  }
  if (messages.reduce((count, { files }) => count + files.length, 0) > mostFiles) {
    throw tooLarge(`This chat has over ${mostFiles} files`, "Delete messages that have files");
  }
}
