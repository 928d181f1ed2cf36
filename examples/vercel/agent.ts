// The agent, with each conversation's files and commands in a Vercel Sandbox. It is type-checked, and has not been run.
// Install @ai-sdk/sandbox-vercel and @vercel/sandbox, set VERCEL_OIDC_TOKEN, OPENAI_API_KEY and MODEL, and run:
// npx tsx examples/vercel/agent.ts
import { createHash } from "node:crypto";
import { readFile } from "node:fs/promises";
import { createOpenAI } from "@ai-sdk/openai";
import { createVercelSandbox } from "@ai-sdk/sandbox-vercel";
import { Sandbox } from "@vercel/sandbox";
import { openLibrary } from "skillhost";
import { createSkillAgent } from "skillhost/agent";

const nameFor = (conversationId: string) =>
  `chat-${createHash("sha256").update(conversationId).digest("hex").slice(0, 32)}`;

// By its name, any process finds the same sandbox. One that has stopped resumes with its files, and one whose snapshot
// has expired is made anew. The adapter's own createSession always makes one, and its resumeSession never does.
async function sandbox({ conversationId }: { conversationId: string }) {
  const machine = await Sandbox.getOrCreate({
    name: nameFor(conversationId),
    runtime: "python3.13",
    persistent: true,
    timeout: 15 * 60_000,
    snapshotExpiration: 7 * 24 * 3600_000,
    // The default is the whole internet.
    networkPolicy: { allow: ["pypi.org", "files.pythonhosted.org"] },
  });
  return createVercelSandbox({ sandbox: machine }).createSession();
}

const model = createOpenAI().chat(process.env.MODEL ?? "gpt-5-mini");
const agent = createSkillAgent({ model, library: await openLibrary({ dirs: ["./skills"] }), sandbox });

const { conversationId } = await agent.run("I will send you a table of sales.");
const session = await sandbox({ conversationId });
await session.writeBinaryFile({ path: "sales.csv", content: await readFile("examples/sales.csv") });

const turn = await agent.run("Write the top three sellers of sales.csv to top.md.", {
  conversationId,
  onEvent: (event) => event.type === "sandbox.expired" && console.warn("Lost with the sandbox:", event.lost),
});
console.log(turn.answer, turn.files, await session.readTextFile({ path: "top.md" }));

// skillhost never stops or deletes a sandbox.
await (await Sandbox.get({ name: nameFor(conversationId) })).delete();
