// The pieces of a message that can be left out one by one, and what stands in their place.
import { createHash } from "node:crypto";
import type { LanguageModelV3ToolResultOutput as Output } from "@ai-sdk/provider";
import { freeze } from "../../../base/json.js";
import { isAttached, PDF } from "../../../log/files.js";
import { type Omission, type Omissions, omissionFor } from "../../../log/omissions.js";
import type { Message, ToolInfo } from "../../../sdk/index.js";

export interface Piece extends Pick<Omission, "kind" | "what" | "digest"> {
  /** In characters. */
  size: number;
}

type Part = Message["content"][number];
type PartOf<Type> = Extract<Part, { type: Type }>;
/** Says whether the piece is left out, and how. */
type Decide = (piece: Piece) => Omission | undefined;

const LEAST_IMAGE_SIZE = 4000;
/** An image's bytes cost far fewer tokens than a text's, but a request has a limit in bytes too. */
const IMAGE_BYTES_A_CHARACTER = 16;
/** A model gets each page of a PDF as text and as an image. */
const PAGE_SIZE = 8000;

// Messages are frozen, so each is looked into once, and rewritten once.
const pieces = new WeakMap<Message, Piece[]>();
const rewritten = new WeakMap<Message, { how: string; message: Message }>();

export function piecesOf(message: Message): Piece[] {
  let found = pieces.get(message);
  if (!found) {
    const list: Piece[] = [];
    rewrite(message, (piece) => void list.push(piece));
    found = list;
    pieces.set(message, found);
  }
  return found;
}

const toolPieces = new WeakMap<ToolInfo, Piece>();

export function pieceOfTool(tool: ToolInfo): Piece {
  const piece =
    toolPieces.get(tool) ?? pieceOf("tool", `the tool ${tool.name}`, JSON.stringify(tool));
  toolPieces.set(tool, piece);
  return piece;
}

export function isFile({ kind }: Piece): boolean {
  return kind === "image" || kind === "pdf";
}

/** `message` itself, if nothing of it is left out. The current request can lose only its files. */
export function messageWithout(message: Message, omissions: Omissions, isCurrent = false): Message {
  const decide: Decide = (piece) =>
    isCurrent && !isFile(piece) ? undefined : omissionFor(omissions, piece);
  const applied = piecesOf(message).flatMap((piece) => decide(piece) ?? []);
  if (applied.length === 0) return message;
  const how = applied.map(({ digest, keep }) => `${digest} ${keep}`).join();
  let last = rewritten.get(message);
  if (last?.how !== how) {
    last = { how, message: freeze(rewrite(message, decide)) };
    rewritten.set(message, last);
  }
  return last.message;
}

export function textOfOutput(output: Output): string {
  if (output.type === "execution-denied") return output.reason ?? "";
  if (output.type === "content")
    return output.value.flatMap((item) => (item.type === "text" ? item.text : [])).join("\n");
  return typeof output.value === "string" ? output.value : JSON.stringify(output.value);
}

/** The start and the end of `text`, with a note between them. */
export function cut(text: string, keep: number): string {
  if (text.length <= keep) return text;
  const head = text.slice(0, Math.ceil(keep / 2)).replace(/[\ud800-\udbff]$/, "");
  const tail = text.slice(text.length - Math.floor(keep / 2)).replace(/^[\udc00-\udfff]/, "");
  const count = text.length - head.length - tail.length;
  return `${head}\n[${count} characters are left out here, because the whole is too long.]\n${tail}`;
}

function pieceOf(kind: Piece["kind"], what: string, content: string, size = content.length): Piece {
  const digest = createHash("sha256").update(what).update(content).digest("hex").slice(0, 16);
  return { kind, what, digest, size };
}

function noteOn({ what }: Omission): string {
  return `[Left out, because the model's service would not take it: ${what}.]`;
}

/** What stands for `text`, if it is left out or cut. */
function standIn(
  kind: Piece["kind"],
  what: string,
  text: string,
  decide: Decide,
): string | undefined {
  const omission = decide(pieceOf(kind, what, text));
  return omission && (omission.keep ? cut(text, omission.keep) : noteOn(omission));
}

