import { freeze, type Json } from "../../base/json.js";
import type { Secrets } from "../../base/secrets.js";
import type { RegisteredHook } from "../../extensions.js";
import { type Draft, entry } from "../../log/events.js";
import { compacted, summaryMessage, userMessage } from "../../log/messages.js";
import { diff, type Edit, withoutOld } from "../../log/patch.js";
import type { Message } from "../../sdk/messages.js";
import { keptOf, type Scope } from "../scope.js";
import type { Change } from "./results.js";

/**
 * Carries out the changes that mean the same in every hook: rewrites, `compact`, `context` and
 * `stop`. Returns the input for the next hook.
 */
export function applyEffects<Input extends object>(
  scope: Scope,
  plugin: string,
  input: Input,
  change: Change,
  draft: Draft,
): Input {
  const { thread, journal } = scope;
  const rewrites = Object.entries(change).filter(([field]) => field in input);
  const next: Input & { messages?: readonly Message[]; purpose?: string } = {
    ...input,
    ...Object.fromEntries(rewrites),
  };
  // A plugin's own request is no part of the thread, so what is added to it stays out of the view.
  const lasting = next.purpose !== "plugin";

  if (change.compact) {
    const { through, summary } = change.compact;
    const data = { through, message: summaryMessage(summary), plugin, ...keptOf(scope) };
    if (next.messages) next.messages = compacted(next.messages, data);
    if (lasting) draft.push(entry(thread, "tenon.thread.compacted", data));
  }
  if (change.context) {
    const message = userMessage(change.context);
    if (next.messages) next.messages = [...next.messages, message];
    if (lasting) draft.push(entry(thread, "tenon.message.context", { message, plugin }));
  }
  if (change.stop) {
    // The budget is the whole tree's, so a limit ends the root wherever it was reached.
    const target = change.stop.status === "limit" ? journal.tree.root : thread;
    draft.push(entry(target, "tenon.run.stopping", { ...change.stop, plugin }));
  }
  return freeze(next);
}

/** The patch that goes in the log for what one hook returned. */
export function patchOf(
  hook: RegisteredHook,
  input: object,
  change: Change,
  secrets: Secrets,
): Edit[] {
  return Object.entries(change).flatMap(([field, value]): Edit[] => {
    if (field in input) {
      // Masked first: a splice could cut a secret in two, and its offsets must fit the stored text.
      const stored = (given: unknown): unknown =>
        field === "messages" ? given : secrets.maskIfNeeded(given);
      const edits = diff(stored(Reflect.get(input, field)), stored(value), [field]);
      if (hook.guard) return edits.map(withoutOldText);
      // Old messages are in the log, and a hook that trims the history would store them at each step.
      return field === "messages" ? edits.map(withoutOld) : edits;
    }
    // A supplied result or response is stored later, once the guards have seen it.
    const supplied = field === "result" || field === "response";
    return [supplied ? { path: [field] } : { path: [field], new: value as Json }];
  });
}

/** The name of a key that was removed is old text too. */
function withoutOldText({ old: _, ...edit }: Edit): Edit {
  const path = edit.new === undefined ? edit.path.slice(0, -1) : edit.path;
  return { ...edit, path, withheld: true };
}

/** The patches and errors of earlier hooks may hold the very text that a guard took from `fields`. */
export function withhold(earlier: Draft, fields: readonly unknown[]): void {
  if (fields.length === 0) return;
  for (const { type, data } of earlier) {
    if (type === "tenon.hook.failed" || type === "tenon.plugin.quarantined") {
      data.message = "The error is withheld, since it may quote text that was removed.";
    } else if (type === "tenon.hook.changed") {
      data.patch = data.patch.map((edit) =>
        fields.includes(edit.path[0]) ? { path: edit.path.slice(0, 1), withheld: true } : edit,
      );
    }
  }
}
