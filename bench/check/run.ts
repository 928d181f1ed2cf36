// Times `check` on a corpus against opening and indexing it.
import { parseArgs } from "node:util";
import { openCorpus } from "../kit/corpus.js";
import { compare, type Probe, type Result } from "../kit/measure.js";
import { countOption } from "../kit/options.js";
import { figure, printTable, printTargets } from "../kit/report.js";
import { prepare } from "../kit/setup.js";

const mostTimesIndexing = 3;

/** `npm run bench -- check --corpus DIR [--runs N]` */
export async function run(args: string[]): Promise<void> {
  const options = { corpus: { type: "string" }, runs: { type: "string", default: "3" } } as const;
  const { values } = parseArgs({ args, options });
  const { folder } = openCorpus(values.corpus);
  const runs = countOption("runs", values.runs);
  prepare([]);
  const script = new URL("probe.js", import.meta.url);
  const probe = (name: string): Probe => ({ name, script, args: [name, folder] });
  const { index, check, files } = compare(
    { index: probe("index"), check: probe("check"), files: probe("files") },
    runs,
  );

  const row = (name: string, { milliseconds, cpu = 0, megabytes, findings, pairs }: Result): string[] => [
    name,
    `${figure(milliseconds / 1000, 1)} s`,
    `${figure(cpu / 1000, 1)} s`,
    `${figure(megabytes)} MB`,
    ...[findings, pairs].map((count) => (count === undefined ? "" : figure(count))),
  ];
  printTable(
    `${figure(Number(check.skills))} skills, median of ${runs}`,
    ["", "Time", "CPU time", "Peak memory", "Findings", "Pairs"],
    [row("Open and index", index), row("Open and check", check), row("The same, with missing files", files)],
  );
  const target = { unit: "×", atMost: mostTimesIndexing };
  printTargets([
    { name: "Checking against indexing, time", value: check.milliseconds / index.milliseconds, ...target },
    { name: "Checking against indexing, CPU time", value: Number(check.cpu) / Number(index.cpu), ...target },
  ]);
}
