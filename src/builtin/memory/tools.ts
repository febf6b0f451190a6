import { z } from "zod";
import { type Call, defineTool, type Persistence, type Tool } from "../../sdk/index.js";
import { type Fact, type Facts, factTags, factText, ownerOf } from "./facts.js";

export const RECALLED = 5;

/** A plugin that may not read the conversation may not read or change what is kept of it. */
const permissions = ["hooks"];
const MONTH = 30 * 24 * 60 * 60;

/** Set when a run has forgotten a fact. Not in a thread's state, which a subagent does not share. */
export const forgotKey = ({ rootThreadId }: Pick<Call, "rootThreadId">): string =>
  `forgot:${rootThreadId}`;

const id = z.string().max(100).describe("The id that recall gives");

export function showFacts(facts: Fact[]): string {
  const line = ({ id, updatedAt, text, tags }: Fact): string =>
    `- ${JSON.stringify(text)} (${[`id ${id}`, updatedAt.slice(0, 10), ...tags].join(", ")})`;
  return facts.map(line).join("\n");
}

export function memoryTools(facts: Facts, persistence: Persistence): Tool[] {
  async function find(wanted: string, call: Call): Promise<Fact> {
    const fact = await facts.get(ownerOf(call.metadata), wanted);
    if (!fact) throw new Error(`No memory has the id "${wanted}". Find it with recall.`);
    return fact;
  }

  return [
    defineTool({
      name: "remember",
      description: "Keep a fact for later conversations with this user.",
      input: z.strictObject({
        text: factText.describe("One sentence that stands alone"),
        tags: factTags.default([]),
      }),
      permissions,
      idempotent: true,
      async run(fact, call) {
        const [saved] = await facts.save(ownerOf(call.metadata), [{ ...fact, replaces: [] }]);
        return `Remembered, with the id ${saved}.`;
      },
    }),
    defineTool({
      name: "recall",
      description: "Search your memory of this user. With no query, list the newest facts.",
      input: z.strictObject({
        query: z.string().default(""),
        tags: factTags.default([]).describe("Only facts with one of these"),
        limit: z.int().min(1).max(50).default(RECALLED),
      }),
      permissions,
      idempotent: true,
      readOnly: true,
      async run({ query, tags, limit }, call) {
        const owner = ownerOf(call.metadata);
        const found = query.trim()
          ? await facts.recall(owner, query, tags, limit)
          : await facts.list(owner, tags, limit);
        return showFacts(found) || "Nothing found.";
      },
    }),
    defineTool({
      name: "update_memory",
      description: "Replace a remembered fact that is wrong or out of date.",
      input: z.strictObject({ id, text: factText, tags: factTags.optional() }),
      permissions,
      async run({ id, text, tags }, call) {
        const old = await find(id, call);
        const fact = { text, tags: tags ?? old.tags, replaces: [id] };
        const [saved] = await facts.save(ownerOf(call.metadata), [fact]);
        return `Updated. Its id is now ${saved}.`;
      },
    }),
    defineTool({
      name: "forget",
      description: "Delete a remembered fact for good.",
      input: z.strictObject({ id }),
      permissions,
      async run({ id }, call) {
        await find(id, call);
        // The message that asked for this names the fact, and must not bring it back.
        await persistence.set(forgotKey(call), true, { ttl: MONTH });
        await facts.forget(ownerOf(call.metadata), [id]);
        return "Forgotten.";
      },
    }),
  ];
}
