import { z } from "zod";
import { address, seconds, word } from "./fields.js";

const oauth = z
  .strictObject({
    grant: z
      .enum(["authorization_code", "client_credentials"])
      .optional()
      .describe("The default is client_credentials with a secret or a key, and else a login."),
    client_id: word.optional().describe("Without one, a login registers Tenon with the server."),
    client_secret: word.optional().describe("Write ${VAR} to keep it out of the file."),
    private_key: word.optional().describe("A PKCS#8 key in PEM form, instead of a secret."),
    algorithm: word.optional().describe("How private_key signs. The default is RS256."),
    scope: word.optional().describe("Scopes to ask for, with spaces between them."),
    issuer: address.optional().describe("The only authorization server that may be used."),
    redirect_port: z.int().min(1).max(65535).optional().describe("Where a login comes back to."),
  })
  .refine(
    ({ client_id, client_secret, private_key }) => client_id || !(client_secret || private_key),
    "needs client_id too.",
  )
  .refine(
    ({ grant, client_secret, private_key }) =>
      grant !== "client_credentials" || client_secret || private_key,
    "client_credentials needs client_secret or private_key.",
  )
  .refine(
    ({ grant, private_key }) => !(grant === "authorization_code" && private_key),
    "private_key serves client_credentials only.",
  );

const server = z
  .strictObject({
    name: word.max(48).describe("The prefix of the server's tools."),
    url: address
      .refine((text) => !/^\w+:\/\/[^/?#]*@/.test(text), "cannot hold a password. Use headers.")
      .optional()
      .describe("The address of a remote server."),
    command: z.array(z.string()).min(1).optional().describe("A program and its arguments."),
    headers: z.record(z.string(), z.string()).optional().describe("HTTP headers, with url."),
    oauth: oauth.optional().describe("How to get a token, with url."),
    env: z.record(z.string(), z.string()).optional().describe("Variables, with command."),
    cwd: word.optional().describe("Where command starts. The default is the agent folder."),
    exclude_tools: z.array(word).optional().describe("The tools to leave out."),
    tools: z.array(word).optional().describe("The tools to take, by the server's names for them."),
    timeout: seconds.optional().describe("Seconds for a call. The default is tools.timeout."),
    discovery_timeout: seconds
      .optional()
      .describe("Seconds to connect and list the tools. The default is 20."),
  })
  .superRefine((given, context) => {
    const fail = (message: string, ...path: string[]): void =>
      context.addIssue({ code: "custom", path, message });
    if (!given.url === !given.command) return fail("needs exactly one of url and command.");
    for (const key of given.url ? (["env", "cwd"] as const) : (["headers", "oauth"] as const)) {
      if (given[key]) fail(`has no use with ${given.url ? "url" : "command"}. Remove it.`, key);
    }
  });

export const mcpServers = z.array(server).superRefine((servers, context) => {
  for (const [index, { name }] of servers.entries()) {
    if (servers.findIndex((other) => other.name === name) === index) continue;
    const message = `another server is named "${name}". Rename one.`;
    context.addIssue({ code: "custom", path: [index, "name"], message });
  }
});

const scalar = z.union([z.string(), z.number(), z.boolean()], "must be text.");
const names = z.array(z.string()).optional();

/** One entry of `mcpServers`. The entry of `mcp_servers` that it becomes is checked as well. */
export const pastedServer = z.object({
  type: z.string().optional().describe("Tenon finds the transport by itself."),
  command: z.string().optional().describe("A program."),
  args: z.array(scalar).optional().describe("Its arguments."),
  env: z.record(z.string(), scalar).optional().describe("Variables, with command."),
  cwd: z.string().optional().describe("Where command starts."),
  url: z.string().optional().describe("The address of a remote server."),
  httpUrl: z.string().optional().describe("The same as url."),
  serverUrl: z.string().optional().describe("The same as url."),
  headers: z.record(z.string(), z.string()).optional().describe("HTTP headers, with url."),
  oauth: z
    .object({
      enabled: z.boolean().optional().describe("Tenon logs in if the server asks."),
      clientId: z.string().optional().describe("The id of a registered client."),
      clientSecret: z.string().optional().describe("That client's secret."),
      scopes: z
        .union([z.string(), z.array(z.string())])
        .optional()
        .describe("Scopes to ask for."),
      callbackPort: z.int().optional().describe("Where a login comes back to."),
    })
    .optional()
    .describe("How to log in, with url."),
  timeout: z
    .number()
    .positive()
    .optional()
    .describe("Milliseconds for a call; below 1000, seconds."),
  includeTools: names.describe("The tools to take."),
  excludeTools: names.describe("The tools to leave out."),
  disabledTools: names.describe("The same as excludeTools."),
  disabled: z.boolean().optional().describe("true leaves the server out."),
  enabled: z.boolean().optional().describe("false leaves the server out."),
});

export const pastedServers = z
  .record(z.string(), pastedServer.loose())
  .optional()
  .describe("MCP servers by name, as other products write them.");
