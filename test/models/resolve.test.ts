import { inspect } from "node:util";
import { expect, test, vi } from "vitest";
import { chooseModel } from "../../src/models/choice.js";
import { resolveModel } from "../../src/models/resolve.js";

test.each([
  ["OPENAI_API_KEY", "openai/gpt-6-luna"],
  ["ANTHROPIC_API_KEY", "anthropic/claude-sonnet-5-5"],
  ["DEEPSEEK_API_KEY", "deepseek/deepseek-flash"],
  ["DASHSCOPE_API_KEY", "dashscope/qwen-plus"],
])("%s alone gets %s, whose window is known, and nothing is sent", async (variable, name) => {
  const fetch = vi.fn();
  const resolved = await resolveModel({ env: { [variable]: "secret-value" }, fetch });
  expect(resolved).toMatchObject({ name, contextWindow: expect.any(Number) });
  expect(fetch).not.toHaveBeenCalled();
  expect(inspect(resolved, { depth: null })).not.toContain("secret-value");
});

test("no model and no key gets the embedded default, whatever servers are named", async () => {
  const { model, name } = await resolveModel({ env: { OPENAI_API_KEY: " ", SKILLHOST_MODEL: "", OLLAMA_HOST: "box" } });
  expect([model.provider, name]).toEqual(["local", "local/Qwen/Qwen3-4B-GGUF:Q4_K_M"]);
});

test("an embedded model gets its name and options, even when there is a key", async () => {
  const { model } = await resolveModel({
    model: "local/./a.gguf",
    env: { OPENAI_API_KEY: "k" },
    local: { contextWindow: 2048 },
  });
  expect(model).toMatchObject({ provider: "local", modelId: "./a.gguf", contextWindow: 2048 });
});

test("the option wins over SKILLHOST_MODEL, which wins over a key", () => {
  const env = { SKILLHOST_MODEL: "ollama/a", OPENAI_API_KEY: "k" };
  expect(chooseModel({ env }).name).toBe("ollama/a");
  expect(chooseModel({ env, model: "ollama/hf.co/b/c:Q4" })).toMatchObject({ modelId: "hf.co/b/c:Q4", key: undefined });
});

test("with a base URL, the name is passed as it is, with OpenAI's key", () => {
  const env = { OPENAI_API_KEY: " k\n", ANTHROPIC_API_KEY: "other" };
  expect(chooseModel({ model: "anthropic/x", baseUrl: "http://box/v1", env })).toMatchObject({
    api: "chat-completions",
    modelId: "anthropic/x",
    key: "k",
  });
});

test("a base URL at a known provider gets that provider's key, never OpenAI's", () => {
  const selection = { model: "m", baseUrl: "https://api.deepseek.com/v1" };
  expect(chooseModel({ ...selection, env: { OPENAI_API_KEY: "a", DEEPSEEK_API_KEY: "b" } })).toMatchObject({
    key: "b",
  });
  expect(chooseModel({ ...selection, env: { OPENAI_API_KEY: "a" } })).toMatchObject({ key: undefined });
});

test("OPENAI_BASE_URL takes a name with no provider, and needs no key", () => {
  expect(chooseModel({ model: "Qwen/Qwen3-8B", env: { OPENAI_BASE_URL: "http://box/v1" } })).toMatchObject({
    api: "chat-completions",
    modelId: "Qwen/Qwen3-8B",
  });
});

test.each([
  ["openai", "OPENAI_BASE_URL", " http://box/v1/ ", "http://box/v1"],
  ["openai", "OPENAI_BASE_URL", "http://box/v1/chat/completions", "http://box/v1"],
  ["anthropic", "ANTHROPIC_BASE_URL", "https://box/anthropic", "https://box/anthropic/v1"],
  ["anthropic", "ANTHROPIC_BASE_URL", "https://box/v1", "https://box/v1"],
  ["ollama", "OLLAMA_HOST", "box", "http://box:11434/v1"],
  ["ollama", "OLLAMA_HOST", ":9000", "http://127.0.0.1:9000/v1"],
  ["ollama", "OLLAMA_HOST", "https://box", "https://box/v1"],
])("for %s, %s=%s means %s", (provider, variable, value, url) => {
  expect(chooseModel({ model: `${provider}/m`, env: { [variable]: value } })).toMatchObject({ url });
});

test.each([
  [{ model: "deepseek/m" }, "key-missing", "Set DEEPSEEK_API_KEY"],
  [{ env: { OPENAI_API_KEY: "“secret”" } }, "key-invalid", "OPENAI_API_KEY holds"],
  [{ env: { OPENAI_API_KEY: '"secret"' } }, "key-invalid", "quotation marks"],
  [{ model: "gpt-4o" }, "option-invalid", "Start it with openai/"],
  [{ model: "ollama" }, "option-invalid", "ollama/MODEL"],
  [{ baseUrl: "http://box/v1" }, "option-invalid", "needs --model"],
  [{ model: "m", baseUrl: "localhost:8080" }, "option-invalid", "Write it like http://"],
  [{ model: "m", baseUrl: "http://me:secret@box/v1" }, "option-invalid", "password"],
])("%j is refused with %s", async (options, code, words) => {
  const error = await resolveModel({ env: {}, ...options }).catch((thrown) => thrown);
  expect(error).toMatchObject({ code, message: expect.stringContaining(words) });
  expect(error.message).not.toContain("secret");
});
