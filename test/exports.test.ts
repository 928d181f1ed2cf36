import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { expect, test } from "vitest";

// Users' programs are written against these names. One may be added; none may be removed.
const pinned = {
  ".": ["SkillhostError", "openConversation", "openLibrary"],
  "./agent": ["chooseWith", "createMeasures", "createSkillAgent", "memoryStore", "postgresStore", "sqliteStore"],
  "./ai-sdk": ["withSkills"],
  "./openai": ["withSkills"],
  "./langchain": ["skillNodes", "skillsMiddleware"],
  "./mcp": ["createSkillServer", "mcpSource", "mcpTools"],
  "./server": ["createApp"],
  "./local": ["localEmbeddings", "localModel"],
  "./testing": ["cacheMeter", "scriptedModel"],
};

const node = (code) => execFileSync(process.execPath, ["--input-type=module", "-e", code], { encoding: "utf8" });

test("every entry point is pinned", () => {
  const { exports } = JSON.parse(readFileSync("package.json", "utf8"));
  expect(Object.keys(exports).sort()).toEqual([...Object.keys(pinned), "./package.json"].sort());
});

test.each(Object.entries(pinned))("%s exports exactly its public names", (path, names) => {
  const code = `console.log(JSON.stringify(Object.keys(await import("skillhost${path.slice(1)}"))))`;
  expect(JSON.parse(node(code))).toEqual(names);
});

test("importing the core loads no agent framework, server, database or parser", () => {
  const hook = `export function resolve(name, context, next) {
    if (/^(ai|@ai-sdk|langchain|@langchain|hono|@hono|kysely|libsql|pg|@modelcontextprotocol|@exodus)(\\/|$)/.test(name)) throw new Error("loaded " + name);
    return next(name, context);
  }`;
  const load = (entry) =>
    node(`(await import("node:module")).register(${JSON.stringify(`data:text/javascript,${encodeURIComponent(hook)}`)});
      console.log(await import("${entry}").then(() => "clean", (error) => error.message));`).trim();
  expect(load("skillhost")).toBe("clean");
  expect(load("skillhost/agent")).toMatch(/^loaded /);
});
