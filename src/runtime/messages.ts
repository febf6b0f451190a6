import { isQuiet } from "../log/events.js";
import { type UIMessage, UIMessages } from "../log/ui-messages.js";
import type { Store } from "../store/store.js";
import type { Runs } from "./runs.js";
import { findThread } from "./threads.js";

/** A thread as people may see it. Each file is a `data:` URL, which a page shows with no sign-in. */
export async function messagesOf(store: Store, runs: Runs, given: string): Promise<UIMessage[]> {
  const { id, lastRun } = await findThread(store, given);
  const fold = new UIMessages();
  const reader = runs.reader(id);
  try {
    for (const row of await store.read(id)) {
      if (!isQuiet(row.type)) fold.apply(await reader.show(row));
    }
  } finally {
    reader.close();
  }

  const messages = fold.placed.map(({ message }) => structuredClone(message));
  for (const part of messages.flatMap(({ parts }) => parts)) {
    if (part.type !== "file") continue;
    const bytes = (await store.files.get(id, part.url)) ?? [];
    part.url = `data:${part.mediaType};base64,${Buffer.from(bytes).toString("base64")}`;
  }
  const last = messages.at(-1)?.metadata;
  if (last?.status === "running" && lastRun === "interrupted") last.status = lastRun;
  return messages;
}
