// A link is a stored random key that stands for one version of one file, named by its digest. So it needs no secret
// that replicas would have to share, says nothing of its conversation, and goes when that does.
import { hash, randomBytes } from "node:crypto";
import { basename } from "node:path";
import { getMimeType } from "hono/utils/mime";
import { findLink, storeLink } from "../../store/links.js";
import { codeOf, SkillhostError } from "../../system/error.js";
import { realPathOf } from "../../system/paths.js";
import { tenantCheckpoints } from "../../workspace/checkpoints/checkpoints.js";
import { toBytes } from "../../workspace/checkpoints/paths.js";
import { copyAfter, type FileChange } from "../../workspace/checkpoints/records.js";
import { CheckpointStore } from "../../workspace/checkpoints/store.js";
import { privateFolderOf } from "../conversations.js";
import { download } from "../routes/download.js";
import type { Setting } from "../service.js";
import { checkAccess, checkPresent, sizeOf } from "./files.js";

/** A conversation, and the user whose it is known to be. */
export interface Whose {
  readonly user: string;
  readonly id: string;
}

/** A file that a turn made, and where a browser gets it. */
export interface FileLink {
  readonly path: string;
  readonly mediaType: string;
  readonly url: string;
}

/** Which files to link. */
export interface LinkRequest {
  readonly id: string;
  /** A turn's `files`. */
  readonly files: readonly FileChange[];
  /** From `linkBase`. */
  readonly base: string;
  /** The turn's place in its conversation, from 1. Default: the latest. */
  readonly turn?: number | undefined;
}

/** A turn that unpacks or installs something can write thousands. */
const mostLinks = 50;
/** What tools keep for themselves, and hidden files. */
const notForUsers = /(?:^|\/)(?:\.[^/]*|node_modules|__pycache__)(?:\/|$)/;

function checkpointStore(setting: Setting, id: string): CheckpointStore {
  return new CheckpointStore(tenantCheckpoints(privateFolderOf(setting, id)));
}

/** For `catch`: the file is not one that a client can have. */
function unlessUnavailable(error: unknown): undefined {
  const codes = ["file-not-found", "file-protected", "file-changed", "input-invalid"];
  if (!codes.includes(codeOf(error) ?? "")) throw error;
  return undefined;
}

async function downloadCurrent(setting: Setting, id: string, path: string): Promise<Response> {
  const place = checkAccess(setting, id, path, "read");
  await checkPresent(setting, id, [path]);
  return download(place, path);
}

/** A workspace's file as it is now, read whole so that it cannot change after its digest is taken. */
export async function currentVersion(
  setting: Setting,
  id: string,
  path: string,
): Promise<{ digest: string; response: Response } | undefined> {
  async function read(): Promise<{ digest: string; response: Response } | undefined> {
    if (((await sizeOf(setting, id, path)) ?? 0) > setting.limits.maxUploadBytes) return undefined;
    const found = await downloadCurrent(setting, id, path);
    const bytes = new Uint8Array(await found.arrayBuffer());
    return { digest: hash("sha256", bytes), response: new Response(bytes, found) };
  }
  return read().catch(unlessUnavailable);
}

async function digestAfter(setting: Setting, { id, turn }: LinkRequest, path: string): Promise<string | undefined> {
  checkAccess(setting, id, path, "read");
  // A copy is named by its digest. A workspace that is too large to save has none.
  const copy = copyAfter(checkpointStore(setting, id), turn ?? Number.POSITIVE_INFINITY, toBytes(path));
  return copy ? basename(copy) : (await currentVersion(setting, id, path))?.digest;
}

/**
 * Links to the files that a turn has just added or changed, those nearest the top first. `unlinked` counts the others
 * that a user would miss. The same version of a file always gets the same link.
 */
export async function linkFiles(
  setting: Setting,
  request: LinkRequest,
): Promise<{ links: FileLink[]; unlinked: number }> {
  const depth = (path: string): number => path.split("/").length;
  const paths = request.files
    .flatMap(({ path, change }) => (change === "deleted" || notForUsers.test(path) ? [] : [path]))
    .sort((a, b) => depth(a) - depth(b));
  const links: FileLink[] = [];
  for (const path of paths.slice(0, mostLinks)) {
    const digest = await digestAfter(setting, request, path).catch(unlessUnavailable);
    if (digest === undefined) continue;
    const link = { key: randomBytes(24).toString("base64url"), conversationId: request.id, path, digest };
    const key = await setting.tables((database) => storeLink(database, link));
    // The name is only for show. Markdown would end a link at a parenthesis, and servers' logs leave a query out.
    const name = encodeURIComponent(basename(path)).replace(/[!'()*]/g, "_");
    const mediaType = getMimeType(path)?.split(";")[0] ?? "application/octet-stream";
    links.push({ path, mediaType, url: `${request.base}/links/${name}?key=${key}` });
  }
  return { links, unlinked: paths.length - links.length };
}

/** Sends the version of a file that a link's key stands for, from its copy or else from the workspace. */
export async function openLink(setting: Setting, key: string): Promise<Response> {
  const link = /^[\w-]{32}$/.test(key) ? await setting.tables((database) => findLink(database, key)) : undefined;
  // The links of a store that is not on SQL are kept apart from it.
  if (link && (await setting.store.summary(link.conversationId))) {
    const { conversationId: id, path, digest } = link;
    const copy = await download(realPathOf(checkpointStore(setting, id).copyPath(digest)), path).catch(
      unlessUnavailable,
    );
    if (copy) return copy;
    const current = await currentVersion(setting, id, path);
    if (current?.digest === digest) return current.response;
  }
  const cause = "it is incomplete, the file or its chat was deleted, or that version is no longer kept";
  throw new SkillhostError("file-not-found", `This link leads to no file: ${cause}. Have the file made again.`);
}
