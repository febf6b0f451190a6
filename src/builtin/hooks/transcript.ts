import type { Message } from "../../sdk/index.js";

type Part = Message["content"][number];

// In characters: the ids and markup that go with each part, and about what an image costs.
const PART_SIZE = 100;
const IMAGE_SIZE = 4000;

// Messages are frozen, so each is measured once.
const sizes = new WeakMap<Message, number>();

export function transcript(messages: readonly Message[]): string {
  return messages
    .flatMap(({ role, content }) => content.map((part) => `${role}: ${partText(part)}`))
    .join("\n\n");
}

/** What the messages take of a request, in characters. */
export function sizeOf(messages: readonly Message[]): number {
  let total = 0;
  for (const message of messages) {
    if (!sizes.has(message)) sizes.set(message, measure(message.content));
    total += sizes.get(message) ?? 0;
  }
  return total;
}

/** By its first message, each history as it was last measured. */
const histories = new WeakMap<Message, { messages: readonly Message[]; size: number }>();

/** As `sizeOf`, for a list that mostly grows at its end. */
export function sizeOfHistory(history: readonly Message[]): number {
  // V8 copies a frozen list far faster than it reads the items of one.
  const messages = [...history];
  const [first] = messages;
  if (!first) return 0;
  const last = histories.get(first);
  const grew = last && startsWith(messages, last.messages);
  const size = grew ? last.size + sizeOf(messages.slice(last.messages.length)) : sizeOf(messages);
  histories.set(first, { messages, size });
  return size;
}

function startsWith(all: readonly Message[], start: readonly Message[]): boolean {
  for (let index = 0; index < start.length; index++) if (all[index] !== start[index]) return false;
  return true;
}

function measure(parts: readonly Part[]): number {
  return parts.reduce(
    (size, part) => size + PART_SIZE + partText(part).length + imagesIn(part) * IMAGE_SIZE,
    0,
  );
}

function partText(part: Part): string {
  if (part.type === "text" || part.type === "reasoning") return part.text;
  if (part.type === "tool-call") return `calls ${part.toolName} ${JSON.stringify(part.input)}`;
  if (part.type === "file" && part.filename) return `[file ${part.filename}]`;
  if (part.type !== "tool-result") return `[${part.type}]`;
  const { output, toolName } = part;
  if (output.type === "execution-denied") return `${toolName} was denied`;
  const label = `${toolName} ${output.type.startsWith("error") ? "failed" : "gave"}:`;
  if (output.type === "content") {
    const texts = output.value.map((item) => (item.type === "text" ? item.text : "[image]"));
    return `${label} ${texts.join("\n")}`;
  }
  const { value } = output;
  return `${label} ${typeof value === "string" ? value : JSON.stringify(value)}`;
}

function imagesIn(part: Part): number {
  // A model gets each page of a PDF as an image, and about as much again as text.
  if (part.type === "file") return "pages" in part ? 2 * Number(part.pages) : 1;
  if (part.type !== "tool-result" || part.output.type !== "content") return 0;
  return part.output.value.filter((item) => item.type !== "text").length;
}
