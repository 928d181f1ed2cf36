import { homedir } from "node:os";
import { join, resolve } from "node:path";
import envPaths from "env-paths";

/** Holds what cannot be made again: conversations and grants. */
export function dataFolder(): string {
  const home = process.env.SKILLHOST_HOME;
  return home ? resolve(home) : envPaths("skillhost", { suffix: "" }).data;
}

/** Holds what is safe to delete: models, indexes and dependency environments. */
export function cacheFolder(): string {
  const home = process.env.SKILLHOST_HOME;
  return home ? join(resolve(home), "cache") : envPaths("skillhost", { suffix: "" }).cache;
}

/** A path with the home folder in place of a leading `~`, which no shell expands in quotes or after `=`. */
export function withHome(path: string): string {
  return /^~(?:$|[/\\])/.test(path) ? join(homedir(), path.slice(1)) : path;
}
