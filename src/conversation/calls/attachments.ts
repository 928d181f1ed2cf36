import type { Session } from "../session.js";
import { attachedHeading } from "../wording/pictures.js";
import { asText } from "../wording/tags.js";
import { showFile } from "./pictures.js";
import { fitResult } from "./results.js";
import { scopeOf } from "./scope.js";
import { contentOf, type ResultPart } from "./tool.js";

/** Beyond these, the model has a file's name, and can read it. */
const mostFiles = 10;

/**
 * What `read_file` would show of the pictures and PDFs among these files. Together they take about half of what one
 * result may, since a user's message cannot be cut.
 */
export async function showAttached(session: Session, names: readonly string[]): Promise<ResultPart[]> {
  const { workspace, library, options } = session;
  // In a wide workspace nothing is looked at before the user agrees.
  if (options.canSee === false || workspace.isWide) return [];
  const { outputLimit, pictureLimit } = scopeOf(session);
  const reach = workspace.reach(library, []);
  const left = { outputLimit: Math.floor(outputLimit / 2), pictureLimit: Math.ceil(pictureLimit / 2) };
  const shown: ResultPart[] = [];
  let files = 0;
  for (const path of names) {
    // A file that cannot be opened now fails with its cause when the model reads it.
    const seen = await workspace
      .locate(reach, path, "read")
      .then((place) => (place.kind === "found" ? showFile(place, { path }, left) : undefined))
      .catch(() => undefined);
    if (!seen) continue;
    const parts = contentOf(fitResult(session, "read_file", seen));
    shown.push({ type: "text", text: attachedHeading(path) });
    shown.push(...parts.map((part) => (part.type === "text" ? { ...part, text: asText(part.text) } : part)));
    left.outputLimit -= seen.text.length;
    left.pictureLimit -= parts.filter(({ type }) => type === "file").length;
    if (++files === mostFiles || left.outputLimit <= 0 || (pictureLimit > 0 && left.pictureLimit <= 0)) break;
  }
  return shown;
}
