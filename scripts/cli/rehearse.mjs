// Runs the command once, on a small agent, so that it keeps what V8 has compiled by then. Code for
// the whole script would take longer to load than most of it takes to compile.
import { execFile } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";

const COMMAND = fileURLToPath(new URL("../../dist/cli/launch.js", import.meta.url));

const PLUGIN = `
  import { definePlugin, defineTool } from "tenon-agent";
  import { z } from "zod";
  const input = z.object({ text: z.string() });
  export default definePlugin({ name: "echo", version: "1.0.0" }, () => ({
    tools: [defineTool({ name: "echo", description: "Echo", input, run: ({ text }) => text })],
  }));`;

const configFor = (port) => `
providers:
  own: { type: openai-compatible, base_url: "http://127.0.0.1:${port}" }
models: { default: "own:model" }
plugins:
  enabled: [echo]
  trust: { echo: trusted }
`;

function answer(request, response) {
  const chunk = { choices: [{ delta: { content: "Done." }, finish_reason: "stop" }] };
  request.resume();
  response.end(`data: ${JSON.stringify(chunk)}\n\n`);
}

export async function rehearse() {
  const dir = mkdtempSync(join(tmpdir(), "tenon-build-"));
  const model = createServer(answer);
  try {
    await once(model.listen(0, "127.0.0.1"), "listening");
    mkdirSync(join(dir, "plugins"));
    writeFileSync(join(dir, "plugins/echo.ts"), PLUGIN);
    writeFileSync(join(dir, "tenon.yaml"), configFor(model.address().port));
    // None of the builder's keys, plugins or Node options takes part.
    const options = { cwd: dir, env: { PATH: process.env.PATH, HOME: dir }, timeout: 120_000 };
    await promisify(execFile)(process.execPath, [COMMAND, "run", "Go."], options);
  } catch (error) {
    console.error(`The command will start more slowly, as its trial run failed: ${error.message}`);
  } finally {
    model.close();
    rmSync(dir, { recursive: true, force: true });
  }
}
