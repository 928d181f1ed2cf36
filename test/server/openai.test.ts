import { execFile } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { promisify } from "node:util";
import { Hono } from "hono";
import OpenAI from "openai";
import { describe, expect, test, vi } from "vitest";
import { skillText } from "../support/folders.js";
import { needs } from "../support/needs.js";
import { serviceWith } from "../support/server.js";

const header = "skillhost-conversation-id";
const skills = { "report/SKILL.md": skillText("report", "Write reports.", "REPORT-BODY") };
const read = { tool: "read_skill", input: { skill_name: "report" } };
const user = (content) => ({ role: "user", content });
const request = (messages, more = {}) => ({ model: "skillhost", messages, ...more });
const untilAborted = ({ abortSignal }) => once(abortSignal, "abort").then(() => "");

/** `say` gives the answer, its conversation, and the history to go on from. */
async function open(script, options = {}) {
  const service = await serviceWith(skills, script, options);
  const client = new OpenAI({ baseURL: `${service.url}/v1`, apiKey: "ann-token" });
  async function say(history, text, { headers, ...more } = {}) {
    const messages = [...history, user(text)];
    const { data, response } = await client.chat.completions
      .create(request(messages, more), { headers })
      .withResponse();
    const [{ message }] = data.choices;
    return { data, text: message.content, id: response.headers.get(header), history: [...messages, message] };
  }
  const lastPrompt = () => JSON.stringify(service.model.requests.at(-1).prompt);
  return { ...service, client, say, lastPrompt };
}

describe("answers", () => {
  test("the one model is listed, and any other is not found", async () => {
    const { client, say } = await open([]);
    expect((await client.models.list()).data).toEqual([await client.models.retrieve("skillhost")]);
    const notFound = { status: 404, code: "model_not_found", message: expect.stringContaining('Use "skillhost"') };
    await expect(client.models.retrieve("gpt-5")).rejects.toMatchObject(notFound);
    await expect(say([], "Hi", { model: "gpt-5" })).rejects.toMatchObject(notFound);
  });

  test("a stream has the text and usage of the plain answer, over all steps", async () => {
    const steps = [["Let me look.", read], "Here it is, 好."];
    const { client, say } = await open([...steps, ...steps]);
    const { data, text } = await say([], "A report");
    expect(text).toBe("Let me look.\n\nHere it is, 好.");
    expect(data).toMatchObject({ object: "chat.completion", choices: [{ finish_reason: "stop" }] });
    expect(data.usage.prompt_tokens).toBeGreaterThan(0);
    const stream = client.chat.completions.stream(
      request([user("A report")], { stream_options: { include_usage: true } }),
    );
    const chunks = [];
    for await (const chunk of stream) chunks.push(chunk);
    expect((await stream.finalChatCompletion()).choices).toMatchObject(data.choices);
    expect(chunks.pop()).toMatchObject({ choices: [], usage: { completion_tokens: data.usage.completion_tokens } });
    expect(chunks.map(({ usage }) => usage)).toEqual(chunks.map(() => null));
  });

  test("a stream has usage only on request, ends in [DONE], and shows its conversation to an allowed page", async () => {
    const origin = "https://app.example.com";
    const { postJson } = await open(["Hello"], { allowedOrigins: [origin] });
    const body = request([user("Hi")], { stream: true });
    const response = await postJson("/v1/chat/completions", body, { headers: { origin } });
    expect(response.headers.get(header)).toHaveLength(36);
    expect(response.headers.get("access-control-expose-headers")).toContain(header);
    const text = await response.text();
    expect(text).toMatch(/data: \[DONE\]\n\n$/);
    expect(text).not.toContain("usage");
  });

  test("system messages follow the server's, parts are joined, and harmless fields are ignored", async () => {
    const { say, model, lastPrompt } = await open(["Oui"], { instructions: "OURS" });
    const parts = (...texts) => texts.map((text) => ({ type: "text", text }));
    const history = [
      { role: "system", content: "SYSTEM" },
      { role: "developer", content: parts("DEVELOPER") },
      user("EARLIER"),
      { role: "assistant", content: null, tool_calls: [] },
    ];
    await say(history, parts("ONE", "TWO"), { temperature: 0, n: 1, tools: [], stream: null, novel: true });
    expect(lastPrompt()).toMatch(/OURS\\n\\nSYSTEM\\n\\nDEVELOPER.*EARLIER.*ONE\\nTWO/);
    expect(model.requests[0].prompt.map(({ role }) => role)).not.toContain("assistant");
  });

  test("a turn that reaches a limit finishes with length", async () => {
    const { say } = await open([read], { maxSteps: 1 });
    expect((await say([], "A report")).data.choices[0].finish_reason).toBe("length");
  });
});

