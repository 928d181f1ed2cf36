import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { chmodSync, existsSync, mkdirSync, readdirSync, symlinkSync, writeFileSync } from "node:fs";
import { request } from "node:http";
import { join } from "node:path";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { folderWith, skillText, writeFiles } from "../support/folders.js";
import { serviceWith } from "../support/server.js";

async function conversationWith(limits = {}) {
  const service = await serviceWith({}, () => "Done.", limits);
  const { id } = (await service.post("/conversations")).body;
  const base = `/conversations/${id}/files`;
  const at = (path) => `${base}/${path.split("/").map(encodeURIComponent).join("/")}`;
  return {
    ...service,
    id,
    base,
    at,
    root: join(service.workspaces, id),
    drafts: () => readdirSync(join(service.workspaces, `${id}.uploads`)),
    put: (path, body) => service.send(at(path), { method: "PUT", body, duplex: "half" }),
    text: async (path) => (await service.send(at(path))).text(),
    remove: (path) => service.send(at(path), { method: "DELETE" }),
    paths: async () => (await service.get(base)).body.files.map(({ path }) => path),
  };
}

const refusal = async (response) => [(await response).status, (await (await response).json()).error.code];
const chunked = (...chunks) => ReadableStream.from(chunks.map((chunk) => Buffer.from(chunk)));

function begin(url, path, headers = {}) {
  const upload = request(url + path, { method: "PUT", headers }).on("error", () => undefined);
  onTestFinished(() => void upload.destroy());
  upload.flushHeaders();
  return upload;
}

describe("a conversation's files", () => {
  it("come back as they were sent, whatever their names", async () => {
    const { put, send, at, paths, remove } = await conversationWith();
    const names = [
      "销售 报告.csv",
      "100%.txt",
      "a%20b",
      "a%2Fb",
      "x/y/z.bin",
      "q?#'\";.txt",
      "two\nlines",
      "名".repeat(85),
    ];
    const content = Buffer.from(Array.from({ length: 200_000 }, (_, index) => index % 251));
    for (const path of names) {
      const stored = await put(path, content);
      expect([stored.status, await stored.json()]).toEqual([201, { path, bytes: content.length }]);
      const sent = await send(at(path));
      expect(content.equals(Buffer.from(await sent.arrayBuffer()))).toBe(true);
      const name = sent.headers.get("content-disposition").split("UTF-8''")[1];
      expect(decodeURIComponent(name)).toBe(path.split("/").at(-1));
    }
    expect(await paths()).toEqual(names.toSorted());
    for (const path of names) expect((await remove(path)).status).toBe(204);
    expect(await paths()).toEqual([]);
  });

  it("may be empty, and a form is not taken for one", async () => {
    const { put, text, get, base } = await conversationWith();
    await put("empty.txt");
    expect(await text("empty.txt")).toBe("");
    const files = [{ path: "empty.txt", bytes: 0, modifiedAt: expect.any(String) }];
    expect((await get(base)).body).toEqual({ files, truncated: false });
    expect(await refusal(put("form", new FormData()))).toEqual([415, "content-type-unsupported"]);
  });

  it("are sent as sandboxed attachments, and HEAD gives their size", async () => {
    const { put, send, at } = await conversationWith();
    await put("page.html", "<script>1</script>");
    for (const method of ["GET", "HEAD"]) {
      expect(Object.fromEntries((await send(at("page.html"), { method })).headers)).toMatchObject({
        "content-disposition": expect.stringMatching(/^attachment; filename="page.html"/),
        "content-security-policy": expect.stringMatching(/^sandbox;/),
        "x-content-type-options": "nosniff",
        "content-length": "18",
      });
    }
  });

  it("are listed up to a thousand", async () => {
    const { root, get, base } = await conversationWith();
    writeFiles(root, Object.fromEntries(Array.from({ length: 1001 }, (_, index) => [`many/${index}`, ""])));
    writeFiles(root, { "result.txt": "" });
    const { files, truncated } = (await get(base)).body;
    expect([files.length, files.at(-1).path, truncated]).toEqual([1000, "result.txt", true]);
  });

  it("must exist to be named in a question", async () => {
    const { id, put, post, get, model } = await conversationWith();
    await put("a.csv", "1");
    const missing = await post("/chat", { question: "Sum", conversationId: id, files: ["a.csv", "b.csv"] });
    expect([missing.status, missing.body.error.message]).toEqual([404, expect.stringContaining('"b.csv"')]);
    expect((await get(`/conversations/${id}`)).body.turns).toEqual([]);
    expect(model.requests).toEqual([]);
  });
});

