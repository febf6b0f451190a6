// A message in the log names each of its files by a hash. The bytes are stored apart, and once.
import type { TenonEvent } from "../sdk/events.js";
import { type AttachedFile, type Message, textOf } from "../sdk/messages.js";

const REFERENCE = /^sha256:[0-9a-f]{64}$/;
const PREFIX = "sha256:";

export const PDF = "application/pdf";

/** A file as a person sees it. */
export interface FileSummary {
  /** The SHA-256 of its bytes, in hex. With its thread's id, this reads the file. */
  id: string;
  mediaType: string;
  filename?: string;
  /** In bytes. */
  size: number;
}

export function referenceTo(id: string): AttachedFile["data"] {
  return `${PREFIX}${id}`;
}

export function idOf({ data }: AttachedFile): string {
  return data.slice(PREFIX.length);
}

/** False for a file part that holds its own bytes, as one that a plugin wrote may. */
export function isAttached(part: object): part is AttachedFile {
  const { type, data, size } = part as Partial<AttachedFile>;
  const isReference = type === "file" && typeof data === "string" && REFERENCE.test(data);
  return isReference && typeof size === "number";
}

export function filesOf({ content }: Message): FileSummary[] {
  return (content as object[]).filter(isAttached).map((part) => {
    const { mediaType, filename, size } = part;
    return { id: idOf(part), mediaType, ...(typeof filename === "string" && { filename }), size };
  });
}

/** The files of the messages in a log, each once. */
export function fileIdsIn(events: readonly TenonEvent[]): string[] {
  const files = events.flatMap((event) =>
    event.type === "tenon.message.user" || event.type === "tenon.message.imported"
      ? filesOf(event.data.message as unknown as Message)
      : [],
  );
  return [...new Set(files.map(({ id }) => id))];
}

/** Such as `receipt.pdf, 48 kB` or `image/png, 1.2 MB`. */
export function describeFile({ filename, mediaType, size }: Omit<FileSummary, "id">): string {
  return `${filename ?? mediaType}, ${describeSize(size)}`;
}

export function describeSize(bytes: number): string {
  if (bytes < 1000) return `${bytes} bytes`;
  return bytes < 999_500 ? `${Math.round(bytes / 1000)} kB` : `${+(bytes / 1e6).toFixed(1)} MB`;
}

/** A message's text or, if it has none, the names of its files. */
export function textOrFiles(message: Message): string {
  const text = textOf(message);
  if (text.trim()) return text;
  const names = filesOf(message).map(({ filename, mediaType }) => `[${filename ?? mediaType}]`);
  return names.join(" ") || text;
}
