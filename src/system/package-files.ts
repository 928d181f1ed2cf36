// The files of this package that are read or started by path, and so are not in an app's bundle.
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";

/** The version of this package. */
export const version: string = createRequire(import.meta.url)("../../package.json").version;

/** What to do when one of the package's files is not there. */
export const cureForMissingFile: string =
  'If a bundler built the app, leave skillhost out of the bundle: in Next.js, serverExternalPackages: ["skillhost"].';

/** The place of a file, by its path from the package's root. It is the same from `src/` and from `dist/`. */
export function packageFile(path: string): string {
  // Bundlers take `new URL(path, import.meta.url)` for an asset to move, and fail on a folder.
  return join(dirname(dirname(dirname(fileURLToPath(import.meta.url)))), path);
}

/** The folder of the skills that come with the package. */
export const shippedSkillsFolder: string = packageFile("skills");

/**
 * What a deployed app needs beside its bundle. Next.js and Vercel find that by reading code for paths of just these two
 * forms, so the function need never run.
 */
export function tracedFiles(): string[] {
  return [
    join(__dirname, "../../package.json"),
    join(__dirname, "../../skills"),
    join(__dirname, "../../data"),
    join(__dirname, "../../dist/console"),
    join(__dirname, "../../dist/pictures"),
    join(__dirname, "../../dist/workspace/review-orphan.js"),
    // The picture decoder's packages, whether they were installed beside ours or within it.
    join(__dirname, "../../../clawpdf"),
    join(__dirname, "../../../image-size"),
    join(__dirname, "../../../@silvia-odwyer/photon-node"),
    join(__dirname, "../../node_modules/clawpdf"),
    join(__dirname, "../../node_modules/image-size"),
    join(__dirname, "../../node_modules/@silvia-odwyer/photon-node"),
    // The app's own skills, in the folders where they are found without being named.
    join(process.cwd(), "skills"),
    join(process.cwd(), ".agents/skills"),
    join(process.cwd(), ".claude/skills"),
    join(process.cwd(), ".codex/skills"),
    join(process.cwd(), ".openai/skills"),
  ];
}