function noteOnImage(what: string, image: object, decide: Decide): PartOf<"text"> | undefined {
  const content = JSON.stringify(image);
  const size = Math.max(LEAST_IMAGE_SIZE, Math.round(content.length / IMAGE_BYTES_A_CHARACTER));
  const omission = decide(pieceOf("image", what, content, size));
  return omission && { type: "text", text: noteOn(omission) };
}

function noteOnFile(file: PartOf<"file">, decide: Decide): PartOf<"text"> | undefined {
  if (!isAttached(file)) return noteOnImage("an attachment", file, decide);
  const { filename, mediaType, data, size: bytes, pages = 0 } = file;
  const size = Math.max(LEAST_IMAGE_SIZE, pages * PAGE_SIZE, bytes / IMAGE_BYTES_A_CHARACTER);
  const kind = mediaType === PDF ? "pdf" : "image";
  const what = filename ? `the file ${filename}` : `an attached ${kind === "pdf" ? "PDF" : kind}`;
  const omission = decide(pieceOf(kind, what, data, Math.round(size)));
  return omission && { type: "text", text: noteOn(omission) };
}

/** The one walk through a message, both to list its pieces and to leave some out. */
function rewrite(message: Message, decide: Decide): Message {
  const parts =
    message.role === "assistant" ? withoutReasoning(message.content, decide) : message.content;
  const content = parts.flatMap((part): Part | Part[] => {
    if (part.type === "tool-call") return rewriteCall(part, decide);
    if (part.type === "tool-result") return rewriteResult(part, decide);
    if (part.type === "file") return noteOnFile(part, decide) ?? part;
    if (part.type !== "text") return part;
    const what = message.role === "user" ? "an earlier message" : "an earlier reply";
    const text = standIn("text", what, part.text, decide);
    return text === undefined ? part : { type: "text", text };
  });
  // The calls of a response become text all together, and so do their results.
  const isText = message.role === "tool" && content.every(({ type }) => type === "text");
  return { ...message, role: isText ? "user" : message.role, content } as Message;
}

/** The signatures and ids on the other parts refer to the reasoning, and go with it. */
function withoutReasoning(parts: readonly Part[], decide: Decide): readonly Part[] {
  const found = parts.flatMap((part): object =>
    part.type === "reasoning" ? part : (part.providerOptions ?? []),
  );
  if (found.length === 0) return parts;
  if (!decide(pieceOf("reasoning", "earlier reasoning", JSON.stringify(found)))) return parts;
  const rest = parts.filter(({ type }) => type !== "reasoning");
  return rest.length > 0 ? rest.map(({ providerOptions: _, ...part }) => part) : parts;
}

function isToldAsText(id: string, decide: Decide): boolean {
  return decide(pieceOf("call", "the form of earlier calls", id, 0)) !== undefined;
}

function rewriteCall(call: PartOf<"tool-call">, decide: Decide): Part {
  const { toolName, toolCallId, input } = call;
  const json = JSON.stringify(input ?? {});
  const what = `the arguments of a call to ${toolName}`;
  const note = json === "{}" ? undefined : standIn("arguments", what, json, decide);
  if (isToldAsText(toolCallId, decide))
    return { type: "text", text: `[I called ${toolName}, with ${note ?? json}]` };
  return note === undefined ? call : { ...call, input: { note } };
}

function rewriteResult(result: PartOf<"tool-result">, decide: Decide): Part {
  const { toolName, toolCallId, output: given } = result;
  const whole = textOfOutput(given);
  const text = whole ? standIn("result", `the result of ${toolName}`, whole, decide) : undefined;
  let output = given;
  if (given.type === "content") {
    const items = given.value.flatMap((item) => {
      if (item.type === "text") return text === undefined ? item : [];
      return noteOnImage(`an image from ${toolName}`, item, decide) ?? item;
    });
    output = {
      type: "content",
      value: text === undefined ? items : [{ type: "text", text }, ...items],
    };
    if (output.value.every(({ type }) => type === "text"))
      output = { type: "text", value: textOfOutput(output) };
  } else if (text !== undefined) {
    output = { type: given.type.startsWith("error") ? "error-text" : "text", value: text };
  }
  if (isToldAsText(toolCallId, decide))
    return { type: "text", text: `[The result of ${toolName}]\n${textOfOutput(output)}` };
  return { ...result, output };
}
