import { execFile } from "node:child_process";
import { readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import Database from "libsql";
import { expect, test } from "vitest";
import { sqliteStore } from "../../src/agent/index.js";
import { folderWith } from "../support/folders.js";

const state = { version: 1, id: "a", notes: [] };

test.skipIf(process.platform === "win32")("its files are made on first use, for their user alone", async () => {
  const folder = folderWith();
  const store = sqliteStore(join(folder, "s.db"));
  expect(readdirSync(folder)).toEqual([]);
  await store.write("a", { revision: 0, state });
  expect(readdirSync(folder).map((name) => statSync(join(folder, name)).mode & 0o777)).toEqual([0o600, 0o600, 0o600]);
  await store.close();
  expect((await store.read("a")).revision).toBe(1);
});

test("processes that start together migrate once, lose no write, and end without closing", async () => {
  const path = join(folderWith(), "s.db");
  const program = `
    import { sqliteStore } from ${JSON.stringify(new URL("../../dist/store/sqlite.js", import.meta.url))};
    const store = sqliteStore(process.argv[1]);
    for (let written = 0; written < 25; ) {
      const revision = (await store.read("a"))?.revision ?? 0;
      await store.write("a", { revision, state: {}, messages: [{ role: "user", content: "x" }] }).then(
        () => written++,
        (error) => { if (error.code !== "conversation-conflict") throw error; },
      );
    }`;
  const start = () => promisify(execFile)(process.execPath, ["--input-type=module", "-e", program, path]);
  await Promise.all([start(), start(), start(), start()]);
  expect((await sqliteStore(path).read("a")).messages).toHaveLength(100);
});

test.each([":memory:", "postgres://ann:hunter2@127.0.0.1/chat"])("%s does not become a file's name", (path) => {
  expect(() => sqliteStore(path)).toThrow(/^sqliteStore takes the path of a file(?!.*hunter2)/);
});

test("a file from a newer version is refused", async () => {
  const path = join(folderWith(), "s.db");
  const store = sqliteStore(path);
  await store.list();
  await store.close();
  new Database(path).exec("insert into skillhost_migrations values ('9999-later', '2999-01-01T00:00:00.000Z')");
  await expect(store.list()).rejects.toMatchObject({ code: "store-too-new" });
});

test("a damaged file is named, and left as it is", async () => {
  const text = "not a database\n".repeat(100);
  const path = join(folderWith({ "s.db": text }), "s.db");
  const failure = { code: "store-damaged", message: expect.stringContaining(path) };
  await expect(sqliteStore(path).write("a", { revision: 0, state })).rejects.toMatchObject(failure);
  expect(readFileSync(path, "utf8")).toBe(text);
});
