// A server on the official SDK whose tools ask. Run as a program, it serves over stdio.
import { appendFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import {
  inputRequired,
  McpServer,
  UrlElicitationRequiredError,
} from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";
import { z } from "zod";

const properties = {
  seats: { type: "integer", minimum: 1, maximum: 9 },
  meal: { type: "string", oneOf: [{ const: "v", title: "Vegan" }], default: "v" },
  mail: { type: "string", format: "email" },
};
const said = (value) => ({ content: [{ type: "text", text: JSON.stringify(value) }] });
const url = "https://pay.example.org/1";
let hasSignedIn = false;

export function askingServer(note = () => {}) {
  const server = new McpServer({ name: "asking", version: "1" });
  const inputSchema = z.object({ who: z.string().default("you"), wait: z.number().default(0) });
  const ask =
    (question) =>
    async ({ who, wait }, { mcpReq }) => {
      if (mcpReq.inputResponses) return said([who, mcpReq.inputResponses.it]);
      note(who);
      await sleep(wait);
      // For a client of an earlier revision, the SDK makes this a request of the server's own.
      return inputRequired({ inputRequests: { it: question(who) } });
    };
  const form = (wanted) => (who) =>
    inputRequired.elicit({
      message: `Book for ${who}?`,
      requestedSchema: { type: "object", properties: wanted, required: ["seats"] },
    });
  const short = ask(form({ seats: properties.seats }));
  server.registerTool("form", { inputSchema }, ask(form(properties)));
  server.registerTool("book", { inputSchema }, short);
  server.registerTool("look", { inputSchema, annotations: { readOnlyHint: true } }, short);
  server.registerTool(
    "pay",
    { inputSchema },
    ask(() => inputRequired.elicitUrl({ message: "Pay.", url })),
  );
  server.registerTool("locked", {}, () => {
    if (hasSignedIn) return said("open");
    hasSignedIn = true;
    throw new UrlElicitationRequiredError([
      { mode: "url", message: "Sign in.", url, elicitationId: "1" },
    ]);
  });
  return server;
}

if (process.argv[2] === "stdio")
  serveStdio(() => askingServer((who) => appendFileSync("calls", `${who} `)));
