import { readdirSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { skillText } from "../support/folders.js";
import { needs } from "../support/needs.js";
import { serviceWith } from "../support/server.js";
import { fileIn, justBash, putFile, rootedSession } from "../support/sessions.js";

const hasBubblewrap = process.platform === "linux" && needs("bwrap");
const skills = { "demo/SKILL.md": skillText("demo") };

/** `say` has the model run a command. `replica` is another service on the same store, with an empty disk. */
async function start(open, options = {}) {
  const sessions = new Map();
  const sandbox = async ({ conversationId }) => {
    if (!sessions.has(conversationId)) sessions.set(conversationId, await open());
    return sessions.get(conversationId);
  };
  const waiting = [];
  const reply = () => waiting.shift() ?? "Done.";
  const service = await serviceWith(skills, reply, { sandbox, ...options });
  const { id } = (await service.post("/conversations")).body;
  const at = (client) => ({
    file: (path, init?) => client.send(`/conversations/${id}/files/${path}`, init),
    list: async () => (await client.get(`/conversations/${id}/files`)).body.files.map(({ path }) => path),
    undo: () => client.post(`/conversations/${id}/undo`),
    async say(command) {
      waiting.push({ tool: "shell", input: { command } });
      return (await client.post("/chat", { question: "Go.", conversationId: id })).body;
    },
  });
  const replica = async () =>
    at(await serviceWith(skills, reply, { sandbox: (given) => sandbox(given), store: service.store }));
  return { ...service, ...at(service), id, sessions, replica, waiting, session: () => sandbox({ conversationId: id }) };
}

const put = (body) => ({ method: "PUT", body });

describe.each([
  { name: "just-bash", open: justBash, canRun: true },
  { name: "a session under another root", open: rootedSession, canRun: hasBubblewrap },
])("the service on $name", ({ open, canRun }) => {
  const check = test.runIf(canRun);

  check("uploads, lists, downloads and deletes the sandbox's files, and keeps none on its disk", async () => {
    const { file, list, session, workspaces } = await start(open);
    const bytes = Uint8Array.from({ length: 300_000 }, (_, index) => index * 7);
    expect((await file("数据/a b.bin", put(bytes))).status).toBe(201);
    await putFile(await session(), "other.txt", "by other means");
    expect(await list()).toEqual(["other.txt", "数据/a b.bin"]);
    expect(Buffer.from(await (await file("数据/a b.bin")).arrayBuffer()).equals(bytes)).toBe(true);
    expect((await file("other.txt")).headers.get("content-disposition")).toContain("attachment");
    expect((await file("other.txt/x", put("x"))).status).toBe(409);
    expect((await file("数据", { method: "DELETE" })).status).toBe(204);
    expect((await file("数据", { method: "DELETE" })).status).toBe(404);
    expect(await list()).toEqual(["other.txt"]);
    expect(readdirSync(workspaces, { recursive: true, withFileTypes: true }).filter((one) => one.isFile())).toEqual([]);
  });

  check("a replica with an empty disk gives each turn's copy of a file, and undoes a turn", async () => {
    const { file, say, replica } = await start(open);
    await file("in.txt", put("one\n"));
    expect((await say("cp in.txt out.txt")).files).toEqual([{ path: "out.txt", change: "added" }]);
    const other = await replica();
    expect((await other.say("echo two > out.txt")).files).toEqual([{ path: "out.txt", change: "modified" }]);
    expect(await (await other.file("out.txt?turn=1")).text()).toBe("one\n");
    expect(await (await file("out.txt?turn=2")).text()).toBe("two\n");
    expect((await other.undo()).body.files).toEqual([{ path: "out.txt", change: "modified" }]);
    expect(await (await file("out.txt")).text()).toBe("one\n");
    await file("out.txt", { method: "DELETE" });
    expect((await other.file("out.txt?turn=1")).status).toBe(404);
  });

  check("neither a secret file nor what a link leads to is given or replaced", async () => {
    const { file, list, say, session } = await start(open);
    const key = "-----BEGIN PRIVATE KEY-----";
    await say(
      `echo A=b > .env; echo '${key}' > site.pem; mkdir /tmp/far; echo far > /tmp/far/a; ln -s /tmp/far out; ln -s .env alias`,
    );
    expect(await list()).toEqual([]);
    const statuses = (paths, init?) => Promise.all(paths.map(async (path) => (await file(path, init)).status));
    expect(await statuses([".env", "site.pem", "site.pem?turn=1", "alias", "out/a"])).toEqual([
      403, 403, 403, 404, 404,
    ]);
    expect(await statuses([".env", "site.pem", "out/a", ".git/config"], put("x"))).toEqual([403, 403, 409, 403]);
    expect(await statuses(["out/a"], { method: "DELETE" })).toEqual([404]);
    expect(await statuses(["out"], { method: "DELETE" })).toEqual([204]);
    expect(await fileIn(await session(), "/tmp/far/a")).toBe("far\n");
  });

  check("the sandbox's files count against the conversation's limit", async () => {
    const { file, say } = await start(open, { maxWorkspaceBytes: 100_000 });
    await say("seq 1 30000 > big.txt");
    expect((await file("a.txt", put("a"))).status).toBe(413);
    expect((await say("true")).error.code).toBe("workspace-full");
    await file("big.txt", { method: "DELETE" });
    expect((await file("a.txt", put("a"))).status).toBe(201);
  });

  check("deleting a conversation deletes its files, and their copies", async () => {
    const { say, send, id, session } = await start(open);
    await say("mkdir .hidden; echo PRIVATE > .hidden/a; echo PRIVATE > b");
    const search = async () =>
      (await (await session()).run({ command: "find . /tmp /home -type f -exec grep -l PRIVATE {} +" })).stdout;
    expect(await search()).toContain("copies");
    expect((await send(`/conversations/${id}`, { method: "DELETE" })).status).toBe(204);
    expect(await search()).toBe("");
  });

  check("an answer on /v1 links to the file that it made from an attachment", async () => {
    const { post, waiting, get } = await start(open);
    waiting.push({ tool: "shell", input: { command: "cp in.txt out.txt" } });
    const file = { filename: "in.txt", file_data: `data:text/plain;base64,${btoa("attached")}` };
    const messages = [
      {
        role: "user",
        content: [
          { type: "text", text: "Copy it." },
          { type: "file", file },
        ],
      },
    ];
    const { body } = await post("/v1/chat/completions", { model: (await get("/v1/models")).body.data[0].id, messages });
    const [url] = /http[^)\s]+/.exec(body.choices[0].message.content);
    expect(await (await fetch(url)).text()).toBe("attached");
  });
});