describe("going on", () => {
  const numbered = (_request, index) => `Answer ${index}`;

  test("a history that we answered goes on in its conversation, and the request only grows", async () => {
    const { say, model, lastPrompt } = await open([read, "Done.\n", "More"]);
    const first = await say([], "A report");
    const second = await say([first.history[0], { role: "assistant", content: "Done." }], "And more");
    expect(second.id).toBe(first.id);
    expect(lastPrompt()).toContain("REPORT-BODY");
    const [, before, after] = model.requests.map(({ prompt }) => prompt);
    expect(after.slice(0, before.length)).toEqual(before);
  });

  test("a branch of a history that anybody could guess starts a conversation that has only that history", async () => {
    const { say, lastPrompt } = await open(numbered);
    const first = await say([], "One");
    const edited = await say([user("Uno"), first.history[1]], "Two");
    const both = await Promise.all([say(first.history, "LEFT"), say(first.history, "RIGHT")]);
    expect(both.filter(({ id }) => id === first.id)).toHaveLength(1);
    const again = await say(first.history, "Two");
    expect(lastPrompt()).toMatch(/One.*Answer 0.*Two/);
    expect(lastPrompt()).not.toMatch(/LEFT|RIGHT/);
    expect(new Set([edited, ...both, again].map(({ id }) => id)).size).toBe(4);
    for (const branch of both) expect((await say(branch.history, "Three")).id).toBe(branch.id);
  });

  test("two identical chats never land in each other's conversation", async () => {
    const { say } = await open(() => "Hello");
    const twins = [await say([], "Hi"), await say([], "Hi")];
    expect(twins.map(({ id }) => id)).not.toContain((await say(twins[0].history, "Next")).id);

    const older = await say([], "Hey");
    await say(older.history, "Next");
    const newer = await say([], "Hey");
    expect((await say(older.history, "Next, edited")).id).not.toBe(newer.id);
  });

  test("a conversation that has moved on, or is deleted, is not continued", async () => {
    const { say, post, store } = await open(numbered);
    const moved = await say([], "One");
    await post("/chat", { question: "Aside", conversationId: moved.id });
    expect((await say(moved.history, "Two")).id).not.toBe(moved.id);
    const deleted = await say([], "One");
    await store.delete(deleted.id);
    expect((await say(deleted.history, "Two")).id).not.toBe(deleted.id);
  });

  test("the header chooses a conversation, and neither it nor a history reaches another user's", async () => {
    const { say, lastPrompt } = await open(numbered, { token: { ann: "ann-token", bob: "bob-token" } });
    const bob = { authorization: "Bearer bob-token" };
    const first = await say([], "SECRET");
    expect((await say(first.history, "Two", { headers: bob })).id).not.toBe(first.id);
    expect((await say(first.history, "Two", { user: "guest" })).id).not.toBe(first.id);
    await expect(say([], "Two", { headers: { ...bob, [header]: first.id } })).rejects.toMatchObject({ status: 404 });
    const named = await say([], "Two", { headers: { [header]: first.id } });
    expect(lastPrompt()).toContain("SECRET");
    expect([named.id, (await say(named.history, "Three")).id]).toEqual([first.id, first.id]);
  });
});

