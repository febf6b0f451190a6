import type { Duplex, Readable, Writable } from "node:stream";
import type { Json } from "../base/json.js";
import type { Infer, Schema } from "../base/schema.js";
import type { AssistantMessage, MessageInput, Usage } from "./messages.js";
import type { ToolInfo } from "./tool.js";
import type { VectorStore } from "./vector-store.js";

export type Verdict = { decision: "allow" } | { decision: "deny" | "ask"; reason: string };

export interface Catalog {
  tools(): Promise<(ToolInfo & { plugin: string })[]>;
  subagents(): Promise<{ name: string; description: string; plugin: string }[]>;
  /** `subagent` is the name for `call.spawn`. */
  workflows(): Promise<{ name: string; description: string; subagent: string }[]>;
  skills(): Promise<{ name: string; description: string; plugin: string }[]>;
  /** All of one skill, or `undefined` if there is none of that name. Needs `fs:read`. */
  readSkill(name: string): Promise<Skill | undefined>;
}

/** A plugin's private key-value store, shared by all threads. */
export interface Persistence {
  get<T = Json>(key: string): Promise<T | undefined>;
  /** `ttl` is in seconds. Throws `quota_exceeded` when the plugin's storage is full. */
  set(key: string, value: unknown, options?: { ttl?: number }): Promise<void>;
  delete(key: string): Promise<void>;
  /** The keys that start with `prefix`, sorted. */
  list(prefix?: string): Promise<string[]>;
  /** Atomic. A missing key counts as 0. Returns the new value. */
  increment(key: string, by?: number): Promise<number>;
}

export interface GenerateRequest<S extends Schema | undefined = Schema | undefined> {
  /** A key of `models` in the config. An unset role uses `default`. */
  role?: string;
  system?: string;
  prompt?: string;
  messages?: readonly MessageInput[];
  /** The reply is parsed as JSON, checked, and asked for again if invalid. */
  output?: S;
  maxOutputTokens?: number;
  /** Offered to the model. Tenon runs none of them: the calls are in the reply's `message`. */
  tools?: readonly ToolInfo[];
}

export interface Generated<S extends Schema | undefined = undefined> {
  text: string;
  /** The whole reply, to be sent back in later `messages`. */
  message: AssistantMessage;
  output: S extends Schema ? Infer<S, Json> : undefined;
  usage: Usage;
}

/** Needs the `model` permission. Calls are recorded, and counted against the calling thread. */
export interface Models {
  generate<S extends Schema | undefined = undefined>(
    request: GenerateRequest<S>,
  ): Promise<Generated<S>>;
  /** One vector for each value. The default role is `embedding`. */
  embed(request: { role?: string; values: readonly string[] }): Promise<number[][]>;
}

export interface FileInfo {
  type: "file" | "directory" | "other";
  size: number;
  /** Milliseconds since 1970. */
  modified: number;
}

/** Relative paths start at the workspace. Links are resolved before the policy is asked. */
export interface Files {
  readFile(path: string): Promise<string>;
  readBytes(path: string): Promise<Uint8Array>;
  /** Makes missing folders. A file that exists keeps its mode. */
  writeFile(path: string, data: string | Uint8Array): Promise<void>;
  /** `undefined` when nothing is there. */
  stat(path: string): Promise<FileInfo | undefined>;
  list(path: string): Promise<{ name: string; type: FileInfo["type"] }[]>;
  /** Sorted paths, relative to `cwd`, of the matching files that the plugin may read. */
  glob(pattern: string, options?: { cwd?: string; ignore?: readonly string[] }): Promise<string[]>;
  mkdir(path: string): Promise<void>;
  /** Removes a file, a link or an empty folder. */
  remove(path: string): Promise<void>;
  rename(from: string, to: string): Promise<void>;
}

export interface SpawnOptions {
  cwd?: string;
  env?: Record<string, string>;
  signal?: AbortSignal;
}

export interface CommandResult {
  /** `null` when a signal ended the command. */
  exitCode: number | null;
  stdout: string;
  stderr: string;
  timedOut: boolean;
}

export interface ChildCommand {
  stdin: Writable;
  stdout: Readable;
  stderr: Readable;
  exited: Promise<number | null>;
  /** Ends the command and everything that it started. */
  kill(): Promise<void>;
}

/** A command is a line for the shell, or a program and its arguments, which no shell reads. */
export interface Shell {
  /** Ends with the call that started it. `timeout` is in seconds. Long output loses its middle. */
  run(
    command: string | readonly string[],
    options?: SpawnOptions & { input?: string; timeout?: number },
  ): Promise<CommandResult>;
  /** Runs until it exits or is killed, its `signal` aborts, or the plugin unloads. */
  spawn(command: string | readonly string[], options?: SpawnOptions): Promise<ChildCommand>;
}

/** Each service asks the policy in the plugin's name, and throws `permission_denied` if refused. */
export interface Services {
  policy: { check(permission: string): Promise<Verdict> };
  emitProgress(message: string, amount?: { done: number; total: number }): Promise<void>;
  catalog: Catalog;
  persistence: Persistence;
  vectorStore: VectorStore;
  models: Models;
  fs: Files;
  fetch: typeof globalThis.fetch;
  /** Opens a TCP connection. */
  connect(address: { host: string; port: number }): Promise<Duplex>;
  shell: Shell;
}

/** Instructions for one kind of task, which the model reads only when it needs them. */
export interface Skill {
  name: string;
  /** Tells the model when to use it. */
  description: string;
  /** May hold `$ARGUMENTS`, `$0`, and `$name` for each of `arguments`. */
  instructions: string;
  /** Names for the arguments, in order. */
  arguments?: readonly string[];
  /** Holds its other files, which the agent may then read. Relative to the plugin's folder. */
  folder?: string;
  /** False hides it from the model. */
  modelInvocable?: boolean;
  /** False leaves it without a slash command. */
  userInvocable?: boolean;
}
