// Builds examples/next on a packed skillhost, with no settings and as standalone output, and uses both in Chromium.
// Usage: tsx scripts/check-next.ts TARBALL [FOLDER_FOR_SCREENSHOTS]
import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { cpSync, mkdirSync, mkdtempSync, readFileSync, realpathSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { type AddressInfo, createServer } from "node:net";
import { tmpdir } from "node:os";
import { basename, join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { type Browser, chromium, type Page } from "playwright-core";
import { type RecordedRequest, type ServerReply, startModelServer } from "../test/support/model-server.js";
import { png } from "../test/support/pictures.js";

const [tarball, screenshots] = process.argv.slice(2).map((path) => resolve(path));
assert(tarball, "Usage: tsx scripts/check-next.ts TARBALL [FOLDER_FOR_SCREENSHOTS]");
const examples = fileURLToPath(new URL("../examples", import.meta.url));
const scratch = realpathSync(mkdtempSync(join(tmpdir(), "skillhost-next-")));
const project = join(scratch, "project");
const codes = { ACME_CODE: randomUUID(), GLOBEX_CODE: randomUUID() };
const quiet = { NEXT_TELEMETRY_DISABLED: "1" };
/** Words of the skill's instructions, which the model must get and the browser must not. */
const skillWords = "Name the best seller first";

const call = (tool: string, input: object): ServerReply => ({ tool, input });
const lastResult = ({ body }: RecordedRequest): string => String(body.messages.at(-1).content);
const skillFolderIn = ({ body }: RecordedRequest): string =>
  /\/[^\s"'\\]*\/sales-report/.exec(JSON.stringify(body.messages))?.[0] ?? assert.fail("The model got no folder.");

/** The model's replies, in the order of the steps of `drive`. Answers quote results, so those were really computed. */
const script = [
  call("read_skill", { skill_name: "sales-report" }),
  (request: RecordedRequest) =>
    call("shell", { command: `python ${skillFolderIn(request)}/scripts/report.py sales.csv` }),
  (request: RecordedRequest) => `The best seller is ${lastResult(request).split("\n")[0]}.`,
  call("read_file", { path: "dot.png" }),
  "It is grey.",
  call("read_skill", { skill_name: "data-analysis" }),
  call("run_skill_script", { skill_name: "data-analysis", script: "scripts/analyze.py", args: ["sales.csv"] }),
  (request: RecordedRequest) => `Columns: ${/seller/.test(lastResult(request)) ? "found" : "missing"}.`,
  call("read_skill", { skill_name: "sales-report" }),
  call("read_file", { path: "sales.csv" }),
  "I have neither.",
  // It never answers, so that there is something to stop.
  () => new Promise<never>(() => undefined),
];

function run(program: string, ...args: string[]): void {
  const env = { ...process.env, ...quiet, SKILLHOST_HOME: join(scratch, "unused-home") };
  execFileSync(program, args, { cwd: project, stdio: "inherit", env });
}

async function freePort(): Promise<number> {
  const server = createServer();
  await once(server.listen(0, "127.0.0.1"), "listening");
  const { port } = server.address() as AddressInfo;
  await once(server.close(), "close");
  return port;
}

/** A signed-in page, and all the text that the chat's routes send it. */
async function signIn(browser: Browser, url: string, code: string): Promise<{ page: Page; received: string[] }> {
  const page = await (await browser.newContext({ viewport: { width: 900, height: 800 } })).newPage();
  const received: string[] = [];
  await page.exposeFunction("record", (text: string) => received.push(text));
  await page.addInitScript(`{
    const original = fetch;
    window.fetch = async (url, init) => {
      const response = await original(url, init);
      if (String(url).startsWith("/api/chat")) response.clone().text().then(record, () => undefined);
      return response;
    };
  }`);
  await page.goto(url);
  await page.getByLabel("Access code").fill(code);
  await page.getByRole("button", { name: "Sign in" }).click();
  await page.getByText("Your skills").waitFor();
  return { page, received };
}

async function say(page: Page, text: string): Promise<void> {
  await page.getByLabel("Message").fill(text);
  await page.getByRole("button", { name: "Send" }).click();
}

async function assertChart(page: Page): Promise<void> {
  const width = await page.getByRole("img", { name: "chart.svg" }).evaluate(async (image: HTMLImageElement) => {
    await image.decode();
    return image.naturalWidth;
  });
  assert.equal(width, 640);
}

async function drive(browser: Browser, url: string, requests: RecordedRequest[], label: string): Promise<void> {
  const sent = (index: number): string => JSON.stringify(requests.at(index)?.body);
  const shoot = async (page: Page, name: string): Promise<unknown> =>
    screenshots && page.screenshot({ path: join(screenshots, `${label}-${name}.png`) });
  assert.equal((await fetch(`${url}/api/chat`)).status, 401);

  const { page, received } = await signIn(browser, url, codes.ACME_CODE);
  await page.getByLabel("Attach files").setInputFiles(join(examples, "sales.csv"));
  await say(page, "Make the sales report.");
  const card = page.getByRole("region", { name: "Approval" });
  assert.match(await card.innerText(), /report\.py sales\.csv.*asks before/s);
  await shoot(page, "approval");
  await card.getByRole("button", { name: "Approve" }).click();
  await page.getByText("The best seller is Farid Haddad").waitFor();
  await assertChart(page);
  await shoot(page, "chart");
  const [download] = await Promise.all([
    page.waitForEvent("download"),
    page.getByRole("link", { name: "chart.svg" }).click(),
  ]);
  assert.equal(download.suggestedFilename(), "chart.svg");
  assert.match(readFileSync(await download.path(), "utf8"), /^<svg.*Farid Haddad/);
  assert(sent(1).includes(skillWords) && !sent(0).includes("base64") && !sent(0).includes("support-reply"));

  await page.reload();
  await assertChart(page);
  await page.getByLabel("Attach files").setInputFiles({ name: "dot.png", mimeType: "image/png", buffer: png(64, 64) });
  await say(page, "What colour is this?");
  await page.getByText("It is grey.").waitFor();
  assert.equal(sent(-1).match(/data:image\//g)?.length, 2, "The model sees the picture as attached, and as read.");

  await say(page, "Which columns are there?");
  await page.getByRole("button", { name: "Approve" }).click();
  await page.getByText("Columns: found.").waitFor();
  await page.setViewportSize({ width: 380, height: 800 });
  await shoot(page, "phone");
  const seen = received.join("") + (await page.content());
  assert(seen.includes("tool-approval-request") && seen.includes('"messages"'));
  for (const hidden of [skillWords, "Answer only with figures", basename(scratch)])
    assert(!seen.includes(hidden), hidden);

  // The other tenant opens the same chat id.
  const other = await signIn(browser, url, codes.GLOBEX_CODE);
  await other.page.goto(page.url());
  assert.doesNotMatch(await other.page.getByText("Your skills").innerText(), /sales-report/);
  await say(other.page, "Make the report.");
  await other.page.getByText("I have neither.").waitFor();
  assert(sent(-3).includes("support-reply") && !sent(-3).includes("sales-report"));
  assert(!sent(-1).includes(skillWords) && !sent(-1).includes("Farid Haddad"));

  await say(other.page, "Think for long.");
  await until(async () => requests.length === script.length, "the model to be asked");
  await other.page.getByRole("button", { name: "Stop" }).click();
  const chat = `${url}/api/chat/${new URL(page.url()).searchParams.get("chat")}`;
  await until(
    async () => (await (await other.page.request.get(chat)).text()).includes("aborted"),
    "Stop to end the turn",
  );
}

async function until(holds: () => Promise<boolean>, what: string): Promise<void> {
  for (const deadline = Date.now() + 60_000; !(await holds()); await new Promise((wake) => setTimeout(wake, 100))) {
    assert(Date.now() < deadline, `Waited in vain for ${what}.`);
  }
}

async function serveAndDrive(browser: Browser, label: string, cwd: string, args: string[]): Promise<void> {
  const [model, port] = [await startModelServer(script), await freePort()];
  const url = `http://127.0.0.1:${port}`;
  const home = join(scratch, `${label}-home`);
  mkdirSync(home);
  const place = { PATH: process.env.PATH, HOME: home, HOSTNAME: "127.0.0.1", PORT: String(port) };
  const env = { ...place, ...quiet, ...codes, OPENAI_BASE_URL: model.url, OPENAI_API_KEY: "none", MODEL: "test-model" };
  const server = spawn(process.execPath, args, { cwd, env, stdio: "inherit" });
  const ended = once(server, "exit");
  try {
    await until(
      () =>
        fetch(url).then(
          ({ ok }) => ok,
          () => false,
        ),
      "the server to start",
    );
    await drive(browser, url, model.requests, label);
    console.log(`The ${label} build works.`);
  } finally {
    for (const context of browser.contexts()) await context.close();
    server.kill("SIGKILL");
    await Promise.all([ended, model.close()]);
  }
}

const browser = await chromium.launch({
  executablePath: execFileSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" }).trim(),
});
try {
  const isSource = (path: string): boolean =>
    !/^(node_modules|\.next|\.env.*|package-lock\.json)$/.test(basename(path));
  cpSync(join(examples, "next"), project, { recursive: true, filter: isSource });
  run("npm", "pkg", "set", `dependencies.skillhost=file:${tarball}`);
  run("npm", "install", "--loglevel=error", "--no-audit", "--no-fund");

  run("npm", "run", "build");
  await serveAndDrive(browser, "default", project, ["node_modules/.bin/next", "start", "--hostname", "127.0.0.1"]);

  writeFileSync(join(project, "next.config.mjs"), 'export default { output: "standalone" };\n');
  run("npm", "run", "build");
  const deployed = join(scratch, "deployed");
  renameSync(join(project, ".next/standalone"), deployed);
  renameSync(join(project, ".next/static"), join(deployed, ".next/static"));
  rmSync(project, { recursive: true });
  await serveAndDrive(browser, "standalone", deployed, ["server.js"]);
} finally {
  await browser.close();
  rmSync(scratch, { recursive: true, force: true });
}
