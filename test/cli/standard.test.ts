import { join } from "node:path";
import { expect, test } from "vitest";
import { cli } from "../support/cli.js";
import { folderWith, skillText } from "../support/folders.js";

const files = {
  "good/SKILL.md": skillText("good", `报 <a> & "b's" --- c`),
  "extra/skill.md": skillText("extra", "Extra.", "Steps.", "version: 2"),
  "wide/SKILL.md": Buffer.from(`\ufeff${skillText("wide")}`, "utf16le"),
  "R&D/SKILL.md": skillText("lab"),
  "none/notes.md": "",
};
const run = (...args: string[]) => cli(args, { cwd: folderWith(files) });

test("validate tells of valid skills on standard output, and of the others on standard error", async () => {
  const result = await run("validate", "./good/", "extra/skill.md", "wide", "none");
  expect(result).toMatchObject({ status: 1, stdout: "Valid skill: good\n" });
  expect(result.stderr).toMatch(/^Validation failed for extra:\n {2}- extra.skill.md:4: "version" is not/i);
  expect(result.stderr).toMatch(/not UTF-8.*\nValidation failed for none:\n.*no SKILL.md/);
});

test("validate works from inside the skill", async () => {
  const result = await cli(["validate", ".", "SKILL.md"], { cwd: join(folderWith(files), "good") });
  expect(result).toEqual({ status: 0, stdout: "Valid skill: .\nValid skill: .\n", stderr: "" });
});

test("validate --json gives each verdict with codes and lines", async () => {
  const result = await run("validate", "--json", "good", "extra");
  expect(result).toMatchObject({ status: 1, stderr: "" });
  expect(JSON.parse(result.stdout).skills).toMatchObject([
    { path: "good", valid: true, diagnostics: [] },
    { path: "extra", valid: false, diagnostics: [{ code: "key-unknown", line: 4 }] },
  ]);
});

test("read-properties prints indented JSON in ASCII", async () => {
  const stdout = `{\n  "name": "good",\n  "description": "\\u62a5 <a> & \\"b's\\" --- c"\n}\n`;
  expect(await run("read-properties", "good")).toEqual({ status: 0, stdout, stderr: "" });
});

test("to-prompt escapes text, and gives absolute locations", async () => {
  const cwd = folderWith(files);
  const block = (name: string, description: string, folder: string) =>
    `<skill>\n<name>\n${name}\n</name>\n<description>\n${description}\n</description>\n` +
    `<location>\n${join(cwd, folder, "SKILL.md")}\n</location>\n</skill>\n`;
  const first = block("good", "报 &lt;a&gt; &amp; &quot;b&#x27;s&quot; --- c", "good");
  const stdout = `<available_skills>\n${first}${block("lab", "Does lab work.", "R&amp;D")}</available_skills>\n`;
  expect(await cli(["to-prompt", "good/SKILL.md", "R&D"], { cwd })).toEqual({ status: 0, stdout, stderr: "" });
});

test.each([[["read-properties", "none"]], [["to-prompt", "good", "none"]]])("%j prints only an error", async (args) => {
  expect(await run(...args)).toMatchObject({ status: 1, stdout: "", stderr: expect.stringMatching(/^Error: none: /) });
});

test.each(["validate", "read-properties", "to-prompt"])(
  "%s of a path that does not exist is wrong usage",
  async (name) => {
    expect(await run(name, "gone")).toMatchObject({ status: 2, stdout: "", stderr: expect.stringContaining("gone") });
  },
);

test("validate takes ~, and says what was meant by a path with no SKILL.md", async () => {
  const home = folderWith({ ...files, "typed/SKILL.md.txt": "" });
  const paths = ["~/good", "~", "~/typed", "~/none/notes.md"];
  const { stdout, stderr } = await cli(["validate", ...paths], { env: { HOME: home, USERPROFILE: home } });
  expect(stdout).toBe(`Valid skill: ${join(home, "good")}\n`);
  expect(stderr).toMatch(/skills below.*Rename "SKILL.md.txt".*not named SKILL.md/s);
});
