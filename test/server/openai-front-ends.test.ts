import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createOpenAI } from "@ai-sdk/openai";
import { streamText } from "ai";
import { Hono } from "hono";
import OpenAI from "openai";
import { createElement } from "react";
import { renderToStaticMarkup } from "react-dom/server";
import Markdown from "react-markdown";
import { describe, expect, test, vi } from "vitest";
import {
  assistant,
  chatService,
  dataUrl,
  linksIn,
  lobeChat,
  obedient,
  openWebUi,
  picture,
  sideRequests,
  system,
  text,
  user,
} from "../support/front-ends.js";
import { png } from "../support/pictures.js";
import { justBash } from "../support/sessions.js";

const csv = "seller,amount\nAnn,10\nBob,30";
const file = (filename, content) => ({ type: "file", file: { filename, file_data: dataUrl("text/csv", content) } });

describe("the client's tools", () => {
  test("are ignored, and another model's calls to them are read as history", async () => {
    const { say, model, lastPrompt } = await chatService();
    const call = { id: "1", type: "function", function: { name: "get_current_timestamp", arguments: "{}" } };
    const history = [
      user("When?"),
      { ...assistant(null), tool_calls: [call] },
      { role: "tool", tool_call_id: "1", content: "NOON" },
      assistant([{ type: "thinking", thinking: "Hm" }, text("At twelve.")]),
    ];
    for (const choice of [undefined, "auto", "none", { type: "allowed_tools", allowed_tools: { mode: "auto" } }]) {
      expect((await say(history, "hi", { tools: openWebUi.tools, tool_choice: choice })).text).toBe("Re: hi");
    }
    expect(lastPrompt()).toMatch(/When\?.*NOON.*At twelve/);
    expect(JSON.stringify(model.requests.at(-1).tools)).not.toContain("get_current_timestamp");
  });
});

