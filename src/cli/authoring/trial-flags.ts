import { type Command, InvalidArgumentError } from "commander";
import {
  count,
  type PlaceFlags,
  sandboxOption,
  type ToolFlags,
  type TurnFlags,
  toolOptions,
  turnOptions,
} from "../options.js";

/** What `trialOptions` gives. `yes` is each command's own to declare. */
export interface TrialFlags extends TurnFlags, ToolFlags, Omit<PlaceFlags, "workspace"> {
  readonly runs?: number;
  readonly concurrency?: number;
  readonly threshold?: number;
  readonly temperature?: number;
}

function decimal(isAllowed: (value: number) => boolean, range: string): (value: string) => number {
  return (value) => {
    if (/^\d*\.?\d+$/.test(value) && isAllowed(Number(value))) return Number(value);
    throw new InvalidArgumentError(`Give a number ${range}, such as 0.5.`);
  };
}

/** The flags of `run` that apply to an agent in a fresh workspace, and how it is tried. It ends in the group "Trials". */
export function trialOptions(command: Command): void {
  turnOptions(command);
  command.optionsGroup("Workspace:").addOption(sandboxOption());
  toolOptions(command);
  command
    .optionsGroup("Trials:")
    .option(
      "--runs <n>",
      "how often each is tried (default: 3 for a request, 1 in guided mode or for an output case)",
      count(),
    )
    .option("--concurrency <n>", "trials at once (default: 1)", count())
    .option(
      "--threshold <rate>",
      "the rate from which a request counts as triggering (default: 0.5)",
      decimal((rate) => rate > 0 && rate <= 1, "above 0 and at most 1"),
    )
    .option(
      "--temperature <t>",
      "of the model under test (default: the model's own)",
      decimal((temperature) => temperature <= 2, "from 0 to 2"),
    );
}
