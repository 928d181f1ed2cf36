import { execFile } from "node:child_process";
import { chmodSync, mkdirSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { cliPath } from "../support/cli.js";
import { folderWith } from "../support/folders.js";
import { needs } from "../support/needs.js";

/** Runs Node with a home folder on a read-only mount, which binds root too. */
function withReadOnlyHome(args, { home = folderWith(), temporary = folderWith(), env = {} } = {}) {
  const mounts = ["--dev-bind", "/", "/", "--ro-bind", home, home];
  const options = { env: { PATH: process.env.PATH, HOME: home, TMPDIR: temporary, ...env } };
  return new Promise((resolve) => {
    execFile("bwrap", [...mounts, process.execPath, ...args], options, (error, stdout, stderr) =>
      resolve({ status: error?.code ?? 0, stdout, stderr }),
    );
  });
}

const program = (body) => [
  "--input-type=module",
  "-e",
  `import { openLibrary } from "skillhost";
   import { createSkillAgent, memoryStore } from "skillhost/agent";
   import { withSkills } from "skillhost/ai-sdk";
   import { createApp } from "skillhost/server";
   import { scriptedModel } from "skillhost/testing";
   import { generateText } from "ai";
   const sources = [{ name: "greet", description: "Greets.", body: "Run hi.sh.", files: { "hi.sh": "echo hi" } }];
   const library = await openLibrary({ sources });
   const model = scriptedModel([
     { tool: "read_skill", input: { skill_name: "greet" } },
     { tool: "shell", input: { command: "sh hi.sh > said.txt; cat said.txt" } },
     ({ prompt }) => prompt.at(-1).content[0].output.value,
   ]);
   ${body}`,
];
const adapter = 'console.log((await generateText({ model, prompt: "Greet", ...withSkills({ library }) })).text);';
const ownHome = `skillhost-home-of-${process.geteuid()}`;

describe.runIf(needs("bwrap"))("with a read-only home folder", () => {
  test("an adapter runs a skill's script, and says once where its files are", async () => {
    const temporary = folderWith();
    const { stdout, stderr } = await withReadOnlyHome(program(adapter), { temporary });
    expect(stdout).toMatch(/^hi\n/);
    expect(stderr.match(/Set SKILLHOST_HOME/g)).toHaveLength(1);
    expect(stderr).toContain(join(temporary, ownHome));
  });

  test.each(["createSkillAgent", "createApp"])("%s says at once what to set, and then works", async (create) => {
    const start = `const made = ${create}({ model, library }); await made.ready?.(); await made.close();`;
    const refused = await withReadOnlyHome(program(start));
    expect(refused).toMatchObject({
      status: 1,
      stderr: expect.stringMatching(/would be kept in .* Set SKILLHOST_HOME/),
    });
    const cured = await withReadOnlyHome(program(start), { env: { SKILLHOST_HOME: folderWith() } });
    expect(cured).toMatchObject({ status: 0, stderr: "" });
  });

  test("an agent with a store of its own works", async () => {
    const options = `{ model, library, store: memoryStore(), workspace: ${JSON.stringify(folderWith())} }`;
    const run = `console.log((await createSkillAgent(${options}).run("Greet")).answer);`;
    expect((await withReadOnlyHome(program(run))).stdout).toBe("hi\n");
  });

  test("a temporary folder that others can open is not used", async () => {
    const temporary = folderWith();
    mkdirSync(join(temporary, ownHome));
    chmodSync(join(temporary, ownHome), 0o777);
    const { stderr } = await withReadOnlyHome(program(adapter), { temporary });
    expect(stderr).toMatch(/is not this user's alone\. Set SKILLHOST_HOME/);
    expect(readdirSync(join(temporary, ownHome))).toEqual([]);
  });

  test("doctor names the cure", async () => {
    const { status, stdout } = await withReadOnlyHome([cliPath, "doctor"]);
    expect([status, stdout]).toEqual([1, expect.stringContaining("SKILLHOST_HOME")]);
  });
});
