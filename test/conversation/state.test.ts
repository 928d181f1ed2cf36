import { readdirSync } from "node:fs";
import { expect, test } from "vitest";
import { openConversation, openLibrary } from "../../src/index.js";
import { occurrences } from "../support/agents.js";
import { folderWith, skillText } from "../support/folders.js";

async function setUp() {
  const folder = folderWith({
    "alpha/SKILL.md": skillText("alpha", "A.", "ALPHA BODY"),
    "alpha/run.sh": "echo ran",
    "beta/SKILL.md": skillText("beta", "B.", "BETA BODY"),
  });
  return { library: await openLibrary({ dirs: [folder] }), workspace: folderWith() };
}

const user = (content) => ({ role: "user", content });
const assistant = (content) => ({ role: "assistant", content });

async function exchange(conversation, id, toolName, input) {
  const { text } = await conversation.tools[toolName].execute(input, { callId: id });
  return [
    assistant([{ type: "tool-call", toolCallId: id, toolName, input }]),
    {
      role: "tool",
      content: [{ type: "tool-result", toolCallId: id, toolName, output: { type: "text", value: text } }],
    },
  ];
}

async function usedConversation() {
  const options = await setUp();
  const conversation = openConversation(options);
  const messages = [user("/beta go")];
  await conversation.prepare(messages);
  messages.push(...(await exchange(conversation, "1", "read_skill", { skill_name: "alpha" })));
  return { options, conversation, messages, request: await conversation.prepare(messages) };
}

test("with its messages and its record, a conversation resumes byte for byte", async () => {
  const { options, conversation, messages, request } = await usedConversation();
  const resumed = openConversation({ ...options, state: JSON.parse(JSON.stringify(conversation.state)) });
  expect(JSON.stringify(await resumed.prepare(messages))).toBe(JSON.stringify(request));
  expect(resumed.id).toBe(conversation.id);
});

test("with its messages alone, it still knows its loaded skills", async () => {
  const { options, messages } = await usedConversation();
  const resumed = openConversation(options);
  const request = await resumed.prepare([...messages, assistant("done"), user("more")]);
  expect(resumed.active).toEqual(["beta", "alpha"]);
  expect(occurrences(JSON.stringify(request.messages), " BODY")).toBe(2);
});

test("an edited history loses the notes that no longer belong to it", async () => {
  const { conversation } = await usedConversation();
  const events = [];
  conversation.on("context.changed", (event) => events.push(event.reason));
  expect((await conversation.prepare([user("something else")])).messages).toEqual([user("something else")]);
  expect(conversation.active).toEqual([]);
  expect(events).toEqual(["history-edited"]);
});

test("an app can load and release on a conversation that it has only just resumed", async () => {
  const { options, conversation, messages } = await usedConversation();
  const resumed = openConversation({ ...options, state: conversation.state });
  await resumed.load("alpha");
  resumed.release("beta");
  const request = await resumed.prepare([...messages, assistant("done"), user("more")]);
  expect(occurrences(JSON.stringify(request.messages), "ALPHA BODY")).toBe(1);
  expect(resumed.active).toEqual(["alpha"]);
});

test("a released skill's scripts are refused until it is read again, which costs one line", async () => {
  const { conversation } = await usedConversation();
  conversation.release("alpha");
  const run = await conversation.tools.run_skill_script.execute({ skill_name: "alpha", script: "run.sh" });
  expect(run).toMatchObject({ isError: true, text: expect.stringContaining("was released") });
  expect((await conversation.tools.read_skill.execute({ skill_name: "alpha" })).text).not.toContain("\n");
  expect(conversation.active).toContain("alpha");
});

test("two conversations on one library do not see each other's skills", async () => {
  const { options } = await usedConversation();
  const other = openConversation(options);
  await other.prepare([user("hi")]);
  expect(other.active).toEqual([]);
});

test("two conversations opened from one record change neither it nor each other", async () => {
  const { options, conversation, messages, request } = await usedConversation();
  const { state } = conversation;
  const before = JSON.stringify(state);
  const [one, other] = [openConversation({ ...options, state }), openConversation({ ...options, state })];
  one.release("alpha");
  await one.prepare(messages);
  expect(JSON.stringify(state)).toBe(before);
  expect((await other.prepare(messages)).messages).toEqual(request.messages);
});

test("an approval from one conversation does not run the same call in another", async () => {
  const options = { ...(await setUp()), approve: () => "ask" };
  const [one, other] = [openConversation(options), openConversation(options)];
  const call = { id: "1", name: "write_file", input: { path: "made.txt", content: "x" } };
  const answer = { approval: (await one.call(call)).approval, approved: true };
  expect(await other.call(call, { answer })).toHaveProperty("approval");
  expect(readdirSync(options.workspace)).toEqual([]);
  await one.call(call, { answer });
  expect(readdirSync(options.workspace)).toEqual(["made.txt"]);
});

test.each(["shell", "python", "read_file", "an_app_tool"])(
  "a result of %s that repeats a skill's instructions puts no skill in force",
  async (toolName) => {
    const { options, messages } = await usedConversation();
    const [call, result] = messages.slice(1);
    const renamed = { ...call, content: [{ ...call.content[0], toolName, input: { path: "copy.txt" } }] };
    const activeAfter = async (made) => {
      const conversation = openConversation(options);
      await conversation.prepare([user("go"), made, result]);
      return conversation.active;
    };
    expect([await activeAfter(call), await activeAfter(renamed)]).toEqual([["alpha"], []]);
  },
);

test("a record from a newer release, or a damaged one, is refused with its cause", async () => {
  const options = await setUp();
  expect(() => openConversation({ ...options, state: { version: 2 } })).toThrow(/version 2.*Upgrade/);
  expect(() => openConversation({ ...options, state: { version: 1 } })).toThrow(/damaged/);
});

test("loading a skill that does not exist throws", async () => {
  await expect(openConversation(await setUp()).load("nope")).rejects.toMatchObject({ code: "skill-not-found" });
});

test("a relative workspace starts from the current folder, which is the default", async () => {
  const { library } = await setUp();
  expect(openConversation({ library }).workspace.root).toBe(process.cwd());
  expect(openConversation({ library, workspace: "./work" }).workspace.root).toBe(`${process.cwd()}/work`);
});
