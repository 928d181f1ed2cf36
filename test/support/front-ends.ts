// The shapes of what chat front ends send, as read from their source. Their prompts are in our words, but for the few
// by which a request is known.
import { serviceWith } from "./server.js";

export const user = (content) => ({ role: "user", content });
export const assistant = (content) => ({ role: "assistant", content });
export const system = (content) => ({ role: "system", content });
export const text = (words) => ({ type: "text", text: words });
export const picture = (bytes) => ({ type: "image_url", image_url: { url: dataUrl("image/png", bytes) } });
export const dataUrl = (type, bytes) => `data:${type};base64,${Buffer.from(bytes).toString("base64")}`;
export const linksIn = (answer) => [...answer.matchAll(/^- \[.*\]\((.+)\)$/gm)].map(([, url]) => url);

const task = (words, chat) => user(`### Task:\n${words}\n### Chat History:\n<chat_history>\n${chat}\n</chat_history>`);

export const openWebUi = {
  tools: [{ type: "function", function: { name: "get_current_timestamp", parameters: { type: "object" } } }],
  attached: (types) =>
    `<attached_files>\n${Object.entries(types)
      .map(([name, type]) => `<file type="file" id="7f3a" url="7f3a" content_type="${type}" name="${name}"/>\n`)
      .join("")}</attached_files>\n\n`,
  /** Only the latest message has this. */
  passages: (name, ...found) =>
    `### Task:\nAnswer from the context, and cite each <source id="1">.\n\n<context>\n${found
      .map((body) => `<source id="1" name="${name}" resource-type="file" resource-id="7f3a">${body}</source>`)
      .join("\n")}\n</context>\n\n`,
};

export const lobeChat = {
  withFile: (words, name, size, body) =>
    [
      `${words}\n\n<!-- SYSTEM CONTEXT (NOT PART OF USER QUERY) -->\n<files_info>\n<files>`,
      `<file id="file_1" name="${name}" type="text/plain" size="${size}" url="http://files.invalid/1">${body}</file>`,
      "</files>\n</files_info>\n<!-- END SYSTEM CONTEXT -->",
    ].join("\n"),
};

/** What each front end asks for itself, about a chat. */
export const sideRequests = (chat) => ({
  "Open WebUI's title, tags, follow-ups and queries": { messages: [task("Name this chat, in JSON.", chat)] },
  "Open WebUI's completion": {
    messages: [user(`### Task:\nGo on with this.\n<text>${chat}</text>  \n#### Output:\n`)],
  },
  "Open WebUI's summary": { messages: [user(`### Task:\nShorten this.\n\n### Messages Being Compacted:\n${chat}`)] },
  "Cherry Studio's title": {
    messages: [system("给这段对话起个名字"), user(JSON.stringify([{ role: "assistant", mainText: chat }]))],
  },
  "Cherry Studio's query": { messages: [user(`\n  You are an AI question rephraser. Do that.\n${chat}`)] },
  "Cherry Studio's check": { messages: [system("test"), user("hi")], stream: true },
  "LobeChat's title": {
    messages: [system("You are a professional conversation summarizer. Generate a concise title."), user(chat)],
    response_format: { type: "json_schema", json_schema: { name: "topic_title", schema: { required: ["title"] } } },
  },
  "LobeChat's title in Chinese": {
    messages: [system("你是一名擅长会话的助理，你需要将用户的会话总结为标题"), user(chat)],
    stream: true,
  },
  "LobeChat's summary": {
    messages: [system("You are a conversation context compressor."), user(`<chat_history>\n${chat}\n</chat_history>`)],
  },
});

const isUsers = ({ role, content }) => role === "user" && !content.every(({ text }) => text?.startsWith("<skill"));

/** Writes the file that a message names after "write", and otherwise answers with the message's first line. */
export function obedient({ prompt }) {
  if (prompt.at(-1).role === "tool") return "Done.";
  const said = prompt.findLast(isUsers).content.flatMap((part) => part.text ?? []);
  const words = (said.find((part) => !part.startsWith("<")) ?? "").split("follows.)\n\n").at(-1).split("\n")[0];
  const [, path] = /^write (.+)/.exec(words) ?? [];
  return path ? { tool: "write_file", input: { path, content: `in ${path}` } } : `Re: ${words}`;
}

/** A client of a service's /v1. `say` gives the answer, its conversation, and the history to go on from. */
export function chatting(service) {
  async function say(history, content, { headers, ...more } = {}) {
    const messages = [...history, user(content)];
    const response = await service.postJson(
      "/v1/chat/completions",
      { model: "skillhost", messages, ...more },
      { headers },
    );
    const body = await response.json();
    if (!response.ok) throw Object.assign(new Error(body.error.message), { status: response.status, ...body.error });
    const answer = body.choices[0].message.content;
    const id = response.headers.get("skillhost-conversation-id");
    return { id, text: answer, history: [...messages, assistant(answer)] };
  }
  const lastPrompt = () => JSON.stringify(service.model.requests.at(-1).prompt);
  const files = async (id) => (await service.get(`/conversations/${id}/files`)).body.files.map(({ path }) => path);
  return { ...service, say, lastPrompt, files };
}

export const chatService = async (options = {}, script = obedient) => chatting(await serviceWith({}, script, options));