describe("an upload", () => {
  it("is refused by its Content-Length before any byte is sent", async () => {
    const { url, at } = await conversationWith({ maxUploadBytes: 100, maxWorkspaceBytes: 50 });
    for (const [length, limit] of Object.entries({ 101: "maxUploadBytes", 51: "maxWorkspaceBytes" })) {
      const [response] = await once(begin(url, at("a"), { "content-length": length }), "response");
      expect([response.statusCode, String(await response.toArray())]).toEqual([413, expect.stringContaining(limit)]);
    }
  });

  it("leaves the earlier file whole when it is too large or breaks off", async () => {
    const { url, at, put, text, drafts, errors } = await conversationWith({ maxUploadBytes: 10 });
    await put("a", "earlier");
    expect(await refusal(put("a", chunked("123456", "789012")))).toEqual([413, "upload-too-large"]);
    const upload = begin(url, at("a"), { "content-length": 10 });
    upload.write("12345");
    await vi.waitFor(() => expect(drafts()).toHaveLength(1));
    upload.destroy();
    await vi.waitFor(() => expect(drafts()).toEqual([]));
    expect([await text("a"), errors]).toEqual(["earlier", []]);
  });

  it("shares the room with those beside it, and takes that of the file it replaces", async () => {
    const { put, paths } = await conversationWith({ maxWorkspaceBytes: 25 });
    await put("first", "0123456789");
    const responses = await Promise.all(["a", "b"].map((path) => put(path, chunked("0123456789"))));
    expect(responses.map(({ status }) => status).sort()).toEqual([201, 413]);
    expect((await put("first", "012345678901234")).status).toBe(201);
    expect(await paths()).toHaveLength(2);
  });

  it("leaves nothing when its conversation is deleted meanwhile", async () => {
    const { url, id, at, send, drafts, workspaces } = await conversationWith();
    const upload = begin(url, at("a"));
    upload.write("12345");
    await vi.waitFor(() => expect(drafts()).toHaveLength(1));
    await send(`/conversations/${id}`, { method: "DELETE" });
    const [response] = await once(upload.end(), "response");
    expect([response.statusCode, readdirSync(workspaces)]).toEqual([404, []]);
  });

  it("cannot go where the model's tools cannot write, nor over a folder", async () => {
    const { put, send, at, base, root, paths } = await conversationWith();
    for (const path of [
      ".env",
      "a/.ENV.local",
      "prod.env",
      ".git/config",
      "skills/a/SKILL.md",
      ".claude/skills/a.skill",
      "skillhost.lock",
    ]) {
      expect(await refusal(put(path, "x")), path).toEqual([403, "file-protected"]);
    }
    for (const path of ["..%2Fout", "%2Ftmp", "a//b", "a%00b", "x".repeat(256), `${"a/".repeat(70)}b`]) {
      expect(await refusal(send(`${base}/${path}`, { method: "PUT", body: "x" })), path).toEqual([
        400,
        "input-invalid",
      ]);
    }
    await put("a/b", "x");
    for (const path of ["a", "a/b/c"]) expect(await refusal(put(path, "x"))).toEqual([409, "path-taken"]);
    expect(await refusal(put(".npmrc", "_authToken=abc"))).toEqual([403, "file-protected"]);
    writeFiles(root, { ".env": "KEY=1", "a/.pypirc": "password = abc" });
    for (const path of [".env", "a/.pypirc"]) expect(await refusal(send(at(path)))).toEqual([403, "file-protected"]);
    expect(await paths()).toEqual(["a/b"]);
  });
});