test.runIf(hasBubblewrap).each([
  ["the local sandbox", { sandbox: "bubblewrap" }],
  ["a remote one", {}],
])("in %s, what is uploaded while a command runs is not the turn's, and outlasts its undo", async (_, options) => {
  const { file, list, say, undo } = await start(rootedSession, options);
  await file("old.txt", put("first"));
  const turn = say("echo x > begun; until [ -e go ]; do sleep 0.02; done");
  await expect.poll(list, { timeout: 20_000 }).toContain("begun");
  for (const path of ["old.txt", "in/new.txt"]) await file(path, put("mine"));
  await file("go", put(""));
  expect((await turn).files.map(({ path }) => path).filter((path) => path !== "go")).toEqual(["begun"]);
  await undo();
  expect(await list()).toEqual(["go", "in/new.txt", "old.txt"]);
  expect(await (await file("old.txt")).text()).toBe("mine");
});

test("a conversation that needs no sandbox starts none, also when it is deleted", async () => {
  const { post, send, get, id, sessions } = await start(justBash);
  await post("/chat", { question: "/demo", conversationId: id });
  expect((await get("/info")).body.sandbox).toEqual({ name: "remote", isolates: true });
  expect((await send(`/conversations/${id}`, { method: "DELETE" })).status).toBe(204);
  expect(sessions.size).toBe(0);
});

test("a provider's own words go to the operator, and to neither the client nor the model", async () => {
  const { get, say, id, errors, model } = await start(() =>
    Promise.reject(new Error("team acme-42 is over its quota")),
  );
  const listed = await get(`/conversations/${id}/files`);
  expect(listed).toMatchObject({ status: 502, body: { error: { code: "sandbox-unavailable" } } });
  const turn = await say("true");
  expect(JSON.stringify(turn)).toContain("could not be opened");
  expect(JSON.stringify([listed, turn, model.requests])).not.toContain("acme-42");
  expect(errors.join()).toContain("acme-42");
});
