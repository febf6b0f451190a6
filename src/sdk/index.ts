// The public SDK. Every name here is a promise: programs written against it keep working.

export { ConfigurationError, type ErrorCode, TenonError } from "../base/errors.js";
export type { Json } from "../base/json.js";
export { listWithin, searchList } from "../base/listing.js";
export type { Infer, JsonSchema, Schema } from "../base/schema.js";
export type { Logger, PluginContext } from "./context.js";
export { hook, plugin, subagent, tool, toolGroup } from "./decorators.js";
export { defineEvent, type EventDefinition, type TenonEvent } from "./events.js";
export type {
  Compact,
  Hook,
  HookInputs,
  HookName,
  HookResults,
  Hooks,
  Purpose,
  Stop,
  ToolCallInput,
} from "./hooks.js";
export { langChainModel } from "./langchain-model.js";
export {
  type AssistantMessage,
  type AttachedFile,
  type Message,
  type MessageInput,
  type Prompt,
  type PromptPart,
  type ToolMessage,
  textOf,
  type Usage,
  type UserMessage,
} from "./messages.js";
export type { Outcome, Pending, PendingApproval, PendingQuestion, RunStatus } from "./outcome.js";
export {
  type Command,
  type Contributions,
  definePlugin,
  type Health,
  type Manifest,
  type Plugin,
  type PluginClass,
  type ReloadResult,
  type Schedule,
  type TrustLevel,
} from "./plugin.js";
export {
  defineProvider,
  type EmbeddingModel,
  type LanguageModel,
  type ModelSource,
  type Provider,
  type ProviderSettings,
} from "./provider.js";
export type {
  Catalog,
  ChildCommand,
  CommandResult,
  FileInfo,
  Files,
  Generated,
  GenerateRequest,
  Models,
  Persistence,
  Services,
  Shell,
  Skill,
  SpawnOptions,
  Verdict,
} from "./services.js";
export {
  type CodeAgent,
  defineSubagent,
  type PromptAgent,
  type Subagent,
  type SubagentFactory,
  type SubagentModel,
} from "./subagent.js";
export type { Call, ThreadState, ToolResult, TreeUsage } from "./tool.js";
export {
  type Content,
  type ContentPart,
  content,
  defineTool,
  isContent,
  type Tool,
  type ToolGroup,
  type ToolInfo,
} from "./tool.js";
export type { FoundItem, VectorItem, VectorStore } from "./vector-store.js";