describe("what a command leaves in a workspace", () => {
  it("leads no route outside, and makes none wait", async () => {
    const { id, root, put, send, at, paths, remove, errors } = await conversationWith({ maxWorkspaceBytes: 500 });
    const outside = folderWith({ "secret.txt": "s".repeat(1000) });
    writeFiles(root, { "locked/inner.txt": "1" });
    symlinkSync(outside, join(root, "out"));
    symlinkSync(join(outside, "secret.txt"), join(root, "link"));
    symlinkSync("loop", join(root, "loop"));
    execFileSync("mkfifo", [join(root, "pipe")]);
    chmodSync(join(root, "locked"), 0);
    if (process.platform === "linux") {
      writeFileSync(Buffer.concat([Buffer.from(`${root}/`), Buffer.of(0xff)]), "");
    }

    expect(await paths()).toEqual(["locked/inner.txt"]);
    for (const path of ["out/secret.txt", "link", "loop", "pipe", "locked"]) {
      expect(await refusal(send(at(path))), path).toEqual([404, "file-not-found"]);
    }
    expect(await refusal(put("out/new.txt", "x"))).toEqual([409, "path-taken"]);
    expect(await refusal(put("out/.env", "x"))).toEqual([403, "file-protected"]);
    expect(await refusal(remove("out/secret.txt"))).toEqual([404, "file-not-found"]);
    for (const path of ["link", "pipe"]) expect((await put(path, "x")).status).toBe(201);
    expect((await send(`/conversations/${id}`, { method: "DELETE" })).status).toBe(204);
    expect([existsSync(root), readdirSync(outside), errors]).toEqual([false, ["secret.txt"], []]);
  });

  it("counts as full if it is too deep to measure, and can be deleted", async () => {
    const { root, put, remove } = await conversationWith();
    mkdirSync(join(root, "d/".repeat(100)), { recursive: true });
    expect(await refusal(put("a", "x"))).toEqual([413, "workspace-full"]);
    expect((await remove("d")).status).toBe(204);
    expect((await put("a", "x")).status).toBe(201);
  });

  it.runIf(process.platform === "linux")("leads nowhere outside while a folder is swapped for a link", async () => {
    const { root, put, text, paths, remove, errors } = await conversationWith();
    const outside = folderWith({ "secret.txt": "classified" });
    writeFiles(root, { "real/own.txt": "" });
    symlinkSync(outside, join(root, "link"));
    const swap = `console.log(); for (;;) for (const name of ["real", "link"]) try {
      fs.renameSync(name, "d"); fs.renameSync("d", name);
    } catch { fs.rmSync("d", { recursive: true, force: true, maxRetries: 9, retryDelay: 1 }); }`;
    const command = spawn(process.execPath, ["-e", swap], { cwd: root });
    const ended = once(command, "exit");
    try {
      await once(command.stdout, "data");
      for (let round = 0; round < 20; round++) {
        expect(await text("d/secret.txt")).not.toContain("classified");
        expect(String(await paths())).not.toContain("secret");
        await remove("d/secret.txt");
        await put("d/new.txt", "x");
      }
    } finally {
      command.kill();
      await ended;
    }
    expect([readdirSync(outside), errors]).toEqual([["secret.txt"], []]);
  });
});

it("a file in which a script left a granted secret is not sent", async () => {
  vi.stubEnv("FETCH_KEY", "hunter2-hunter2");
  onTestFinished(() => void vi.unstubAllEnvs());
  const skills = {
    "fetch/SKILL.md": skillText("fetch"),
    "fetch/go.sh": 'echo "$FETCH_KEY" > log.txt; echo 1 > out.txt',
  };
  const script = [
    { tool: "read_skill", input: { skill_name: "fetch" } },
    { tool: "run_skill_script", input: { skill_name: "fetch", script: "go.sh" } },
    "Done.",
  ];
  const service = await serviceWith(skills, script, { grants: [{ skill: "fetch", secrets: ["FETCH_KEY"] }] });
  const { conversationId } = (await service.post("/chat", { question: "Fetch" })).body;
  const status = async (path) => (await service.send(`/conversations/${conversationId}/files/${path}`)).status;
  expect(await Promise.all(["log.txt", "log.txt?turn=1", "out.txt"].map(status))).toEqual([403, 403, 200]);
});
