export { type CacheMeter, cacheMeter } from "./cache-meter.js";
export type { PriceList, PriceListName } from "./price-lists.js";
export type { CacheReading, MeteredRequest } from "./prompt-cache.js";
export {
  type Responder,
  type ScriptedCall,
  type ScriptedModel,
  type ScriptedReply,
  scriptedModel,
} from "./scripted-model.js";
