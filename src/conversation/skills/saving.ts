import type { Diagnostic } from "../../skill/diagnostic.js";
import { codeOf, messageOf } from "../../system/error.js";
import { isWithin, realPathOf } from "../../system/paths.js";
import { wideWorkspace } from "../../workspace/grants/concern.js";
import type { DraftFolder } from "../../workspace/workspace.js";
import { type Action, failure, type ToolResult } from "../calls/tool.js";
import { announceCatalog, fixCatalog } from "../catalog/catalog.js";
import type { Session } from "../session.js";
import * as wording from "../wording/saving.js";

/** A skill that a model wrote, as the user is shown it. */
export interface SkillDraft {
  readonly name: string;
  readonly digest: string;
  /** The folder that it would go to. */
  readonly target: string;
  readonly replaces: boolean;
  /** All that would be installed, `SKILL.md` first. A file that is not text has no `text`. */
  readonly files: readonly { readonly path: string; readonly bytes: number; readonly text?: string }[];
  /** Secret files, links and strays, which are not installed. */
  readonly skipped: readonly { readonly path: string; readonly reason: string }[];
  /** What `check` finds. */
  readonly findings: readonly Diagnostic[];
}

/** Where `save_skill` puts skills. Both throw if the folder cannot be installed. */
export interface SkillSaver {
  review(from: DraftFolder): Promise<SkillDraft>;
  /** Installs nothing unless the folder still has this digest. */
  install(from: DraftFolder, digest: string, signal?: AbortSignal): Promise<unknown>;
}

function refusal(error: unknown): ToolResult {
  if (codeOf(error) === undefined) throw error;
  return failure(wording.notSaved(messageOf(error)));
}

/** Brings a saved skill into the library now. The first of all also brings the catalog, and the tools that read skills. */
async function takeIn(session: Session): Promise<void> {
  await session.library.reload();
  if (session.state.catalog) return;
  fixCatalog(session);
  session.changeContext("first-skill");
  announceCatalog(session);
}

/** Does what `save_skill` does. The summary holds the digest, so a yes covers those very bytes. */
export async function planSaving(session: Session, path: string): Promise<ToolResult | Action> {
  const { workspace, library } = session;
  const saver = session.options.skillSaver as SkillSaver;
  const withDraft = async <Result>(work: (from: DraftFolder) => Promise<Result>): Promise<Result | ToolResult> =>
    (await workspace.withFolder(workspace.reach(library, []), path, work)) ?? failure(wording.notASkillFolder(path));
  const draft = await withDraft((from) => saver.review(from)).catch(refusal);
  if ("text" in draft) return draft;
  const grant = await workspace.grants.find({
    name: draft.name,
    digest: draft.digest,
    folder: realPathOf(draft.target),
  });

  async function install(from: DraftFolder, saved: SkillDraft, signal?: AbortSignal): Promise<ToolResult> {
    await saver.install(from, saved.digest, signal);
    await takeIn(session);
    const { path: found, invokedBy } = library.get(saved.name) ?? {};
    const isReadable = !!found && isWithin(realPathOf(saved.target), realPathOf(found)) && invokedBy !== "user";
    return { text: wording.saved(saved, isReadable) };
  }
  return {
    summary: wording.draftText(draft, path),
    concerns: [
      ...(workspace.isWide ? [wideWorkspace(realPathOf(workspace.root))] : []),
      { kind: "save-skill", message: wording.savingConcern(draft, grant) },
    ],
    run: (signal) => withDraft((from) => install(from, draft, signal)).catch(refusal),
  };
}
