import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test, vi } from "vitest";
import { cli, servedModel, startCli } from "../support/cli.js";
import { folderWith } from "../support/folders.js";
import { needs } from "../support/needs.js";
import { line, pdf, png } from "../support/pictures.js";
import { clientOf } from "../support/server.js";

describe.runIf(needs("bun") && needs("bwrap"))("on Bun", () => {
  const runtime = "bun";

  test("a task runs a shipped skill, reads a picture and a PDF, and can be undone", async () => {
    const files = { "sales.csv": readFileSync("examples/sales.csv"), "a.png": png(3, 2), "a.pdf": pdf([line("Due")]) };
    const place = { runtime, cwd: folderWith(files), env: { SKILLHOST_HOME: folderWith() } };
    const command = "python scripts/analyze.py sales.csv --by seller --sum amount --top 3 | tee top.txt";
    const model = await servedModel([
      { tool: "read_skill", input: { skill_name: "data-analysis" } },
      { tool: "shell", input: { command } },
      ["a.png", "a.pdf"].map((path) => ({ tool: "read_file", input: { path } })),
      "Done.",
    ]);
    const run = await cli(["run", "Who sold most in sales.csv?", "--json", "--yes", ...model.flags], place);
    expect(JSON.parse(run.stdout)).toMatchObject({ status: "done", files: [{ path: "top.txt", change: "added" }] });
    expect(JSON.stringify(model.requests.at(-1).body)).toMatch(/Farid Haddad.*Bruno Silva.*3 x 2 pixels.*Due/s);
    await cli(["undo"], place);
    expect(existsSync(join(place.cwd, "top.txt"))).toBe(false);
  });

  test("the service takes a turn, lists its files, and deletes them", async () => {
    const command = "mkdir 图表 && echo 1 > 图表/一.txt";
    const model = await servedModel([{ tool: "shell", input: { command } }, "Done."]);
    const workspaces = folderWith();
    const { output } = startCli(["serve", "--port", "0", "--workspaces", workspaces, ...model.flags], { runtime });
    const url = () => /Serving at (http:\S+\d)/.exec(output.stderr)?.[1] ?? expect.fail(output.stderr);
    const service = clientOf(await vi.waitFor(url, { timeout: 30_000 }));
    const { conversationId } = (await service.post("/chat", { question: "Go" })).body;
    const path = `/conversations/${conversationId}`;
    expect((await service.get(`${path}/files`)).body.files).toMatchObject([{ path: "图表/一.txt", bytes: 2 }]);
    expect((await service.send(path, { method: "DELETE" })).status).toBe(204);
    expect(existsSync(join(workspaces, conversationId))).toBe(false);
  });
});
