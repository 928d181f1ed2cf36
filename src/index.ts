export type { Approval, ApprovalRequest, Approve, Decision } from "./conversation/approval.js";
export type { EvictionPolicy } from "./conversation/context/policies.js";
export { type Conversation, type ConversationTool, openConversation } from "./conversation/conversation.js";
export type { ConversationEvent } from "./conversation/events.js";
export type { MessageFormat } from "./conversation/history.js";
export type { ConversationOptions, SkillOptions } from "./conversation/options.js";
export type { ConversationState } from "./conversation/state.js";
export type { ToolResult } from "./conversation/tool.js";
export { SkillhostError } from "./error.js";
export type { Chooser, IndexProgress, Library, LibraryChange, SearchResult } from "./library/library.js";
export { type LibraryOptions, openLibrary } from "./library/open.js";
export type {
  SkillDefinition,
  SkillFiles,
  SkillPackage,
  SkillSource,
  SourceEntry,
} from "./library/sources/contract.js";
export type { SandboxName } from "./sandbox/choose.js";
export type { Command, Launch, Policy, Sandbox } from "./sandbox/sandbox.js";
export type { Diagnostic } from "./skill/diagnostic.js";
export type { Scope, Skill, SkillSummary } from "./skill/skill.js";
export type { Concern } from "./workspace/concern.js";
export type { Grant, Grants } from "./workspace/grants/grant.js";
