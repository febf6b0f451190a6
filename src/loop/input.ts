// What a person sends: text, and files. Every way into Tenon checks it here.

import { z } from "zod";
import { invalidArgument, TenonError } from "../base/errors.js";
import { sha256 } from "../base/hash.js";
import { freeze } from "../base/json.js";
import { describeIssues, type Issue } from "../base/schema.js";
import { strict } from "../base/strict.js";
import { describeSize, isAttached, PDF, referenceTo } from "../log/files.js";
import { newMessageId } from "../log/messages.js";
import type { AttachedFile, PromptPart, UserMessage } from "../sdk/messages.js";
import { readImageHeader } from "./model/view/image-header.js";

/** For one message. */
export const MOST_FILES = 20;
/** As base64, this still fits in one JSON message to or from a client or a confined plugin. */
export const MOST_FILE_BYTES = 10_000_000;

const LONGEST_FILENAME = 255;
const BYTES_IN_A_PAGE = 50_000;
const TYPES = ["image/png", "image/jpeg", "image/gif", "image/webp", PDF];
const SUPPORTED = "Attach a PNG, JPEG, GIF or WebP image, or a PDF.";
const DAMAGED = "Check that the data is the whole file, and not its path.";
/** What browsers and people write for these types. An empty one makes no claim. */
const ALIASES = new Map([
  ["image/jpg", "image/jpeg"],
  ["application/x-pdf", PDF],
  ["application/octet-stream", ""],
]);

/** A checked message. Only `text` goes to commands, and only it can be rewritten by hooks. */
export interface Input {
  text: string;
  files?: readonly InputFile[];
}

export interface InputFile {
  /** As the log has it. */
  part: AttachedFile;
  /** The length of the text before it. */
  at: number;
  /** Absent if the thread has them already, as in a replay. */
  bytes?: Uint8Array;
}

type FilePart = Extract<PromptPart, { type: "file" }>;

/** The parts of a message, with a file's `data` in the given form. */
export function promptParts<Data extends z.ZodType>(data: Data) {
  const file = strict({
    type: z.literal("file"),
    data,
    mediaType: z.string().optional(),
    filename: z.string().optional(),
  });
  const text = strict({ type: z.literal("text"), text: z.string() });
  return z.array(z.discriminatedUnion("type", [text, file], 'must be "text" or "file"'));
}

const parts = promptParts(
  z.custom<FilePart["data"]>(
    (data) => typeof data === "string" || data instanceof Uint8Array || data instanceof ArrayBuffer,
    "must be bytes, base64 or a data: URL. Tenon fetches no URL and opens no path",
  ),
);

/** Checks a `Prompt`. Throws `invalid_argument`, or `too_large`. `what` names it in an error. */
export function toInput(prompt: unknown, what = "prompt"): Input {
  const empty = (): Error =>
    invalidArgument(`The ${what} must be text or a list of parts, and not empty.`);
  if (typeof prompt === "string" && prompt.trim()) return { text: prompt };
  if (!Array.isArray(prompt)) throw empty();
  const { data: given, error } = parts.safeParse(prompt);
  if (error)
    throw invalidArgument(`The ${what} is not valid: ${describeIssues(error.issues as Issue[])}`);
  const sizes = given.flatMap((part) => (part.type === "file" ? sizeOf(part.data) : []));
  assertWithinLimits(sizes);

  let text = "";
  const files: InputFile[] = [];
  for (const part of given) {
    if (part.type === "file") files.push({ ...toFile(part, files.length), at: text.length });
    else if (part.text.trim()) text += text ? `\n${part.text}` : part.text;
  }
  if (!text && files.length === 0) throw empty();
  return files.length > 0 ? { text, files } : { text };
}

/** `sizes` are those of one message's files, in bytes. */
export function assertWithinLimits(sizes: readonly number[]): void {
  if (sizes.length > MOST_FILES) {
    const message = `A message may have ${MOST_FILES} files, and this one has ${sizes.length}.`;
    throw new TenonError("too_large", `${message} Send them in several messages.`);
  }
  const total = sizes.reduce((sum, size) => sum + size, 0);
  if (total <= MOST_FILE_BYTES) return;
  throw new TenonError(
    "too_large",
    `The files of a message may have ${describeSize(MOST_FILE_BYTES)} in all, and these have ` +
      `${total.toLocaleString("en")} bytes. Send fewer or smaller ones.`,
  );
}

/** The message for the log. `text` is as the hooks left it; if they changed it, the files follow it. */
export function messageOfInput(input: Input, text = input.text): UserMessage {
  const content: UserMessage["content"] = [];
  let from = 0;
  for (const { part, at } of input.files ?? []) {
    const to = text === input.text ? at : text.length;
    if (to > from) content.push({ type: "text", text: text.slice(from, to) });
    content.push(part);
    from = to;
  }
  if (from < text.length || content.length === 0)
    content.push({ type: "text", text: text.slice(from) });
  return freeze({ id: newMessageId(), role: "user", content });
}

