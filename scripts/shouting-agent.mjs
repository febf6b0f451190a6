// What the checks of an installed Tenon share: a tarball, and an agent with one plugin to run on it.
import { execFile } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:http";
import { join } from "node:path";
import { promisify } from "node:util";

export const PLUGIN = `
import { definePlugin, defineTool } from "tenon-agent";
import { z } from "zod";

export default definePlugin({ name: "shout", version: "1.0.0" }, () => ({
  tools: [
    defineTool({
      name: "shout",
      description: "Say it louder",
      input: z.object({ text: z.string() }),
      // A confined plugin does not see the host's variables.
      run: ({ text }: { text: string }): string =>
        text.toUpperCase() + (process.env.TENON_HOME ? " in process" : " confined"),
    }),
  ],
}));
`;

/** A model that calls the tool, and then repeats what the tool said. */
export async function startModel() {
  const model = createServer(async (request, response) => {
    const last = JSON.parse(Buffer.concat(await request.toArray())).messages.at(-1);
    const call = {
      index: 0,
      id: "c1",
      function: { name: "shout", arguments: '{"text":"it works"}' },
    };
    const choice =
      last.role === "tool"
        ? { delta: { content: last.content }, finish_reason: "stop" }
        : { delta: { tool_calls: [call] }, finish_reason: "tool_calls" };
    response.writeHead(200, { "content-type": "text/event-stream" });
    response.end(
      `data: ${JSON.stringify({ choices: [{ index: 0, ...choice }] })}\n\ndata: [DONE]\n\n`,
    );
  });
  await once(model.listen(0, "127.0.0.1"), "listening");
  return model;
}

export function configOf(model, trust) {
  return JSON.stringify({
    name: "shop",
    providers: {
      lab: { type: "openai-compatible", base_url: `http://127.0.0.1:${model.address().port}/v1` },
    },
    models: { default: "lab:scripted" },
    plugins: { enabled: ["shout"], trust: { shout: trust } },
  });
}

/** Builds the clone, and gives the path of its tarball. */
export async function pack(cwd, into) {
  const { stdout } = await promisify(execFile)("npm", ["pack", "--pack-destination", into], {
    cwd,
  });
  return join(into, stdout.trim().split("\n").at(-1));
}
