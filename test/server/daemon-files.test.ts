import { createHash } from "node:crypto";
import OpenAI from "openai";
import { expect, test } from "vitest";
import { pdf, png } from "../support/providers/images.js";
import { daemon, THREADS } from "./daemon-support.js";

const PNG = png(3, 2);
const PDF = pdf("Order 81");
/** About 9 MB. */
const LARGE = png(3000, 3000, { stored: true });
const idOf = (base64) => createHash("sha256").update(base64, "base64").digest("hex");
const text = (text) => ({ type: "text", text });
const file = (data) => ({ type: "file", data });
const filesIn = ({ messages }) =>
  messages.flatMap(({ content }) => content.flatMap(({ data }) => (data ? idOf(data) : [])));

test("a message's files reach the model, and only the thread's owner reads them back", async () => {
  const api = await daemon({ script: ["One.", "Two.", "Hello."] });
  const [ann, bob] = [api.as("ann-key"), api.as("bob-key")];
  const thread = await ann.begin([text("Look."), file(LARGE)]);
  await ann.finish(thread);
  const { body } = await ann.post(`${thread}/runs`, { message: [file(PDF)] });
  await ann.finish(thread, body.after);
  expect(filesIn(api.model.requests[1])).toEqual([LARGE, PDF].map(idOf));

  const response = await ann.request(`${thread}/files/${idOf(PDF)}`);
  expect(Buffer.from(await response.arrayBuffer()).toString("base64")).toBe(PDF);
  expect(Object.fromEntries(response.headers)).toMatchObject({
    "content-type": "application/pdf",
    "content-disposition": "attachment",
    "content-security-policy": expect.stringContaining("sandbox"),
    "x-content-type-options": "nosniff",
  });
  for (const path of [thread, await bob.begin()])
    expect((await bob.get(`${path}/files/${idOf(PDF)}`)).status).toBe(404);
  expect((await ann.get(`${thread}/files/%00`)).status).toBe(404);
});

test("a message that is refused says why, and leaves no thread", async () => {
  const api = await daemon();
  for (const [message, status, words] of [
    [[file("http://files.test/a.png")], 400, "fetches no URL"],
    [[{ type: "image", image: PNG }], 400, "text and file parts"],
    [[], 400, "not empty"],
    [[file(LARGE), file(png(1100, 1100, { stored: true }))], 413, "10 MB in all"],
    ["x".repeat(5_000_000), 413, "4 MiB"],
  ]) {
    const { status: got, body } = await api.post(THREADS, { message });
    expect([got, body.error.message]).toEqual([status, expect.stringContaining(words)]);
  }
  expect((await api.get(THREADS)).body.threads).toEqual([]);
});

const image = (data) => ({
  type: "image_url",
  image_url: { url: `data:image/png;base64,${data}` },
});
const user = (...content) => ({ role: "user", content });

async function chat() {
  const api = await daemon({ script: () => "Seen." });
  const openai = new OpenAI({ baseURL: `${api.origin}/v1`, apiKey: "ann-key" });
  const say = async (...messages) => {
    const asked = openai.chat.completions.create({ model: "agent", messages });
    return (await asked.withResponse()).response.headers.get("x-tenon-thread");
  };
  return { say, last: () => api.model.requests.at(-1) };
}
const SEEN = { role: "assistant", content: "Seen." };

test("the openai package goes on in one thread, unless an earlier file differs", async () => {
  const { say, last } = await chat();
  const document = { type: "file", file: { filename: "a.pdf", file_data: PDF } };
  const thread = await say(user(image(PNG)));
  expect(await say(user(image(PNG)), SEEN, user(text("And this?"), document))).toBe(thread);
  expect(filesIn(last())).toEqual([PNG, PDF].map(idOf));

  const first = await say(user(text("Hi"), image(PNG)));
  expect(await say(user(text("Hi"), image(png(1, 1))), SEEN, user(text("Well?")))).not.toBe(first);
  expect(filesIn(last())).toEqual([idOf(png(1, 1))]);
});

test("of a history that no thread has, the files that cannot be sent become notes", async () => {
  const { say, last } = await chat();
  const linked = { type: "image_url", image_url: { url: "https://files.test/a.png" } };
  await say(user(linked, image(LARGE), image(PNG)), SEEN, user(text("Compare."), image(LARGE)));
  expect(filesIn(last())).toEqual([PNG, LARGE].map(idOf));
  const words = last().messages[0].content.map(({ text }) => text ?? "");
  expect(words.join("")).toMatch(/fetches no URL.*no room for it.*now says:\nCompare\.$/s);

  await expect(say(user(linked))).rejects.toThrow("fetches no URL");
  await expect(say(user({ type: "file", file: { file_id: "f" } }))).rejects.toThrow("no file_id");
});