/** The input that a stored message came from, without its bytes. */
export function inputOfMessage({ content }: UserMessage): Input {
  let text = "";
  const files: InputFile[] = [];
  for (const part of content) {
    if (part.type === "text") text += part.text;
    else if (isAttached(part)) files.push({ part, at: text.length });
  }
  return files.length > 0 ? { text, files } : { text };
}

/** In bytes, without decoding it. */
export function sizeOf(data: FilePart["data"]): number {
  if (typeof data !== "string") return data.byteLength;
  const start = data.slice(0, 256).indexOf(",") + 1;
  let { length } = data;
  // Base64 may come in lines, whose ends are no part of it. What is far too long is not looked into.
  if (length < 2 * MOST_FILE_BYTES)
    for (let at = 0; at < data.length; at++) if (data.charCodeAt(at) <= 32) length--;
  return Math.max(0, Math.floor((length - start) * 0.75) - data.slice(-2).split("=").length + 1);
}

function toFile(given: FilePart, index: number): Omit<InputFile, "at"> {
  const filename = cleanName(given.filename ?? "");
  const fail = (problem: string): Error =>
    invalidArgument(`${filename ? `The file ${filename}` : `File ${index + 1}`} ${problem}`);
  const { bytes, urlType } = decode(given.data, fail);
  if (bytes.length === 0) throw fail("is empty.");

  const claims = [given.mediaType, urlType].map(plainType).filter(Boolean);
  const unsupported = claims.find((type) => !TYPES.includes(type) && type !== "image/*");
  if (unsupported) throw fail(`is of type ${unsupported}, which is not supported. ${SUPPORTED}`);
  const found = readImageHeader(bytes) ?? readPdf(bytes);
  const untrue = claims.find((type) => !found?.mediaType.startsWith(type.replace("*", "")));
  if (untrue && found) {
    const cure = "Give that type, or none.";
    throw fail(`is said to be ${untrue}, but its bytes are ${found.mediaType}. ${cure}`);
  }
  if (untrue) throw fail(`is said to be ${untrue}, but its bytes are not. ${DAMAGED}`);
  if (!found) throw fail(`is not of a supported type. ${SUPPORTED}`);

  const data = referenceTo(sha256(bytes));
  const named = filename ? { filename } : {};
  return { part: freeze({ type: "file", ...found, data, ...named, size: bytes.length }), bytes };
}

/** Of a file that has passed these checks. */
export function mediaTypeOf(bytes: Uint8Array): string {
  return readImageHeader(Buffer.from(bytes))?.mediaType ?? PDF;
}

function readPdf(bytes: Buffer): Pick<AttachedFile, "mediaType" | "pages"> | undefined {
  // A web application may have sent a byte order mark or an empty line before it.
  if (!/^(\xef\xbb\xbf)?\s*%PDF-\d/.test(bytes.toString("latin1", 0, 1024))) return undefined;
  // The pages cannot be counted where their objects are compressed.
  const counted = bytes.toString("latin1").match(/\/Type\s?\/Page\b/g)?.length;
  return { mediaType: PDF, pages: counted ?? Math.ceil(bytes.length / BYTES_IN_A_PAGE) };
}

function decode(
  data: FilePart["data"],
  fail: (problem: string) => Error,
): { bytes: Buffer; urlType?: string } {
  // A copy, since the caller may use its buffer again before the file is stored.
  if (typeof data !== "string") return { bytes: Buffer.from(new Uint8Array(data)) };
  const [head = "", urlType] = /^data:([^,]{0,200});base64,/i.exec(data) ?? [];
  const base64 = data.slice(head.length);
  // Node's decoder skips what it does not know, and would make bytes of a path.
  if (!/[^\w+/=\s-]/.test(base64)) return { bytes: Buffer.from(base64, "base64"), urlType };
  if (/^data:/i.test(data)) throw fail("has a data: URL that is not valid base64.");
  throw fail(
    "must be bytes, base64 or a data: URL. Tenon fetches no URL and opens no path: " +
      "read the file, and give its bytes.",
  );
}

function plainType(mediaType = ""): string {
  const [type = ""] = mediaType.slice(0, 100).split(";");
  const plain = type.trim().toLowerCase();
  return ALIASES.get(plain) ?? plain;
}

/** Without its folders, and with nothing that a terminal or a header would obey. */
function cleanName(filename: string): string {
  const name = filename.slice(-LONGEST_FILENAME).split(/[/\\]/).at(-1) ?? "";
  return name.replace(/[\p{Cc}\p{Cs}\p{Bidi_Control}\u2028\u2029]/gu, "").trim();
}