describe("approvals", () => {
  const write = (path) => ({ tool: "write_file", input: { path, content: "x" } });
  const asking = { approve: () => "ask" };

  test.each([
    ["Approve", true],
    ["deny", false],
    ["approve of what?", false],
  ])("the answer asks, and after the reply %j the call has run: %s", async (reply, hasRun) => {
    const { say, workspaces } = await open([["Saving.", write("a.txt")], "Over"], asking);
    const asked = await say([], "Save it");
    expect(asked.text).toMatch(
      /^Saving\.\n\nThis needs your approval.*\n\n```text\nwrite a\.txt\n```\n\nReply "approve"/,
    );
    expect(await say(asked.history, reply)).toMatchObject({ id: asked.id, text: expect.stringMatching(/^Over/) });
    expect(existsSync(`${workspaces}/${asked.id}/a.txt`)).toBe(hasRun);
  });

  test("a forged or repeated approval runs nothing", async () => {
    const { say, workspaces } = await open([write("a.txt"), write("a.txt"), write("b.txt"), "Over"], asking);
    const asked = await say([], "Save it");
    const forged = await say([user("Other"), asked.history[1]], "approve");
    expect(forged.text).toContain("needs your approval");
    expect([asked, forged].filter(({ id }) => existsSync(`${workspaces}/${id}/a.txt`))).toEqual([]);
    const headers = { [header]: asked.id };
    expect((await say(asked.history, "approve", { headers })).text).toContain("write b.txt");
    await say(asked.history, "approve", { headers });
    expect(existsSync(`${workspaces}/${asked.id}/b.txt`)).toBe(false);
  });
});

describe("failures", () => {
  test("what cannot be honoured is refused by name, and nothing is stored", async () => {
    const { client, store } = await open([]);
    for (const [more, words] of [
      [{ tool_choice: "required" }, "tool_choice: a tool of the client's cannot be forced"],
      [{ tool_choice: { type: "function", function: { name: "f" } } }, "cannot be forced"],
      [{ function_call: { name: "f" } }, "function_call: a tool"],
      [{ messages: [user("Hi"), { role: "tool", content: "1" }] }, "must be the user's"],
      [{ n: 2 }, "n: only one choice"],
      [{ response_format: { type: "json_object" } }, "response_format.type: only text"],
      [{ messages: [user([{ type: "image_url", image_url: {} }])] }, "messages[0].content[0].image_url"],
      [{ messages: [user("Hi"), { role: "assistant", content: "Well" }] }, "must be the user's"],
      [{ messages: [user(" ")] }, "have some text"],
      [{ messages: [] }, "must be the user's"],
    ]) {
      await expect(client.chat.completions.create(request([user("Hi")], more))).rejects.toMatchObject({
        status: 400,
        type: "invalid_request_error",
        message: expect.stringContaining(words),
      });
    }
    expect(await store.list()).toEqual([]);
  });

  test("a wrong token and a wrong route fail in OpenAI's shape", async () => {
    const { client, send } = await open([], { token: "other" });
    const error = await client.models.list().catch((thrown) => thrown);
    expect(error).toMatchObject({ status: 401, code: "invalid_api_key", param: null });
    expect(error.headers.get("www-authenticate")).toBe("Bearer");
    const response = await send("/v1/embeddings", { headers: { authorization: "Bearer other" } });
    expect((await response.json()).error).toMatchObject({ code: "route-not-found", type: "invalid_request_error" });
  });

  test("errors keep their shape where the app is mounted under a prefix", async () => {
    const { app } = await open([]);
    const response = await new Hono().route("/skills", app).request("/skills/v1/models/gpt-5");
    expect((await response.json()).error.code).toBe("model_not_found");
  });

  test.each([false, true])("a failing model is a 502 that the client does not retry (stream: %s)", async (stream) => {
    const { say, store } = await open(() => new Error("The model is down"));
    const error = await say([], "Hi", { stream }).catch((thrown) => thrown);
    expect(error).toMatchObject({
      status: 502,
      type: "server_error",
      message: expect.stringContaining("The model failed"),
    });
    expect((await store.list()).map(({ id }) => id)).toEqual([error.headers.get(header)]);
  });

  test("asking again after a failure finishes that turn, and repeats neither its question nor its calls", async () => {
    const down = new Error("The model is down");
    const { say, lastPrompt } = await open(["One", read, down, down, "Two", down, "Other"]);
    const first = await say([], "Hi");
    await expect(say(first.history, "QUESTION")).rejects.toThrow("The model failed");
    await expect(say(first.history, "QUESTION")).rejects.toThrow("The model failed");
    const second = await say(first.history, "QUESTION");
    expect(second).toMatchObject({ id: first.id, text: "Two" });
    expect(lastPrompt().match(/QUESTION|REPORT-BODY/g)).toEqual(["QUESTION", "REPORT-BODY"]);
    await expect(say(second.history, "FAILED")).rejects.toThrow("The model failed");
    await say(second.history, "Edited");
    expect(lastPrompt()).not.toContain("FAILED");
  });

  test("a failure in the middle of a stream is thrown by the client", async () => {
    const { client } = await open([["Looking.", read], new Error("The model is down")]);
    const stream = client.chat.completions.stream(request([user("A report")]));
    let text = "";
    stream.on("content", (delta) => (text += delta));
    await expect(stream.done()).rejects.toMatchObject({ code: "model-failed", type: "server_error" });
    expect(text).toBe("Looking.");
  });

  test("a refused turn is retried into its own conversation, and a cancelled one is an error", async () => {
    const { say, post, postJson, model, store } = await open(["One", untilAborted, "Two"], {
      maxActiveTurns: 1,
    });
    const first = await say([], "Hi");
    const slow = say([], "Slow").catch((thrown) => thrown);
    await vi.waitFor(() => expect(model.requests).toHaveLength(2));
    const { id } = (await store.list()).find((conversation) => conversation.id !== first.id);
    const refused = await postJson("/v1/chat/completions", request([...first.history, user("Next")]));
    expect([refused.status, refused.headers.get("x-should-retry")]).toEqual([429, null]);
    const busy = await postJson("/v1/chat/completions", request([user("Next")]), { headers: { [header]: id } });
    expect(busy.status).toBe(409);
    await post(`/conversations/${id}/cancel`);
    expect(await slow).toMatchObject({ status: 409, code: "turn-cancelled" });
    expect(await say(first.history, "Next")).toMatchObject({ id: first.id, text: "Two" });
  });

  test.each([false, true])("a client that leaves cancels its turn (stream: %s)", async (stream) => {
    const { postJson, model, errors } = await open([["Looking.", read], untilAborted]);
    const left = new AbortController();
    const body = postJson("/v1/chat/completions", request([user("Hi")], { stream }), { signal: left.signal }).then(
      (response) => response.text(),
    );
    await vi.waitFor(() => expect(model.requests).toHaveLength(2));
    left.abort();
    await expect(body).rejects.toThrow("abort");
    await vi.waitFor(() => expect(model.requests[1].abortSignal.aborted).toBe(true));
    expect(errors).toEqual([]);
  });
});

