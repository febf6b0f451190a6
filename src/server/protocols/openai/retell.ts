// A conversation that no thread holds is told to a new thread, as one message.
import { codeOf, messageOf } from "../../../base/errors.js";
import { assertWithinLimits, sizeOf, toInput } from "../../../loop/input.js";
import type { PromptPart } from "../../../sdk/messages.js";

export interface Turn {
  role: string;
  parts: PromptPart[];
}

type FilePart = Extract<PromptPart, { type: "file" }>;

export function isFile(part: PromptPart): part is FilePart {
  return part.type === "file";
}

export function textIn(parts: readonly PromptPart[]): string {
  return parts
    .flatMap((part) => (part.type === "text" ? part.text : []))
    .join("\n")
    .trim();
}

/** All that a client says is user input, which guards see, and which cannot pose as the agent's prompt. */
export function retell(earlier: readonly Turn[], last: readonly PromptPart[]): PromptPart[] {
  const text = (text: string): PromptPart => ({ type: "text", text });
  const now = last.some(isFile) ? [...last] : [text(textIn(last))];
  if (earlier.length === 0) return now;
  const notes = notesOnFiles(earlier, last);
  const told = earlier.flatMap(({ role, parts }) => [
    text(`<${role}>\n${textIn(parts)}`),
    ...parts.filter(isFile).map((file) => {
      const why = notes.get(file);
      return why ? text(`[A file was left out. ${why}]`) : file;
    }),
    text(`</${role}>`),
  ]);
  return [text("The conversation so far:"), ...told, text("\nThe user now says:"), ...now];
}

/**
 * Why an earlier file cannot go in the message, which has room for the newest. To refuse it would
 * end the conversation, since the client sends it again with each turn.
 */
function notesOnFiles(
  earlier: readonly Turn[],
  last: readonly PromptPart[],
): Map<FilePart, string> {
  const sizes = last.filter(isFile).map(({ data }) => sizeOf(data));
  const notes = new Map<FilePart, string>();
  for (const file of earlier.flatMap(({ parts }) => parts.filter(isFile)).reverse()) {
    const size = sizeOf(file.data);
    try {
      assertWithinLimits([...sizes, size]);
      toInput([file]);
      sizes.push(size);
    } catch (error) {
      notes.set(
        file,
        codeOf(error) === "too_large" ? "There is no room for it." : messageOf(error),
      );
    }
  }
  return notes;
}
