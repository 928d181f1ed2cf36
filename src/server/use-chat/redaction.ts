// A browser is told nothing of where things lie on the server. The model knows those paths, so they turn up in its
// commands and in its answers.
import { homedir } from "node:os";
import { dirname } from "node:path";
import type { Library } from "../../library/library.js";
import { shippedSkillsFolder } from "../../system/package-files.js";
import { realPathOf } from "../../system/paths.js";
import { cacheFolder, dataFolder } from "../../system/places.js";
import { maskText } from "../../workspace/grants/mask.js";
import { grantedSecrets } from "../../workspace/grants/secrets.js";
import { privateFolderOf, workspaceOf } from "../conversations.js";
import type { Setting } from "../service.js";

/** Replaces the server's folders in the texts of one conversation: its workspace with `.`, the others with a label. */
export class Redactor {
  readonly #library: Library;
  readonly #labels = new Map<string, string>();
  #pattern: RegExp | undefined;
  /** The end of a streamed text, which may be the start of a path, and the character before it. */
  #held = "";
  #before = "";

  constructor(setting: Setting, library: Library, conversationId: string) {
    this.#library = library;
    // A folder such as `/app` says nothing of the server, and an answer may well mean another by that name.
    const ownFolders = [homedir(), process.cwd()].filter((folder) => dirname(folder) !== dirname(dirname(folder)));
    for (const folder of [
      ...ownFolders,
      dataFolder(),
      cacheFolder(),
      setting.workspaces,
      dirname(shippedSkillsFolder),
    ]) {
      this.#add(folder, "[server]");
    }
    for (const folder of library.folders) this.#add(folder, "[skills]");
    this.#add(privateFolderOf(setting, conversationId), "[private]");
    this.#add(workspaceOf(setting, conversationId), ".");
  }

  /** A skill may be linked into its library from anywhere. */
  addSkill(name: string): void {
    const path = this.#library.get(name)?.path;
    if (path !== undefined) this.#add(dirname(path), `[skills]/${name}`);
  }

  /** A whole text, such as a command or an error, with secrets masked too. */
  whole(text: string): string {
    return this.#replace(maskText(text, grantedSecrets()), "");
  }

  /** The next piece of a streamed text. What may be the start of a path is held back, unless this `isLast`. */
  piece(text: string, isLast = false): string {
    const all = this.#held + text;
    const folders = [...this.#labels.keys()];
    const longest = Math.max(...folders.map(({ length }) => length));
    let cut = isLast ? all.length : Math.max(0, all.length - longest);
    while (cut < all.length && !folders.some((folder) => folder.startsWith(all.slice(cut)))) cut++;
    // One folder's last part can look like the start of another.
    for (const { index, 0: found } of all.matchAll(this.#folders))
      if (index < cut && index + found.length > cut) cut = index;
    const shown = this.#replace(all.slice(0, cut), this.#before);
    this.#held = all.slice(cut);
    this.#before = isLast ? "" : (all[cut - 1] ?? this.#before);
    return shown;
  }

  #add(folder: string, label: string): void {
    for (const path of [folder, realPathOf(folder)]) if (dirname(path) !== path) this.#labels.set(path, label);
    this.#pattern = undefined;
  }

  get #folders(): RegExp {
    this.#pattern ??= new RegExp(
      `(?:${[...this.#labels.keys()]
        .sort((a, b) => b.length - a.length)
        .map((folder) => folder.replace(/[$()*+.?[\\\]^{|}]/g, "\\$&"))
        .join("|")})(?![\\w-])`,
      "g",
    );
    return this.#pattern;
  }

  #replace(text: string, before: string): string {
    return text.replace(this.#folders, (folder, at: number) => {
      // The folder `/skills` is also the end of `docs/skills`. A longer one counts anywhere, as in `-I/srv/skills`.
      const isPartOfAnother = folder.lastIndexOf("/") === 0 && /[\w.-]/.test(text[at - 1] ?? before);
      return isPartOfAnother ? folder : (this.#labels.get(folder) ?? "");
    });
  }
}