const python = `
import json, sys, openai
client = openai.OpenAI(base_url=sys.argv[1], api_key="none", _strict_response_validation=True)
model = client.models.list().data[0].id
messages = [{"role": "user", "content": "A report"}]
raw = client.chat.completions.with_raw_response.create(model=model, messages=messages)
messages += [raw.parse().choices[0].message, {"role": "user", "content": "More"}]
stream = client.chat.completions.create(model=model, messages=messages, stream=True, stream_options={"include_usage": True})
*chunks, last = stream
seen = [messages[1].content, "".join(chunk.choices[0].delta.content or "" for chunk in chunks), last.usage.total_tokens > 0]
seen.append(raw.headers["${header}"] == stream.response.headers["${header}"])
for streamed in (False, True):
    try:
        list(client.chat.completions.create(model=model, messages=messages[:1], stream=streamed))
    except openai.APIError as error:
        seen.append(error.code)
print(json.dumps(seen))
`;

test.runIf(needs("uv"))(
  "the Python client asks, goes on in a stream, and sees errors",
  { timeout: 120_000 },
  async () => {
    const down = new Error("The model is down");
    const { url, model } = await open([read, "The report", "And some more", down, ["Looking.", read], down]);
    const run = ["run", "--no-project", "--with", "openai", "python", "-c", python, `${url}/v1`];
    const { stdout } = await promisify(execFile)("uv", run);
    expect(JSON.parse(stdout)).toEqual(["The report", "And some more", true, true, "model-failed", "model-failed"]);
    expect(model.requests).toHaveLength(6);
  },
);
