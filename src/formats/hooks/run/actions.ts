// The handlers that act outside the model: each yields what a command would.

import { isRecord, own } from "../../../base/json.js";
import type { Call, PluginContext } from "../../../sdk/index.js";
import { outputText } from "../../../sdk/tool.js";
import type { AdapterOptions } from "../../adapter.js";
import { legalName } from "../../mcp/server.js";
import { adviceFor, describeLack } from "../advice.js";
import type { HookFile } from "../parse.js";
import { fillLine, fillText, placesOf } from "../placeholders.js";
import type { ActionOf } from "../shapes.js";
import { mcpOriginOf } from "../tool-calls.js";
import type { Output } from "./replies.js";

export type Input = Record<string, unknown>;

export interface HookSetup {
  file: HookFile;
  adapter: AdapterOptions;
  ctx: PluginContext<unknown>;
  /** Warns, unless it has said the same before. */
  warnOnce(message: string): void;
}

const succeeded = (stdout: string): Output => ({ exitCode: 0, stdout, stderr: "" });

/** The input goes to standard input alone, so no text of a tool call is ever read by a shell. */
export async function runCommand(
  { file, adapter, ctx, warnOnce }: HookSetup,
  action: ActionOf<"command">,
  input: Input,
  signal: AbortSignal,
  envFile?: string,
): Promise<Output> {
  const { workspace, dataDir } = ctx;
  const places = { ...placesOf(adapter.root, workspace), CLAUDE_PLUGIN_DATA: dataDir };
  const given = Object.entries({ ...file.env, ...action.env });
  const env = {
    // A cache beside a script would change the hash in the lock.
    PYTHONDONTWRITEBYTECODE: "1",
    ...(envFile && { CLAUDE_ENV_FILE: envFile }),
    ...Object.fromEntries(given.map(([name, value]) => [name, fillText(value, places)])),
    ...places,
    ...(file.dialect === "claude" && { CLAUDECODE: "1" }),
    ...(file.dialect === "gemini" && { GEMINI_SESSION_ID: String(input.session_id) }),
  };
  const command = action.args
    ? [action.command, ...action.args].map((word) => fillText(word, places))
    : fillLine(action.command, places);
  const stdin = file.dialect === "opensage" ? undefined : `${JSON.stringify(input)}\n`;
  const output = await ctx.services.shell.run(command, { env, input: stdin, signal });

  const { exitCode } = output;
  const complaint = exitCode === 0 ? output.stderr : `${output.stdout}\n${output.stderr}`;
  const seen = [workspace, dataDir, adapter.readOnlyDir];
  const advice = adviceFor(adapter, { line: action.command, env, exitCode, complaint, seen });
  if (advice) warnOnce(`Its commands are confined, and ${advice}`);
  return output;
}

export async function post(
  { adapter, ctx, warnOnce }: HookSetup,
  action: ActionOf<"http">,
  input: Input,
  signal: AbortSignal,
): Promise<Output> {
  const visible = adapter.variables();
  const expand = (text: string): string =>
    text.replace(/\$\{(\w+)\}|\$(\w+)/g, (_, braced?: string, bare = "") => {
      const name = braced ?? bare;
      if (!action.allowedEnvVars.includes(name)) return "";
      if (Object.hasOwn(process.env, name) && !Object.hasOwn(visible, name))
        warnOnce(describeLack(adapter, [`env:${name}`]));
      return own(visible, name) ?? "";
    });
  const url = expand(action.url);
  if (!URL.canParse(url)) throw new Error("Its url is not a whole address.");
  const headers = new Headers({ "content-type": "application/json" });
  for (const [name, value] of Object.entries(action.headers)) {
    // What `Headers` throws would quote the value.
    headers.set(name, expand(value).replace(/[\r\n\0]/g, ""));
  }
  const body = JSON.stringify(input);
  const response = await ctx.services.fetch(url, { method: "POST", headers, body, signal });
  const text = await response.text();
  if (!response.ok) throw new Error(`The server answered with status ${response.status}.`);
  return succeeded(text);
}

/** The call passes the dispatcher, so it needs the plugin's permissions as any other does. */
export async function callTool(
  { adapter, ctx }: HookSetup,
  action: ActionOf<"mcp_tool">,
  input: Input,
  call: Call,
): Promise<Output> {
  const server = legalName(action.server.split(":").at(-1) ?? "");
  // By its name alone, "run" and "command" would put the text of a call in a shell's line.
  const tool = (await ctx.services.catalog.tools()).find(({ name, plugin }) => {
    const served = mcpOriginOf(name, plugin, adapter.bundleOf(plugin));
    return (
      served?.server === server &&
      `${server}_${served.name}` === legalName(`${server}_${action.tool}`)
    );
  });
  if (!tool) throw new Error(`No MCP server ${action.server} has a tool ${action.tool}.`);
  const { output, isError } = await call.tool(tool.name, fill(action.input, input) as Input);
  if (isError) throw new Error(outputText(output));
  return succeeded(outputText(output));
}

/** Fills each `${tool_input.path}` from the event's input. */
function fill(template: unknown, input: Input): unknown {
  if (Array.isArray(template)) return template.map((item) => fill(item, input));
  if (isRecord(template)) {
    return Object.fromEntries(Object.entries(template).map(([key, v]) => [key, fill(v, input)]));
  }
  if (typeof template !== "string") return template;
  return template.replace(/\$\{([\w.]+)\}/g, (_, path: string) => {
    const at = (value: unknown, key: string): unknown => own(Object(value), key);
    return outputText(path.split(".").reduce(at, input) ?? "");
  });
}
