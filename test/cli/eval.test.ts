import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { cli, servedModel } from "../support/cli.js";
import { folderWith, skillText } from "../support/folders.js";

const markup = "<script>alert(1)</script>\x1b[2J";

function project(queries: Record<string, boolean>) {
  const requests = Object.entries(queries).map(([query, should_trigger]) => ({ query, should_trigger }));
  return folderWith({
    "skills/invoices/SKILL.md": skillText("invoices", "Totals invoices and bills."),
    "skills/invoices/eval_queries.json": JSON.stringify(requests),
    "skills/invoices/evals/evals.json": JSON.stringify({ evals: [{ prompt: markup, assertions: [markup] }] }),
    "skills/poems/SKILL.md": skillText("poems", "Writes poems and sonnets."),
  });
}

test("--offline needs no model, names the skill that took a miss, and fails for it", async () => {
  const cwd = project({ "Total my invoices and bills": true, "Write poems and sonnets\x1b[2J": true });
  const { status, stdout } = await cli(["eval", "invoices", "--skills", "skills", "--offline"], { cwd });
  expect(status).toBe(1);
  expect(stdout).toMatch(/FAIL +yes +0% +Write poems.* poems\n1 of 2 as labelled; precision 100%, recall 50%/);
  expect(stdout).not.toContain("\x1b");
});

test("both parts run on a skill given by path, and the page shows text as text", async () => {
  const cwd = project({ [markup]: false });
  const verdict = JSON.stringify({ evidence: markup, passed: true });
  const server = await servedModel(["No.", markup, verdict, markup, verdict]);
  const flags = [...server.flags, "--judge", "judge-model", "--runs", "1", "--json", "--html", "report.html"];
  const { status, stdout } = await cli(["eval", "skills/invoices", ...flags], { cwd });
  expect(JSON.parse(stdout)).toMatchObject({ passed: true, triggers: { passed: 1 }, outputs: { passed: 1 } });
  expect(status).toBe(0);
  const models = server.requests.map(({ body }) => body.model);
  expect(models).toEqual(["test-model", "test-model", "judge-model", "test-model", "judge-model"]);
  const page = readFileSync(join(cwd, "report.html"), "utf8");
  expect(page).toContain("&lt;script&gt;");
  expect(page).not.toContain("<script");
});

test.each([
  [["poems"], 1, /poems has no evals.*eval_queries\.json/],
  [["invoices", "--threshold", "50"], 2, /at most 1/],
  [["invoices", "--html", "no/folder/report.html"], 2, /cannot be written/],
])("eval %j is refused before a model is needed", async (args, status, cause) => {
  const result = await cli(["eval", ...args, "--skills", "skills"], { cwd: project({ a: true }) });
  expect(result).toMatchObject({ status, stderr: expect.stringMatching(cause) });
});

test("an unusable verdict is an error that keeps the other results", { timeout: 30_000 }, async () => {
  const evals = [{ id: 1, prompt: "Greet", assertions: ['The answer contains "hello"', "It is polite"] }];
  const cwd = folderWith({
    "skills/greet/SKILL.md": skillText("greet"),
    "skills/greet/evals/evals.json": JSON.stringify({ evals }),
  });
  const { flags } = await servedModel(() => "Hello");
  const { status, stdout, stderr } = await cli(["eval", "greet", ...flags], { cwd });
  expect([status, stderr]).toEqual([1, expect.stringContaining("no usable verdict on 2 of 4 assertions")]);
  expect(stdout).toMatch(/^\? +1: Greet +1\/1 \(1 ungraded\)/m);
});

test("--request needs no evals, and says why the skill was not chosen and where to change it", async () => {
  const args = ["eval", "poems", "--offline", "--request", "Compose a limerick"];
  const { status, stdout, stderr } = await cli(args, { cwd: project({}) });
  expect([status, stderr]).toEqual([1, expect.stringContaining("Edit the description in skills/poems/SKILL.md")]);
  expect(stdout).toMatch(/Not chosen for "Compose a limerick":\n.*no word of the request.*"compose", "limerick"/);
});

test("check leads on to eval, and both tell of a skill in a folder that run does not search", async () => {
  const cwd = folderWith({ "mine/poems/SKILL.md": skillText("poems", "Use when asked for poems and sonnets.") });
  const [checked, tried, searched] = await Promise.all([
    cli(["check", "mine/poems"], { cwd }),
    cli(["eval", "mine/poems", "--offline", "--request", "Write poems and sonnets"], { cwd }),
    cli(["check", "mine/poems", "--skills", "mine"], { cwd }),
  ]);
  for (const { stderr } of [checked, tried]) expect(stderr).toContain('"skillhost run" does not look there');
  expect(searched.stderr).toBe('To see whether it is chosen: skillhost eval mine/poems --request "TEXT"\n');
});