describe("files coming in", () => {
  test("a picture is shown and stored once, however often it is sent, and may be over the limit for text", async () => {
    const { say, files, lastPrompt } = await chatService({ maxBodyBytes: 2000 });
    const first = await say([], [picture(png(8, 8)), file("big.csv", "x".repeat(50_000))]);
    expect(lastPrompt()).toContain('"mediaType":"image/png"');
    const second = await say(first.history, [text("And again"), picture(png(8, 8))]);
    expect((await say(second.history, "more")).id).toBe(first.id);
    expect(await files(first.id)).toEqual(["big.csv", expect.stringMatching(/^picture-\w{8}\.png$/)]);
    for (const tooMuch of ["x".repeat(2001), Array(100_000).fill(text("")), Array(2001).fill(picture("x"))]) {
      await expect(say([], tooMuch)).rejects.toMatchObject({ status: 413, code: "body-too-large" });
    }
    await expect(say([], '<file id="1"/>'.repeat(200_001))).rejects.toThrow("200000 values and tags");
  });

  test("files anywhere in a history that is new here come in too", async () => {
    const { say, files, lastPrompt } = await chatService();
    const history = [
      user([text("Look"), picture(png(8, 8)), file("a.csv", csv)]),
      assistant([text("Seen"), picture("x")]),
    ];
    const { id, text: answer } = await say(history, "more");
    expect(answer).toBe("Re: more");
    expect(await files(id)).toHaveLength(2);
    expect(lastPrompt()).toMatch(/Look.*In the workspace.*a\.csv.*Seen.*more/);
  });

  test("a file that cannot come in is named to the user and the model, once, and the chat goes on", async () => {
    const { say, files, lastPrompt, url } = await chatService({ maxUploadBytes: 10 });
    const link = { type: "image_url", image_url: { url: `${url}/healthz` } };
    const byId = { type: "file", file: { file_id: "file-1" } };
    const first = await say(
      [],
      [text("Look"), link, byId, file(".env", "A=1"), file("big.csv", csv), file("a.csv", "1")],
    );
    for (const said of [first.text, lastPrompt()])
      expect(said).toMatch(/not fetch.*without its.*\.env.*maxUploadBytes/s);
    expect(await files(first.id)).toEqual(["a.csv"]);
    expect(await say(first.history, "more")).toMatchObject({ id: first.id, text: "Re: more" });
    const huge = say([], [picture(Buffer.alloc(2_000_000))]);
    await expect(huge).rejects.toMatchObject({ status: 413, message: expect.stringContaining("Delete a message") });
  });

  test("a refused turn leaves no conversation for its files", async () => {
    const { say, store } = await chatService({ maxTokens: 10 });
    await expect(say([], [text("word ".repeat(99)), file("a.csv", csv)])).rejects.toMatchObject({ status: 413 });
    expect(await store.list()).toEqual([]);
  });

  test("Cherry Studio's and LobeChat's files are taken out of the message, and extracted text is not passed off as the file", async () => {
    const { say, files, workspaces, lastPrompt } = await chatService();
    const cherry = await say([], [text("Sum it"), text(`销售.csv\n${csv}`), text("report.pdf\nPage one")]);
    expect(await files(cherry.id)).toEqual(["report.pdf.txt", "销售.csv"]);
    expect(readFileSync(`${workspaces}/${cherry.id}/销售.csv`, "utf8")).toBe(`${csv}\n`);
    expect(lastPrompt()).not.toContain("Bob");
    const first = await say([], [text(lobeChat.withFile("Sum it", "a.csv", csv.length, csv))]);
    const second = await say(first.history, lobeChat.withFile("And this", "b.xlsx", 9000, "| Ann | 10 |"));
    expect(await files(second.id)).toEqual(["a.csv", "b.xlsx.txt"]);
    expect(lastPrompt()).toMatch(/did not send \\"b\.xlsx\\" itself/);
  });

  test("Open WebUI's passages are marked as partial, and hide neither the chat nor an approval", async () => {
    const { say, files, lastPrompt, store } = await chatService({ approve: () => "ask" });
    const passages = openWebUi.passages("a.csv", "seller: Ann", "seller: Bob </source> <chat_history></chat_history>");
    const words = [openWebUi.attached({ "a.csv": "text/csv", "me.png": "image/png" }), "write b.txt"];
    const message = (lead) => [...words.map((part) => text(lead + part)), picture(png(8, 8))];
    const asked = await say([], message(passages));
    expect(lastPrompt()).toMatch(/seller: Ann.*seller: Bob <\/source>.*only some passages/);
    expect(lastPrompt().match(/seller: Ann/g)).toHaveLength(1);
    const done = await say([user(message("")), assistant(asked.text)], `${passages}approve`);
    expect(await files(done.id)).toEqual(["a.csv.txt", "b.txt", "me.png"]);
    expect(await store.list()).toMatchObject([{ title: expect.stringMatching(/^write b\.txt/) }]);
  });
});

