// Files that arrive inside a chat message. They enter the workspace as uploads do, under the same limits.
import { hash } from "node:crypto";
import { extname } from "node:path";
import { Readable } from "node:stream";
import { getExtension } from "hono/utils/mime";
import { codeOf, SkillhostError } from "../../system/error.js";
import type { Setting } from "../service.js";
import { sizeOf } from "./files.js";
import { currentVersion, type Whose } from "./links.js";
import { storeUpload } from "./upload.js";

/** A file as a chat client sends it. */
export interface Attachment {
  readonly name?: string | undefined;
  readonly mediaType?: string | undefined;
  /** Its bytes, or a `data:` URL. Any other URL is refused: the server fetches nothing that a client names. */
  readonly data: Uint8Array | string;
}

/** In bytes. They leave room for a digest within the 255 that a disk takes. */
const longest = { stem: 180, ending: 16 };

async function contentOf({ name, mediaType, data }: Attachment): Promise<{ bytes: Uint8Array; mediaType: string }> {
  if (typeof data !== "string") return { bytes: data, mediaType: mediaType ?? "" };
  const refuse = (cause: string): never => {
    const subject = name ? `The attachment ${JSON.stringify(name.slice(0, 80))}` : "An attachment";
    throw new SkillhostError("input-invalid", `${subject} ${cause}.`);
  };
  if (!/^data:/i.test(data)) refuse("is a link, which the server does not fetch. Send the file itself");
  const decoded = await fetch(data).catch(() => refuse("is not a valid data: URL. Attach it again"));
  const bytes = new Uint8Array(await decoded.arrayBuffer());
  return { bytes, mediaType: mediaType || (decoded.headers.get("content-type") ?? "") };
}

function cutTo(text: string, bytes: number): string {
  return text.slice(0, new TextEncoder().encodeInto(text, new Uint8Array(bytes)).read);
}

/** The names to try, in order. The same file always has the same ones, and none has a folder or reads as a flag. */
function namesFor(given: string, mediaType: string, digest: string): string[] {
  const name = (given.slice(-1024).split(/[/\\]/).at(-1) ?? "")
    .normalize()
    .replace(/[\p{Cc}\p{Cs}\p{Zl}\p{Zp}\p{Bidi_Control}<>:"|?*$`]/gu, "_")
    .replace(/^[\s~-]+|[\s.]+$/g, "");
  const own = Buffer.byteLength(extname(name)) <= longest.ending ? extname(name) : "";
  const stem = cutTo(name.slice(0, name.length - own.length), longest.stem);
  const usual = own || name.startsWith(".") ? undefined : getExtension(mediaType);
  const ending = usual && usual !== "bin" ? `.${usual}` : own;
  const marked = (length: number): string =>
    `${stem || (mediaType.startsWith("image/") ? "picture" : "file")}-${digest.slice(0, length)}${ending}`;
  return [...(stem ? [stem + ending] : []), marked(8), marked(32)];
}

/**
 * Stores an attachment in a conversation that is known to be the user's, and gives its name there. It replaces nothing:
 * beside a different file of its name it gets another, and one that is there already is not stored again.
 */
export async function saveAttachment(setting: Setting, whose: Whose, attachment: Attachment): Promise<string> {
  const { bytes, mediaType } = await contentOf(attachment);
  const digest = hash("sha256", bytes);
  const isAt = async (path: string): Promise<boolean> =>
    (await sizeOf(setting, whose.id, path)) === bytes.length &&
    (await currentVersion(setting, whose.id, path))?.digest === digest;

  const names = namesFor(attachment.name ?? "", mediaType, digest);
  for (const path of names) {
    if (await isAt(path)) return path;
    if ((await sizeOf(setting, whose.id, path)) !== undefined) continue;
    try {
      const body = Readable.from([bytes]);
      await storeUpload(setting, { ...whose, path, body, declaredBytes: bytes.length, onlyIfNew: true });
      return path;
    } catch (error) {
      if (codeOf(error) !== "path-taken") throw error;
      // Another request may just have stored the same file.
      if (await isAt(path)) return path;
    }
  }
  throw new SkillhostError("path-taken", `Other files have the name ${JSON.stringify(names[0])}. Rename this one.`);
}

/** The same for all of a message's attachments. The names are for `withAttachments`, so each comes once. */
export async function saveAttachments(
  setting: Setting,
  whose: Whose,
  attachments: readonly Attachment[],
): Promise<string[]> {
  const names = new Set<string>();
  for (const attachment of attachments) names.add(await saveAttachment(setting, whose, attachment));
  return [...names];
}
