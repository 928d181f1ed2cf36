import { readFileSync } from "node:fs";
import { join } from "node:path";
import Database from "libsql";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { createSkillAgent, postgresStore, sqliteStore } from "../../src/agent/index.js";
import { openLibrary } from "../../src/index.js";
import { settingOf } from "../../src/server/service.js";
import { parseKey, takeOnce } from "../../src/server/turns/idempotency.js";
import { measureUsage } from "../../src/server/usage.js";
import { readSizes } from "../../src/store/sizes.js";
import { scriptedModel } from "../../src/testing/index.js";
import { folderWith } from "../support/folders.js";
import { assistant, chatService, user } from "../support/front-ends.js";
import { png } from "../support/pictures.js";
import { needsPostgres, newDatabase, queryAt } from "../support/postgres.js";

const library = await openLibrary({ dirs: ["test/fixtures/formats/0.1.0/skills"] });

function intoSqlite(dump) {
  const path = join(folderWith(), "conversations.db");
  const connection = new Database(path);
  connection.exec(dump);
  connection.close();
  return sqliteStore(path);
}

async function intoPostgres(dump) {
  const url = await newDatabase();
  await queryAt(url, dump);
  return postgresStore(url);
}

describe.each([
  ["SQLite", intoSqlite, "sqlite.sql"],
  ...(needsPostgres() ? [["PostgreSQL", intoPostgres, "postgres.sql"]] : []),
])("a %s store of 0.2.0", (_name, restore, name) => {
  test("keeps a key's result, the sums of usage, the sizes, and a turn whose holder has died", async () => {
    const store = await restore(readFileSync(`test/fixtures/formats/0.2.0/${name}`, "utf8"));
    onTestFinished(() => store.close());
    const [cutOff, answered] = await store.list();
    vi.useFakeTimers({ toFake: ["Date"], now: Date.parse(cutOff.updatedAt) + 60_000 });
    onTestFinished(() => void vi.useRealTimers());
    const setting = settingOf({ model: scriptedModel(["Finished."]), library, store });
    const key = parseKey("sample", { input: "Report on sales." });
    const { replay } = await takeOnce(setting, "ann", key, () => Promise.reject(new Error("It was taken again.")));
    expect(replay.at(-1).part).toMatchObject({ type: "turn", answer: "Written.", conversationId: answered.id });
    expect((await measureUsage(setting, "ann")).skills[0]).toMatchObject({ name: "report", read: 1 });
    expect(await store.sql((tables) => readSizes(tables, "ann", answered.id))).toMatchObject({ fileBytes: 8 });
    const agent = createSkillAgent({ ...setting.options, workspace: folderWith() });
    expect((await agent.run({ resume: true }, { conversationId: cutOff.id, owner: "ann" })).answer).toBe("Finished.");
  });

  test("keeps a chat on /v1, and the link in its answer", async () => {
    const store = await restore(readFileSync(`test/fixtures/formats/0.2.0/chat-${name}`, "utf8"));
    onTestFinished(() => store.close());
    const [{ id }] = await store.list();
    const { say, send } = await chatService({ store, workspaces: folderWith({ [`${id}/a.txt`]: "in a.txt" }) });
    const { key } = await store.sql((tables) => tables.selectFrom("file_links").select("key").executeTakeFirst());
    expect(await (await send(`/links/a.txt?key=${key}`)).text()).toBe("in a.txt");
    const answer = `Done.\n\n- [a.txt](https://skills.example/links/a.txt?key=${key})`;
    expect(await say([user("write a.txt"), assistant(answer)], "more")).toMatchObject({ id, text: "Re: more" });
  });

  test("keeps a conversation's pictures, and which of them have left its window", async () => {
    const store = await restore(readFileSync(`test/fixtures/formats/0.2.0/pictures-${name}`, "utf8"));
    onTestFinished(() => store.close());
    const [{ id: conversationId }] = await store.list();
    const model = scriptedModel(["Still."]);
    await createSkillAgent({ model, library, store, workspace: folderWith() }).run("Again.", { conversationId });
    const sent = JSON.stringify(model.requests[0].prompt);
    expect([4, 5, 6].map((side) => sent.includes(png(side, side).toString("base64").slice(0, 32)))).toEqual([
      false,
      false,
      true,
    ]);
    expect(sent).toContain("a.png is a PNG picture");
  });
});
