export { createApp, type SkillApp } from "./app.js";
export type { ServerOptions } from "./options.js";
