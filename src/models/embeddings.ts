import type { EmbeddingModelV4 } from "@ai-sdk/provider";
import { SkillhostError } from "../error.js";
import { chooseModel, type ModelChoice, type ModelSelection, type RemoteChoice } from "./choice.js";
import type { LocalEmbeddingsOptions } from "./local/options.js";
import { providers } from "./providers.js";
import { proxiedFetch } from "./proxy.js";

/** The providers that have embedding models, and how many texts a request may hold where the SDK's guess is too many. */
const textsPerCall: Readonly<Record<string, number | undefined>> = {
  openai: undefined,
  dashscope: 10,
  ollama: undefined,
};

/** Decides which embedding model is meant. With no name, or one that starts with `local/`, it is an embedded one. */
export function chooseEmbeddings({ model = "local", baseUrl, env }: ModelSelection): ModelChoice {
  const [first = "", ...rest] = model.trim().split("/");
  const prefix = first.toLowerCase();
  if (prefix === "local") return chooseModel({ model, env });
  const isProvider = providers.some(({ name }) => name === prefix);
  const isNamed = isProvider
    ? Object.hasOwn(textsPerCall, prefix) && rest.join("").trim() !== ""
    : Boolean((env ?? process.env).OPENAI_BASE_URL?.trim());
  if (baseUrl || isNamed) return chooseModel({ model, baseUrl, env });
  const forms = [...Object.keys(textsPerCall), "local"].map((name) => `${name}/MODEL`).join(", ");
  throw new SkillhostError(
    "invalid-option",
    `"${model}" names no embedding model. Write one of ${forms}, or give its endpoint with --base-url.`,
  );
}

/** The AI SDK embedding model for a choice. Nothing is sent or fetched until it is used. */
export async function embeddingsFor(choice: ModelChoice, local?: LocalEmbeddingsOptions): Promise<EmbeddingModelV4> {
  if (choice.api !== "local") return remoteEmbeddings(choice);
  const { localEmbeddings } = await import("./local/embeddings.js");
  return localEmbeddings(choice.name, local);
}

async function remoteEmbeddings(choice: RemoteChoice): Promise<EmbeddingModelV4> {
  const [{ embedMany }, { createOpenAICompatible }, { modelFailure }, { remoteModel }] = await Promise.all([
    import("ai"),
    import("@ai-sdk/openai-compatible"),
    import("./failure.js"),
    import("./remote.js"),
  ]);
  const { provider, modelId, url, key } = choice;
  const { host, pathname, search, searchParams } = new URL(url);
  const model = createOpenAICompatible({
    name: provider.name,
    baseURL: url.replace(search, ""),
    queryParams: Object.fromEntries(searchParams),
    apiKey: key,
    fetch: proxiedFetch,
  }).embeddingModel(modelId);
  return {
    specificationVersion: "v4",
    // Vectors are cached under this name, and two servers may mean different models by one word.
    provider: choice.urlSetting ? host + pathname : provider.name,
    modelId,
    maxEmbeddingsPerCall: textsPerCall[provider.name] ?? model.maxEmbeddingsPerCall,
    supportsParallelCalls: false,
    // Retries happen in here, so that what fails in the end is explained as a chat model's failure is.
    async doEmbed({ values, abortSignal }) {
      try {
        const { embeddings, usage, warnings } = await embedMany({ model, values, abortSignal });
        return { embeddings, usage, warnings };
      } catch (cause) {
        abortSignal?.throwIfAborted();
        const { code, message } = modelFailure(cause, await remoteModel(choice, proxiedFetch));
        throw new SkillhostError(code, `The embedding model failed. ${message}`, { cause });
      }
    },
  };
}
