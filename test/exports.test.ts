import { execFileSync, spawnSync } from "node:child_process";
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
  "./server": ["createApp", "createChatHandler"],
  "./local": ["localEmbeddings", "localModel"],
  "./testing": ["cacheMeter", "scriptedModel"],
};

const pinnedTypes = {
  ".": `Action Approval ApprovalRequest Approve CallOptions CallOutcome Chooser Command Concern Conversation
    ConversationEvent ConversationOptions ConversationState ConversationTool Decision Diagnostic Evictable
    EvictionPolicy EvictionSituation Grant Grants IndexProgress Launch Library LibraryChange LibraryOptions
    MessageFormat MessagePart Policy PrepareOptions PreparedRequest Remember RemoteSandbox ResultPart Sandbox SandboxName Scope
    SearchResult Skill SkillDefinition SkillFiles SkillOptions SkillPackage SkillSource SkillSummary SourceEntry
    Summarizer ToolCall ToolResult Usage`,
  "./agent": `AgentEvent AgentOptions ApprovalAnswer ConversationSummary ConversationUpdate EventQuery EventRecord FileChange
    LangChainModel ListQuery Measures MeasuresReport ModelSettings RunOptions SkillAgent SkillMeasures Store StoredConversation
    StoredEvent StreamPart Turn TurnInput TurnMeasures TurnStatus TurnStore TurnStream UndoResult`,
  "./ai-sdk": `AiSdkSkillOptions AiSdkSkills Approvals`,
  "./openai": `OpenAISkillOptions OpenAISkills PlainTool ToolMessage`,
  "./langchain": `ApprovalAnswer ApprovalInterrupt Approvals LangChainSkillOptions PlainTool SkillNodes
    SkillNodesOptions`,
  "./mcp": `McpSourceOptions McpTool McpToolsOptions SkillServer SkillServerOptions`,
  "./server": `ChatHandler ChatHandlerOptions ServerOptions SkillApp SkillUIMessage`,
  "./local": `LocalEmbeddingsOptions LocalModel LocalModelOptions LocalProgress`,
  "./testing": `CacheMeter CacheReading MeteredRequest PriceList PriceListName Responder ScriptedCall ScriptedModel
    ScriptedReply`,
};

const { exports } = JSON.parse(readFileSync("package.json", "utf8"));
const node = (code) => execFileSync(process.execPath, ["--input-type=module", "-e", code], { encoding: "utf8" });

test("every entry point is pinned", () => {
  expect(Object.keys(exports).sort()).toEqual([...Object.keys(pinned), "./package.json"].sort());
});

test.each(Object.entries(pinned))("%s exports exactly its public names", (path, names) => {
  const code = `console.log(JSON.stringify(Object.keys(await import("skillhost${path.slice(1)}"))))`;
  expect(JSON.parse(node(code))).toEqual(names);
});

test.each(Object.entries(pinned))("%s declares exactly those names and its public types", (path, names) => {
  const declarations = readFileSync(exports[path].replace(/\.js$/, ".d.ts"), "utf8");
  const declared = [...declarations.matchAll(/^export (?:(?:type )?\{([^}]*)\}|(?:declare )?\w+ (\w+))/gm)].flatMap(
    ([, list, name]) => name ?? list.match(/\w+(?=\s*(?:,|$))/g) ?? [],
  );
  expect(declared.sort()).toEqual([...names, ...pinnedTypes[path].split(/\s+/)].sort());
});

// With no skipLibCheck, so that a declaration that refers to something internal is an error.
test("a user's strict program compiles against the declarations, and sees nothing internal", () => {
  const flags = "--ignoreConfig --noEmit --strict --module nodenext --target es2023 --types node".split(" ");
  const { stdout, status } = spawnSync("node_modules/.bin/tsc", [...flags, "test/fixtures/user-program.ts"], {
    encoding: "utf8",
  });
  expect({ stdout, status }).toEqual({ stdout: "", status: 0 });
});

test("importing the core loads no agent framework, server or database", () => {
  const hook = `export function resolve(name, context, next) {
    if (/^(ai|@ai-sdk|langchain|@langchain|hono|@hono|kysely|libsql|pg|@modelcontextprotocol)(\\/|$)/.test(name)) throw new Error("loaded " + name);
    return next(name, context);
  }`;
  const load = (entry) =>
    node(`(await import("node:module")).register(${JSON.stringify(`data:text/javascript,${encodeURIComponent(hook)}`)});
      console.log(await import("${entry}").then(() => "clean", (error) => error.message));`).trim();
  expect(load("skillhost")).toBe("clean");
  expect(load("skillhost/agent")).toMatch(/^loaded /);
});
