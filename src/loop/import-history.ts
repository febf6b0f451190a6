// A history is what a caller says happened, so the hooks and guards see all of it as input.
import { attempt, codeOf, TenonError } from "../base/errors.js";
import { freeze, type Json } from "../base/json.js";
import { type Draft, entry } from "../log/events.js";
import type { Message } from "../sdk/messages.js";
import { addMarks } from "./calls/flow.js";
import { type History, type ResultPart, toArguments } from "./history.js";
import { firstTo, runHooks } from "./hooks/run-hooks.js";
import { type InputFile, inputOfMessage, messageOfInput } from "./input.js";
import { hideAllSecrets } from "./run-secrets.js";
import type { Scope } from "./scope.js";

/** The `id` that a hook's entries have when it saw an imported text. */
const IMPORTED = "imported";

/**
 * The entries that store `history`, once each of its texts has passed `beforeInput`. What the hooks
 * did goes in `draft`. If they refuse a text, the result says why.
 */
export function importHistory(
  scope: Scope,
  history: History,
  draft: Draft,
): Promise<Draft | TenonError> {
  return screenAll(scope, history, draft).catch((error) => {
    if (["input_denied", "guard_failed"].includes(codeOf(error))) return error;
    throw error;
  });
}

async function screenAll(scope: Scope, history: History, draft: Draft): Promise<Draft> {
  const { thread, journal } = scope;
  const entries: Draft = [];
  let texts = 0;
  for (const [index, given] of history.messages.entries()) {
    const message = await screened(hideAllSecrets(scope, given), async (text, files) => {
      const site = { key: `${thread.starts}.${IMPORTED}.${texts++}`, callId: IMPORTED, draft: [] };
      const attached = files && { files: files.map(({ part }) => part) };
      const input = { text, ...attached, imported: given.role };
      const chain = await journal.files.offer(history.files, () =>
        runHooks(scope, "beforeInput", input, site),
      );
      // Context is for a message that the model has yet to answer.
      draft.push(...(site.draft as Draft).filter(({ type }) => type !== "tenon.message.context"));
      if (chain.guardFailure) throw new TenonError("guard_failed", chain.guardFailure);
      const deny = firstTo(chain, "deny");
      if (!deny) return chain.input.text;
      const reason = `Denied by ${deny.plugin}: ${deny.value} (in message ${index + 1} of the history)`;
      throw new TenonError("input_denied", reason);
    });
    entries.push(entry(thread, "tenon.message.imported", { message }));
  }
  return entries;
}

/** The entries are stored with the next commit. */
export async function keepHistory(
  scope: Scope,
  { messages, files }: History,
  entries: Draft,
): Promise<void> {
  await scope.journal.files.save(files);
  // Nothing says what those tools read.
  if (messages.some(({ role }) => role === "tool"))
    addMarks(scope, ["outside", "private"], "an imported tool result");
  scope.journal.add(...entries);
}

/** Gives back a text as the hooks left it. */
type Screen = (text: string, files?: readonly InputFile[]) => Promise<string>;

/** The message with each of its texts screened. Arguments and results are screened as JSON. */
async function screened(given: Message, screen: Screen): Promise<Message> {
  if (given.role === "user") {
    const input = inputOfMessage(given);
    return messageOfInput(input, await screen(input.text, input.files));
  }
  const screenJson = async (value: unknown): Promise<Json> => {
    const left = await screen(JSON.stringify(value));
    return attempt(() => JSON.parse(left)) ?? left;
  };
  const screenPart = async <Part extends { type: string }>(part: Part): Promise<Part> =>
    "text" in part ? { ...part, text: await screen(String(part.text)) } : part;
  const screenOutput = async (output: ResultPart["output"]): Promise<object> => {
    if (output.type === "execution-denied") return output;
    if (output.type === "content")
      return { ...output, value: await inTurn(output.value, screenPart) };
    const { value } = output;
    return {
      ...output,
      value: await (typeof value === "string" ? screen(value) : screenJson(value)),
    };
  };
  const parts = await inTurn<Message["content"][number]>(given.content, async (part) => {
    if (part.type === "tool-call")
      return { ...part, input: toArguments(await screenJson(part.input)) };
    if (part.type !== "tool-result") return screenPart(part);
    return { ...part, output: await screenOutput(part.output) } as ResultPart;
  });
  return freeze({ ...given, content: parts } as Message);
}

async function inTurn<T>(items: readonly T[], change: (item: T) => Promise<T>): Promise<T[]> {
  const changed: T[] = [];
  for (const item of items) changed.push(await change(item));
  return changed;
}
