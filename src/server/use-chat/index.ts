export { type ChatHandler, type ChatHandlerOptions, createChatHandler } from "./handler.js";
export type { SkillUIMessage } from "./message.js";
/** @internal Their types would bring those of the routes into every user's program. */
export { browserGuard, useChatRoutes } from "./routes.js";
