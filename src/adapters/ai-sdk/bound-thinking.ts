import type { Dialect } from "./dialect.js";
import { withOptions } from "./provider-options.js";
import type { ModelRequest } from "./request.js";

type Thinking = { type?: string; display?: string; blockBinding?: object };

/** What the provider package makes of the AI SDK's `reasoning`. It does so only while `thinking` is not set. */
function impliedThinking(reasoning: string | undefined): Thinking {
  if (reasoning === undefined || reasoning === "provider-default") return {};
  return reasoning === "none" ? { type: "disabled" } : { type: "adaptive", display: "summarized" };
}

/** Keeps a request valid although what came before its signed thinking may have changed. */
export function allowEdits(request: ModelRequest, dialect: Dialect, reasoning: string | undefined): ModelRequest {
  if (!dialect.bindsThinking) return request;
  const own = request.providerOptions?.anthropic;
  const { type, display, blockBinding } =
    (own?.thinking as Thinking | undefined) ?? impliedThinking(own?.effort ? undefined : reasoning);
  if (blockBinding) return request;
  // These modes take no `blockBinding`. Thinking that is not sent back cannot mismatch.
  if (type === "between_tools" || (type === "disabled" && dialect.canSkipThinking)) {
    return withOptions(request, "anthropic", { sendReasoning: false });
  }
  // What is left is adaptive thinking. The package would replace any other type, and lose the binding with it.
  const mode = type === "adaptive" || type === "enabled" ? { type: "adaptive", display } : {};
  return withOptions(request, "anthropic", {
    thinking: { ...mode, blockBinding: { prefixMismatchBehavior: "drop_block" } },
  });
}
