export { createApp, type SkillApp } from "./app.js";
export type { ServerOptions } from "./options.js";
export { type ChatHandler, type ChatHandlerOptions, createChatHandler, type SkillUIMessage } from "./use-chat/index.js";
