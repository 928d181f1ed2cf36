import type { Command } from "commander";
import { examples, type JsonFlags, jsonOption, type LibraryFlags, skillsOption } from "../options.js";
import { shortPath } from "../paths.js";
import { paint, print, printJson } from "../terminal/output.js";
import { oneLine, printable } from "../terminal/text.js";

/** `skillhost show NAME` */
export function addShow(program: Command): void {
  const command = program
    .command("show")
    .description("print one skill's instructions and its list of files")
    .argument("<name>", "the skill's name")
    .addHelpText("after", examples("show data-analysis"))
    .action(show);
  skillsOption(command);
  jsonOption(command, "the loaded skill");
}

async function show(name: string, flags: LibraryFlags & JsonFlags): Promise<void> {
  const { listDiagnostics, noteFolders, openSkills, summarizeDiagnostics } = await import("../skills.js");
  const library = await openSkills(flags);
  if (!library.get(name)) {
    // The skill that was asked for may be among those that could not be read, or in another folder.
    summarizeDiagnostics(library.diagnostics.filter(({ level }) => level === "error"));
    if (!flags.skills) noteFolders(library);
  }
  const skill = await library.load(name);
  listDiagnostics(library.diagnostics.filter(({ path }) => path === skill.path));
  if (flags.json) return printJson(skill);

  const fact = (label: string, value: string): void =>
    print(`${paint("dim", label.padEnd(8), process.stdout)}${oneLine(value)}`);
  print(`${paint("bold", oneLine(skill.name), process.stdout)}\n${oneLine(skill.description)}\n`);
  if (skill.whenToUse) fact("When", skill.whenToUse);
  if (skill.invokedBy) fact("Loaded", `only by the ${skill.invokedBy}`);
  fact("Scope", skill.scope);
  fact("Folder", shortPath(skill.folder));
  fact("Digest", skill.digest);
  for (const [position, file] of skill.files.entries()) fact(position === 0 ? "Files" : "", file);
  print(`\n${printable(skill.body)}`);
}
