// Chooses the model. Where there is none, a script plays its part, and all else is real.
import { setTimeout as sleep } from "node:timers/promises";
import { wrapLanguageModel } from "ai";
import { scriptedModel } from "tenon-agent/testing";

const KEYS = ["ANTHROPIC_API_KEY", "OPENAI_API_KEY", "GEMINI_API_KEY", "OPENROUTER_API_KEY"];
const HELP =
  "I am a script that stands in for a model, so I know only one job. Tell me the number of an " +
  'order and what went wrong, such as "Order 1001 arrived broken", and attach a screenshot if ' +
  "you have one. I will then ask a member of staff to approve a refund. You can reload this " +
  "page while I write, and I will go on from where I was.";

// After an edited call, Tenon adds a message that tells the model so.
const isNote = ({ content }) => content[0]?.text?.includes("A person edited the call");

function reply(request) {
  const messages = request.messages.filter((message) => !isNote(message));
  const said = messages.findLast(({ role }) => role === "user").content;
  const reason = said.map(({ text }) => text ?? "").join("");
  const order = /\b\d{4}\b/.exec(reason)?.[0];
  if (!order) return HELP;

  const { type, toolName, output } = messages.at(-1).content.at(-1);
  if (type !== "tool-result") {
    const thanks = said.some(({ type }) => type === "file") ? "Thank you for the screenshot. " : "";
    return { text: `${thanks}Let me look up that order.`, calls: [{ name: "list_orders" }] };
  }
  if (toolName === "list_orders") {
    // Like a careless model, it asks even for an order that is not this customer's.
    const found = output.value.find(({ id }) => id === order);
    const amount = found ? Number((found.price - found.refunded).toFixed(2)) || found.price : 10;
    return {
      text: "I am sorry about that. I will ask for a refund.",
      calls: [{ name: "refund", args: { order, amount, reason } }],
    };
  }
  const paid = /"paid\\?":([\d.]+)/.exec(JSON.stringify(output))?.[1];
  if (!paid) return "I am sorry, but I could not refund that order.";
  return `We have paid $${Number(paid).toFixed(2)} back for order ${order}.`;
}

/** Gives a word at a time, at about a real model's pace. */
async function* slowly(parts) {
  for await (const part of parts) yield await sleep(50, part);
}

const script = wrapLanguageModel({
  model: scriptedModel(reply),
  middleware: {
    specificationVersion: "v3",
    wrapStream: async ({ doStream }) => ({
      stream: ReadableStream.from(slowly((await doStream()).stream)),
    }),
  },
});

const name = process.env.MODEL || (KEYS.some((key) => process.env[key]) ? undefined : "script");
if (name === "script") console.log("A script stands in for the model.");

/** If it is `undefined`, Tenon chooses a model by the key. */
export const model = name === "script" ? script : name;
