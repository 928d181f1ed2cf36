import { spawn } from "node:child_process";
import { once } from "node:events";
import { fileURLToPath } from "node:url";
import { onTestFinished } from "vitest";
import { folderWith } from "./folders.js";
import { startModelServer } from "./model-server.js";

export const cliPath = fileURLToPath(new URL("../../dist/cli/main.js", import.meta.url));

export interface CliOptions {
  cwd?: string;
  env?: Record<string, string>;
  /** All of standard input. With `null` it stays open. */
  input?: string | null;
  /** What runs it. Default: this Node. */
  runtime?: string;
}

/** Starts the built command line, with an empty home folder and none of the developer's settings. */
export function startCli(
  args: string[],
  { cwd = folderWith(), env, input = "", runtime = process.execPath }: CliOptions = {},
) {
  const home = folderWith();
  const { PATH, SystemRoot } = process.env;
  const child = spawn(runtime, [cliPath, ...args], {
    cwd,
    env: { PATH, SystemRoot, HOME: home, USERPROFILE: home, SKILLHOST_HOME: home, ...env },
  });
  onTestFinished(() => void child.kill());
  const output = { stdout: "", stderr: "" };
  for (const name of ["stdout", "stderr"] as const) {
    child[name].setEncoding("utf8").on("data", (text) => {
      output[name] += text;
    });
  }
  if (input !== null) child.stdin.end(input);
  return { child, output, ended: once(child, "close").then(([status]) => ({ status, ...output })) };
}

/** Runs the command line to its end. */
export function cli(args: string[], options?: CliOptions) {
  return startCli(args, options).ended;
}

/** A model server for this test, and the flags that choose it. */
export async function servedModel(replies: Parameters<typeof startModelServer>[0]) {
  const server = await startModelServer(replies);
  onTestFinished(() => server.close());
  return { ...server, flags: ["--base-url", server.url, "--model", "test-model"] };
}
