// The bytes of a thread's files. Messages only name them, up to the moment when a request is sent.
import type { LanguageModelV3Message, LanguageModelV3Prompt } from "@ai-sdk/provider";
import { freeze } from "../base/json.js";
import { idOf, isAttached } from "../log/files.js";
import type { AttachedFile } from "../sdk/messages.js";
import type { InputFile } from "./input.js";

/** The store of one root thread's files. */
export interface FileStore {
  get(id: string): Promise<Uint8Array | undefined>;
  put?(bytes: Uint8Array): Promise<unknown>;
}

const MISSING = {
  type: "text",
  text: "[A file was left out: this thread does not have it.]",
} as const;

/** For one run, which reads each file that it sends once, and none that its requests leave out. */
export class RunFiles {
  /** Those of a message that the hooks are looking at, and may yet deny. */
  private readonly offered = new Map<string, Uint8Array>();
  private readonly encoded = new Map<string, string>();
  private readonly filled = new WeakMap<LanguageModelV3Message, LanguageModelV3Message>();

  constructor(private readonly store?: FileStore) {}

  /** Lets plugins read `files` during `screen`, before they are stored. */
  async offer<T>(files: readonly InputFile[] = [], screen: () => Promise<T>): Promise<T> {
    for (const { part, bytes } of files) if (bytes) this.offered.set(idOf(part), bytes);
    try {
      return await screen();
    } finally {
      for (const { part } of files) this.offered.delete(idOf(part));
    }
  }

  /** Before their message is committed, so that the log names no file that is missing. */
  async save(files: readonly InputFile[] = []): Promise<void> {
    for (const { bytes } of files) if (bytes) await this.store?.put?.(bytes);
  }

  /** The caller's own copy. Nothing, if the file is not this thread's. */
  async read(file: AttachedFile): Promise<Uint8Array | undefined> {
    const offered = this.offered.get(idOf(file));
    return offered ? new Uint8Array(offered) : this.store?.get(idOf(file));
  }

  /** The prompt with base64 in the place of each reference. */
  async fill(prompt: LanguageModelV3Prompt): Promise<LanguageModelV3Prompt> {
    let result = prompt;
    for (let at = 0; at < prompt.length; at++) {
      const message = prompt[at];
      if (message?.role !== "user" || !message.content.some(isAttached)) continue;
      if (result === prompt) result = [...prompt];
      result[at] = this.filled.get(message) ?? (await this.fillMessage(message));
    }
    return result;
  }

  private async fillMessage(
    message: Extract<LanguageModelV3Message, { role: "user" }>,
  ): Promise<LanguageModelV3Message> {
    const content: typeof message.content = [];
    for (const part of message.content) {
      if (!isAttached(part)) content.push(part);
      else {
        const data = await this.base64Of(part);
        const { size: _size, width: _width, height: _height, pages: _pages, ...rest } = part;
        content.push(data === undefined ? MISSING : { ...rest, data });
      }
    }
    // The same frozen object at each step, so that a provider can keep what it makes of it.
    const filled = freeze({ ...message, content });
    this.filled.set(message, filled);
    return filled;
  }

  private async base64Of(file: AttachedFile): Promise<string | undefined> {
    const bytes = this.encoded.has(file.data) ? undefined : await this.read(file);
    if (bytes) this.encoded.set(file.data, Buffer.from(bytes).toString("base64"));
    return this.encoded.get(file.data);
  }
}