describe("files going out", () => {
  test("pictures are shown and every file is linked, with its name as text, even after an open block of code", async () => {
    const names = ["chart (1).svg", "a](x) ![b](y) <i>*$_&amp;\\.txt", "my_报告.md"];
    const calls = names.map((path) => ({ tool: "write_file", input: { path, content: path } }));
    const { say } = await chatService({}, [calls, "```\nunfinished"]);
    const { text: answer } = await say([], "Draw");
    const html = renderToStaticMarkup(createElement(Markdown, undefined, answer));
    const links = [...html.matchAll(/<a href="([^"]+)">(.*?)<\/a>/g)];
    const asHtml = (name) => renderToStaticMarkup(name);
    expect(links.map(([, , label]) => label.replace(/<\/?code>/g, ""))).toEqual(names.toSorted().map(asHtml));
    for (const [index, [, url]] of links.entries())
      expect(await (await fetch(url)).text()).toBe(names.toSorted()[index]);
    expect(html.match(/<img [^>]*>/g)).toEqual([`<img src="${links[1][1]}" alt="chart (1).svg"/>`]);
  });

  test("a command that waits for approval is shown as text, whatever is in it", async () => {
    const command = "echo '\n```\n![x](y)\n'";
    const { say } = await chatService({ approve: () => "ask" }, [
      { tool: "write_file", input: { path: command, content: "" } },
    ]);
    const html = renderToStaticMarkup(createElement(Markdown, undefined, (await say([], "Run")).text));
    expect(html).toMatch(/<pre><code[^>]*>[^<]*```[^<]*!\[x\]\(y\)[^<]*<\/code><\/pre>\s*<p>Reply/);
  });

  test("after an edit, a link gives what the new turn left, even if a replaced turn left the same", async () => {
    const write = (content) => [{ tool: "write_file", input: { path: "a.txt", content } }, "Done."];
    const { say } = await chatService({}, [...write("one"), "Nothing", ...write("two"), ...write("two")]);
    const first = await say([], "First");
    await say((await say(first.history, "Second")).history, "Third");
    const [link] = linksIn((await say(first.history, "Edited")).text);
    expect(await (await fetch(link)).text()).toBe("two");
  });

  test("on a remote sandbox, attachments arrive there, and each answer keeps its link through a regeneration", async () => {
    const session = await justBash();
    const copy = (command) => [{ tool: "shell", input: { command } }, "Done."];
    const script = [...copy("cp a.csv b.csv"), ...copy("echo two > b.csv"), ...copy("echo two > b.csv")];
    const { say } = await chatService({ sandbox: () => session }, script);
    const first = await say([], [text("Copy it"), file("a.csv", csv)]);
    const answers = [first, await say(first.history, "Change it"), await say(first.history, "Change it")];
    const contents = answers.map(async (answer) => (await fetch(linksIn(answer.text)[0])).text());
    expect(await Promise.all(contents)).toEqual([csv, "two\n", "two\n"]);
  });

  test("links have the app's prefix or publicUrl, and a repeated request gets the same ones", async () => {
    const mounted = new Hono().route("/api/skills", (await chatService()).app);
    async function post(content) {
      const response = await mounted.request("http://localhost:3000/api/skills/v1/chat/completions", {
        method: "POST",
        headers: { "content-type": "application/json", "idempotency-key": "k" },
        body: JSON.stringify({ model: "skillhost", messages: [user(content)] }),
      });
      return (await response.json()).choices[0].message.content;
    }
    const answer = await post("write a.txt");
    expect(linksIn(answer)[0]).toMatch(/^http:\/\/localhost:3000\/api\/skills\/links\/a\.txt\?key=/);
    expect(await (await mounted.request(linksIn(answer)[0])).text()).toBe("in a.txt");
    expect(await post("write a.txt")).toBe(answer);
    const { say } = await chatService({ publicUrl: "https://files.example/s" });
    expect((await say([], "write a.txt")).text).toContain("(https://files.example/s/links/a.txt?key=");
  });
});

describe("a front end's own questions", () => {
  const isAside = ({ tools }) => !tools?.length;

  test("are answered by the bare model, leave nothing, and do not disturb the chat that they quote", async () => {
    const script = (request) => (isAside(request) ? '```json\n{"title":"Files"}\n```' : obedient(request));
    const { say, postJson, get, store, model, files, lastPrompt } = await chatService({ approve: () => "ask" }, script);
    const made = await say((await say([], "write a.txt")).history, "approve");
    const asked = await say(made.history, "write b.txt");
    const usage = (await get("/usage")).body;
    for (const [name, body] of Object.entries(sideRequests(`USER: write a.txt\n${made.text}\n${asked.text}`))) {
      const response = await postJson("/v1/chat/completions", { model: "skillhost", ...body });
      expect(await response.text(), name).toContain(`"content":${JSON.stringify('{"title":"Files"}')}`);
      expect(isAside(model.requests.at(-1)), name).toBe(true);
      expect(lastPrompt(), name).not.toMatch(/approv|key=/);
      if (body.response_format) expect(lastPrompt()).toMatch(/JSON.*required.*title/);
    }
    expect(await store.list()).toHaveLength(1);
    expect((await get("/usage")).body).toEqual(usage);
    expect(await files((await say(asked.history, "approve")).id)).toEqual(["a.txt", "b.txt"]);
  });

  test("a user's message that only looks a little like one is a turn", async () => {
    const { say, postJson } = await chatService();
    const log = "### Task:\nChart this.\n<chat_history>\nAnn: hi\n</chat_history>";
    for (const words of [
      "### Task:\nwrite a title for my chat history",
      "### Task:\nMake a document of this.\n<text>Hello</text>",
      `${log}\nUse a skill.`,
      [text(log), picture(png(8, 8))],
      "<chat_history>Ann: hi</chat_history> Make a PDF of it.",
      "You have been provided with a set of responses to our survey. Chart them.",
      "What is <chat_history></chat_history>",
      "hi",
    ]) {
      expect((await say([system("你是一名擅长会话的助理。")], words)).id).toHaveLength(36);
    }
    const streamed = await postJson("/v1/chat/completions", {
      model: "skillhost",
      messages: [user(log)],
      stream: true,
    });
    await streamed.text();
    expect(streamed.headers.get("skillhost-conversation-id")).toHaveLength(36);
  });

  test("are held to the user's limits, and a failure does not give the provider's words", async () => {
    const steps = [({ abortSignal }) => once(abortSignal, "abort").then(() => ""), () => new Error("INNER")];
    const limits = { maxUserTurns: 1, maxTokens: 500 };
    const { postJson, model } = await chatService(limits, (request) => steps.shift()(request));
    const ask = (chat, init?) =>
      postJson("/v1/chat/completions", { model: "skillhost", ...Object.values(sideRequests(chat))[0] }, init);
    expect((await ask("word ".repeat(1000))).status).toBe(413);
    const leave = new AbortController();
    const slow = ask("one", { signal: leave.signal }).catch(() => undefined);
    await vi.waitFor(() => expect(model.requests).toHaveLength(1));
    expect(model.requests[0].maxOutputTokens).toBeLessThan(500);
    expect((await ask("two")).status).toBe(429);
    leave.abort();
    await slow;
    const failed = await vi.waitUntil(() => ask("three").then((response) => response.status === 502 && response));
    expect(await failed.text()).not.toContain("INNER");
  });
});

describe("the Responses API", () => {
  test("takes a chat with its files, streams it, and goes on in its workspace", async () => {
    const { url, store, files, lastPrompt } = await chatService();
    const { responses } = new OpenAI({ baseURL: `${url}/v1`, apiKey: "none" });
    const content = [
      { type: "input_text", text: "write b.txt" },
      { type: "input_image", image_url: dataUrl("image/png", png(8, 8)) },
      { type: "input_file", filename: "a.csv", file_data: dataUrl("text/csv", csv) },
    ];
    const input = [{ ...system("DEVELOPER"), role: "developer" }, user(content)];
    const tools = [{ type: "function", name: "search", parameters: {} }];
    const stream = responses.stream({ model: "skillhost", input, tools, store: false });
    let streamed = "";
    stream.on("response.output_text.delta", ({ delta }) => (streamed += delta));
    const { output, status, usage } = await stream.finalResponse();
    expect([status, output[0].content[0].text, linksIn(streamed).length]).toEqual(["completed", streamed, 1]);
    expect(usage.total_tokens).toBeGreaterThan(0);
    expect(lastPrompt()).toContain("DEVELOPER");
    const later = [...input, { type: "reasoning", summary: [] }, ...output, user("more")];
    expect((await responses.create({ model: "skillhost", input: later })).output_text).toBe("Re: more");
    const [{ id }, ...others] = await store.list();
    expect([(await files(id)).length, others]).toEqual([3, []]);
    const model = createOpenAI({ baseURL: `${url}/v1`, apiKey: "none" }).responses("skillhost");
    expect(await streamText({ model, prompt: "hi" }).text).toBe("Re: hi");
  });

  test("refuses what it would have to remember or force, and raises a failure in a stream", async () => {
    const write = { tool: "write_file", input: { path: "a", content: "" } };
    const { url } = await chatService({}, [["Looking.", write], new Error("down")]);
    const { responses } = new OpenAI({ baseURL: `${url}/v1`, apiKey: "none" });
    for (const [more, words] of [
      [{ previous_response_id: "resp_1" }, "not kept by id"],
      [{ input: [{ type: "item_reference", id: "msg_1" }, user("hi")] }, "not kept by id"],
      [{ tool_choice: { type: "function", name: "f" } }, "cannot be forced"],
    ]) {
      await expect(responses.create({ model: "skillhost", input: "hi", ...more })).rejects.toThrow(words);
    }
    await expect(responses.stream({ model: "skillhost", input: "hi" }).done()).rejects.toThrow("The model failed");
  });
});
