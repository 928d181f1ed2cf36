import { isUtf8 } from "node:buffer";
import { join } from "node:path";
import { SkillhostError } from "../../system/error.js";
import { realPathOf } from "../../system/paths.js";
import { isSecretFile, isSecretName } from "../../system/secret-files.js";
import { type Guard, readGuard, writeGuard } from "../../workspace/files/guarded.js";
import type { Reach } from "../../workspace/files/reach.js";
import { isGitName } from "../../workspace/files/survey.js";
import { openWorkspace } from "../../workspace/workspace.js";
import { discarding, workspaceOf } from "../conversations.js";
import { commonLibrary } from "../libraries.js";
import type { Service, Setting } from "../service.js";
import { atEntry, entriesOf, entryOf, type Folder, inFolder, maxDepth, removeEntry, within } from "./folder.js";

/** A regular file of a workspace. Its path is relative, with `/` between the parts. */
export interface ListedFile {
  readonly path: string;
  readonly bytes: number;
  readonly modifiedAt: string;
}

const mostListed = 1000;
const longestName = 255;
const longestPath = 1024;
/** What tools keep for themselves would crowd out the user's files. */
const unlisted = /(?:^|\/)(?:\.git|node_modules|__pycache__|\.venv)\/$|^\.skillhost\/\.gitignore$/;

const guardedThings: Record<Guard, string> = {
  secret: "a file for secrets, like a .env or a private key",
  data: "skillhost's own data",
  evals: "part of a skill's evals",
  git: "part of a .git folder",
  skill: "in a skills folder",
  settings: "one of skillhost's own files",
};

function notFound(path: string): SkillhostError {
  const cure = "GET the conversation's /files to see what it has, or PUT the file there first.";
  return new SkillhostError("file-not-found", `This conversation has no file ${JSON.stringify(path)}. ${cure}`);
}

/** The parts of a client's path. Throws for one that could lead out of a workspace, or that no disk would take. */
export function partsOf(path: string): string[] {
  const parts = path.split("/");
  const refuse = (cause: string): never => {
    throw new SkillhostError("input-invalid", `The path ${JSON.stringify(path.slice(0, 200))} ${cause}.`);
  };
  const isOdd = path.includes("\0") || (process.platform === "win32" && /[\\:]/.test(path));
  if (isOdd || parts.some((part) => ["", ".", ".."].includes(part))) {
    refuse('is not a plain relative one. Write it like "data/sales.csv", with no "." or ".."');
  }
  if (parts.some((part) => Buffer.byteLength(part) > longestName)) {
    refuse(`has a name of over ${longestName} bytes. Shorten it`);
  }
  if (Buffer.byteLength(path) > longestPath || parts.length > maxDepth) {
    refuse(`has over ${longestPath} bytes or ${maxDepth} parts. Shorten it`);
  }
  return parts;
}

function reachIn(setting: Setting, id: string): Reach {
  return openWorkspace({ root: workspaceOf(setting, id) }).reach(
    commonLibrary(setting.options) ?? { skills: [], folders: [] },
    [],
  );
}

function guardByName(parts: readonly string[]): Guard | undefined {
  if (parts.some(isGitName)) return "git";
  return isSecretName(parts.at(-1) ?? "") ? "secret" : undefined;
}

/** The error for a file that clients are kept from. */
export function protectedFile(path: string, guard: Guard): SkillhostError {
  const cure = guard === "secret" ? "The service neither takes nor gives those." : "Use another path.";
  return new SkillhostError("file-protected", `${JSON.stringify(path)} is ${guardedThings[guard]}. ${cure}`);
}

/** Keeps a client from what the model's file tools are kept from, and gives the path's place on the disk. */
export function checkAccess(setting: Setting, id: string, path: string, access: "read" | "write"): string {
  const reach = reachIn(setting, id);
  const parts = partsOf(path);
  const place = join(reach.root, ...parts);
  // No route follows a link. To judge one by its target would tell the client about the host's files.
  const guard =
    realPathOf(place) === place ? (access === "read" ? readGuard : writeGuard)(reach, place) : guardByName(parts);
  if (!guard) return place;
  throw protectedFile(path, guard);
}

/** The size of the regular file at a path, if there is one. */
export async function sizeOf(setting: Setting, id: string, path: string): Promise<number | undefined> {
  const stats = await atEntry(workspaceOf(setting, id), partsOf(path), "read", entryOf);
  return stats?.isFile() ? stats.size : undefined;
}

/** Throws unless each path is a file of the conversation. */
export async function checkPresent(setting: Setting, id: string, paths: readonly string[]): Promise<void> {
  for (const path of paths) {
    if ((await sizeOf(setting, id, path)) === undefined) throw notFound(path);
  }
}

/** A workspace's regular files by path. Where there are too many, a folder's own files come before its folders'. */
export async function listFiles(setting: Setting, id: string): Promise<{ files: ListedFile[]; truncated: boolean }> {
  const files: ListedFile[] = [];
  let truncated = false;

  async function visit(folder: Folder, prefix: string, depth: number): Promise<void> {
    for (const entry of await entriesOf(folder)) {
      if (files.length > mostListed) return;
      const name = entry.name.toString();
      const path = `${prefix}${name}${entry.isDirectory() ? "/" : ""}`;
      const place = within(folder, entry.name);
      if (unlisted.test(path) || (entry.isFile() && isSecretFile(place.toString(), name))) continue;
      if (!isUtf8(entry.name) || depth > maxDepth || Buffer.byteLength(path) > longestPath) truncated = true;
      else if (entry.isDirectory()) await inFolder(place, (inner) => visit(inner, path, depth + 1));
      else {
        const stats = await entryOf(place);
        // A command can set a time that no Date holds.
        const time = Number.isNaN(stats?.mtime.getTime()) ? stats?.ctime : stats?.mtime;
        if (stats?.isFile() && time) files.push({ path, bytes: stats.size, modifiedAt: time.toISOString() });
      }
    }
  }

  await inFolder(workspaceOf(setting, id), (root) => visit(root, "", 1));
  const shown = files.slice(0, mostListed).sort((a, b) => (a.path < b.path ? -1 : 1));
  return { files: shown, truncated: truncated || files.length > mostListed };
}

/** Removes a file, a link, or a folder with all that it holds. */
export async function deleteFile(service: Service, id: string, path: string): Promise<void> {
  const wasThere = await atEntry(workspaceOf(service, id), partsOf(path), "write", async (place) => {
    const stats = await entryOf(place);
    if (!stats) return false;
    // A running command's protections are mounted on entries of its workspace, and would go with them.
    const needsIdle = stats.isDirectory() || isGuarded(service, id, path);
    if (needsIdle) await discarding(service, (discard) => service.turns.whileIdle(id, () => discard(place)));
    else await removeEntry(place);
    return true;
  });
  if (!wasThere) throw notFound(path);
}

function isGuarded(setting: Setting, id: string, path: string): boolean {
  const reach = reachIn(setting, id);
  return writeGuard(reach, join(reach.root, path)) !== undefined;
}
