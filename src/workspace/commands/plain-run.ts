import { basename } from "node:path";
import { placeOf, type SkillFile } from "../files/skill-file.js";
import { isPackage } from "../packages/packages.js";
import type { Resolver } from "./resolver.js";
import { needsUv, simpleWordsOf, uvPrefix } from "./shell-line.js";

/** How to run one script, and nothing else. */
export interface Invocation {
  readonly args: readonly string[];
  /** The words before the script. Default: those of its `#!` line or extension. */
  readonly launcher?: readonly string[];
  /** The name by which Python runs it, in place of its path. */
  readonly module?: string;
  /** Those of the arguments that the shell is to expand, such as `*.csv`. */
  readonly globs?: ReadonlySet<string>;
  /** The Python packages that `uv run --with` names for it. */
  readonly packages?: readonly string[];
}

function familyOf(program = ""): string {
  return program.replace(/^python[\d.]*$/, "python").replace(/^(?:ba|z|da)sh$/, "sh");
}

/**
 * Reads a line as `SCRIPT ARGS`, with or without the script's own kind of interpreter before it. Anything more, even
 * an interpreter's flag, could run code that is not the skill's, and so must not have the skill's trust or grants.
 */
export function invocationIn(line: string, script: SkillFile, resolver: Resolver): Invocation | undefined {
  const words = simpleWordsOf(line) ?? [];
  const { length, packages } = uvPrefix(words);
  if (length > 0 && (needsUv(script) || !packages.every((text) => isPackage("python", text)))) return undefined;
  const rest = words.slice(length);
  const family = familyOf(basename(resolver.launcher(script)?.[0] ?? "/"));
  const launcher = familyOf(rest[0]) === family ? rest.splice(0, 1) : undefined;
  const isModule = launcher !== undefined && family === "python" && rest[0] === "-m";
  const [target = "", ...args] = rest.slice(isModule ? 1 : 0);
  const named = isModule ? resolver.module(target) : resolver.findScript(target);
  if (!named || placeOf(named) !== placeOf(script)) return undefined;

  const unquoted = new Set(line.split(/\s+/));
  const globs = new Set(args.filter((word) => /[*?[{]/.test(word) && unquoted.has(word)));
  if ([...globs].some((word) => !/^[\p{L}\p{N}_./*?[\]{},-]+$/u.test(word))) return undefined;
  return { args, launcher, module: isModule ? target : undefined, globs, packages };
}
