// What each kind of client shows its user after a remote sandbox has expired.
import { expect, test } from "vitest";
import { chatService } from "../support/front-ends.js";
import { plainSession } from "../support/sessions.js";
import { chatServer } from "../support/use-chat.js";

// The sessions run this machine's programs, which must be GNU's.
const check = test.runIf(process.platform === "linux");
const shell = (command) => ({ tool: "shell", input: { command } });

/** Its function makes a new sandbox at each call. */
function provider() {
  const sessions = [];
  return { sessions, sandbox: () => sessions[sessions.push(plainSession()) - 1] };
}

check("useChat shows an expiry as a step, also after a reload", async () => {
  const { sessions, sandbox } = provider();
  const { open, reload } = await chatServer({}, [shell("echo 1 > 报告.txt"), "Made.", "Gone."], { sandbox });
  const chat = open();
  await chat.sendMessage({ text: "Make it" });
  sessions[0].expire();
  await chat.sendMessage({ text: "Is it there?" });
  const told = "[output-available: The sandbox expired. Lost: 报告.txt.] Gone.";
  expect([chat.lines.at(-1), (await reload()).lines.at(-1)]).toEqual([told, told]);
});

check("an answer on /v1 names what was lost, once, and the chat goes on in the new sandbox", async () => {
  const { sessions, sandbox } = provider();
  const script = [shell("echo 1 > '*a*.txt'"), "Made.", "Gone.", shell("ls"), "Empty."];
  const { say } = await chatService({ sandbox }, script);
  const first = await say([], "Make it");
  sessions[0].expire();
  const second = await say(first.history, "Is it there?");
  expect(second.text).toBe("Gone.\n\nThe sandbox expired. Lost: `*a*.txt`.");
  expect([(await say(second.history, "Look")).text, sessions.length]).toEqual(["Empty.", 2]);
});
