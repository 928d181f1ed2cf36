import type { Encoding } from "./quantize.js";

/** The types of GGUF metadata that an import writes. */
type ValueType = "INT8" | "UINT32" | "INT32" | "FLOAT32" | "BOOL" | "STRING";

/** A GGUF value, or an array of them, after its type. */
export type Metadata = Record<string, [ValueType, string | number | boolean | string[] | number[]]>;

/** What one stored tensor becomes. */
interface TensorPlan {
  name: string;
  encoding: Encoding;
  rearrange?: (values: Float32Array) => Float32Array;
}

/** How to turn one architecture's checkpoint into GGUF. */
export interface ImportPlan {
  metadata: Metadata;
  /** Gives `undefined` for a tensor that inference does not use. */
  tensor(name: string): TensorPlan | undefined;
}

/** A checkpoint's parsed config.json, tokenizer.json and tokenizer_config.json. */
export interface Checkpoint {
  config: unknown;
  tokenizer: unknown;
  tokenizerConfig: unknown;
}

/** llama.cpp's kinds of token. */
export const tokenType = { normal: 1, unknown: 2, control: 3, userDefined: 4, unused: 5 } as const;
