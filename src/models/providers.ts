/** A service that a model's name can start with. */
export interface Provider {
  readonly name: string;
  readonly url: string;
  /** Replace `url`. The first that is set wins. */
  readonly urlVariables: readonly string[];
  readonly keyVariable?: string;
  /** For a user who has the key and names no model. */
  readonly defaultModel?: string;
  /** The tokens that a request may hold, by the model's name. The first match counts. */
  readonly contextWindows: readonly (readonly [RegExp, number])[];
  /** How many texts one request may embed. Without it, the provider has no embedding models. */
  readonly embeddingsPerCall?: number;
}

/** Also lends its variables to any other Chat Completions endpoint. */
export const openai: Provider = {
  name: "openai",
  url: "https://api.openai.com/v1",
  urlVariables: ["OPENAI_BASE_URL"],
  keyVariable: "OPENAI_API_KEY",
  defaultModel: "gpt-6-luna",
  contextWindows: [[/^gpt-6-(luna|astra)/, 922_000]],
  embeddingsPerCall: 2048,
};

/** With several keys and no model, the first of these that has a key is used. */
export const providers: readonly Provider[] = [
  openai,
  {
    name: "anthropic",
    url: "https://api.anthropic.com/v1",
    urlVariables: ["ANTHROPIC_BASE_URL"],
    keyVariable: "ANTHROPIC_API_KEY",
    defaultModel: "claude-sonnet-5-5",
    contextWindows: [
      [/^claude-(sonnet|opus|fable)-5/, 1_000_000],
      [/^claude-/, 200_000],
    ],
  },
  {
    name: "deepseek",
    url: "https://api.deepseek.com",
    urlVariables: ["DEEPSEEK_BASE_URL", "DEEPSEEK_API_BASE"],
    keyVariable: "DEEPSEEK_API_KEY",
    defaultModel: "deepseek-flash",
    contextWindows: [[/^deepseek-(flash|v4)/, 1_000_000]],
  },
  {
    name: "dashscope",
    url: "https://dashscope.aliyuncs.com/compatible-mode/v1",
    urlVariables: ["DASHSCOPE_BASE_URL", "DASHSCOPE_API_BASE"],
    keyVariable: "DASHSCOPE_API_KEY",
    defaultModel: "qwen-plus",
    contextWindows: [[/^qwen(3\.[56])?-plus$/, 1_000_000]],
    embeddingsPerCall: 10,
  },
  {
    name: "ollama",
    url: "http://127.0.0.1:11434/v1",
    urlVariables: ["OLLAMA_BASE_URL", "OLLAMA_HOST"],
    contextWindows: [],
    embeddingsPerCall: 2048,
  },
];

/** The environment variables that hold a key. Never show their values. */
export const keyVariables: readonly string[] = providers.flatMap((provider) => provider.keyVariable ?? []);
