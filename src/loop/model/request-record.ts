import { sha256 } from "../../base/hash.js";
import { type Entry, entry } from "../../log/events.js";
import { diff, type Edit, withoutOld } from "../../log/patch.js";
import type { Setup, Thread } from "../../log/thread.js";
import type { Chain } from "../hooks/run-hooks.js";
import type { Scope } from "../scope.js";
import type { ModelCall } from "./source.js";

/** As it was given, so that an unchanged one is known by identity, without a look inside. */
const lastSetups = new WeakMap<Thread, Setup & { run: number }>();

/** What it takes to rebuild a request from the log. For most steps, that is next to nothing. */
export function requestEntry(
  scope: Scope,
  call: ModelCall,
  { input, changes }: Chain<"beforeModel">,
  isCut = false,
): Entry {
  const { thread, secrets } = scope;
  const { model, system, tools, messages } = input;
  const { plugin, key } = call;
  if (plugin) {
    const text = secrets.mask(
      JSON.stringify([system, messages.map(({ role, content }) => [role, content])]),
    );
    const digest = sha256(text).slice(0, 16);
    return entry(thread, "tenon.model.requested", {
      model,
      purpose: "plugin",
      plugin,
      key,
      digest,
    });
  }

  const last = lastSetups.get(thread);
  lastSetups.set(thread, { system, tools, run: thread.starts });
  // Between two runs, another process may have logged a setup of its own.
  const same =
    last?.run === thread.starts &&
    last.system === system &&
    last.tools.length === tools.length &&
    tools.every((tool, index) => tool === last.tools[index]);
  const setup = same ? undefined : patchFrom(thread.setup, secrets.maskIfNeeded({ system, tools }));
  const rewritten = changes.some(({ change }) => change.messages);
  const patch = rewritten ? patchFrom(thread.messages, messages) : undefined;
  return entry(thread, "tenon.model.requested", {
    model,
    purpose: "agent",
    setup,
    patch,
    cut: isCut || undefined,
  });
}

function patchFrom(before: unknown, after: unknown): Edit[] | undefined {
  const patch = diff(before, after, []).map(withoutOld);
  return patch.length > 0 ? patch : undefined;
}
