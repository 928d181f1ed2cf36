import type { Command } from "commander";
import { wrongUsage } from "../failure.js";
import { Interrupts } from "../interrupts.js";
import { examples, type LibraryFlags, type PlaceFlags, placeOptions, skillsOption } from "../options.js";

/** `skillhost exec SKILL SCRIPT [ARGS…]` */
export function addExec(program: Command): void {
  const command = program
    .enablePositionalOptions()
    .command("exec")
    .description("run a skill's script just as the model would")
    .argument("<skill>", "the skill's name; skillhost's own options go before it")
    .argument("<script>", "the script's path in the skill")
    .argument("[args...]", "for the script, options included")
    .passThroughOptions()
    .addHelpText("after", examples("exec data-analysis scripts/analyze.py sales.csv --by seller --sum amount --top 3"))
    .action(exec);
  skillsOption(command);
  placeOptions(command);
}

async function exec(skill: string, script: string, args: string[], flags: LibraryFlags & PlaceFlags): Promise<void> {
  if (script.startsWith("-")) {
    throw wrongUsage(`${script} stands where the script belongs. Write: skillhost exec [options] SKILL SCRIPT [ARGS…]`);
  }
  const { runScript } = await import("../turn/script.js");
  if (!(await runScript({ skill_name: skill, script, args }, flags, new Interrupts()))) process.exitCode = 1;
}
