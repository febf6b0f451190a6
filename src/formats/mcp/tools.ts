import { AsyncLocalStorage } from "node:async_hooks";
import type { Tool as McpTool, Progress } from "@modelcontextprotocol/client";
import { z } from "zod";
import { defineTool, type Tool, withStructured } from "../../sdk/tool.js";
import type { ManagedServer } from "./managed-server.js";
import { callWithQuestions } from "./questions/index.js";
import { outputOfCall, outputOfResource } from "./results.js";
import { inputOf } from "./schema.js";

/** The server's own tools, with its name before theirs. */
export function toolsOf(managed: ManagedServer, readPermissions: readonly string[]): Tool[] {
  const { tools: only, exclude_tools: excluded = [] } = managed.server;
  return (managed.listing?.tools ?? [])
    .filter(({ name }) => (only?.includes(name) ?? true) && !excluded.includes(name))
    .filter(({ execution }) => execution?.taskSupport !== "required")
    .map((tool) => toolOf(tool, managed, readPermissions));
}

function toolOf(tool: McpTool, managed: ManagedServer, readPermissions: readonly string[]): Tool {
  const { name, inputSchema, annotations = {} } = tool;
  const readOnly = annotations.readOnlyHint === true;
  const idempotent = readOnly || annotations.idempotentHint === true;
  return defineTool({
    name: `${managed.server.name}_${name}`,
    description: tool.description ?? tool.title ?? annotations.title ?? name,
    input: inputOf(inputSchema),
    timeout: managed.server.timeout,
    readOnly,
    idempotent,
    // A tool that declares none counts as writing.
    permissions: readOnly ? readPermissions : undefined,
    async run(args, call) {
      const inCall = AsyncLocalStorage.snapshot();
      const onprogress = ({ progress: done, total, message }: Progress): void =>
        void inCall(() =>
          managed.ctx.services.emitProgress(message ?? name, total ? { done, total } : undefined),
        );
      const request = { tool, args: args as Record<string, unknown>, idempotent, onprogress };
      const result = await callWithQuestions(managed, request, call);
      return withStructured(outputOfCall(result), result.structuredContent);
    },
  });
}

/** Two tools through which the model reaches a server's resources, if it has any. */
export function resourceTools(managed: ManagedServer): Tool[] {
  if (!managed.listing?.hasResources) return [];
  const { name } = managed.server;
  const list = defineTool({
    name: "list_resources",
    description: `List the resources of ${name}, and the templates from which further URIs are made.`,
    input: z.object({ cursor: z.string().optional().describe("nextCursor of the page before") }),
    run: ({ cursor }, { signal }) =>
      managed.request(signal, async ({ client }, options) => {
        const [page, templates] = await Promise.all([
          client.request({ method: "resources/list", params: cursor ? { cursor } : {} }, options),
          cursor
            ? undefined
            : client.listResourceTemplates(undefined, options).catch(() => undefined),
        ]);
        return {
          resources: page.resources.map((one) => about(one.uri, one)),
          templates: templates?.resourceTemplates.map((one) => about(one.uriTemplate, one)),
          nextCursor: page.nextCursor,
        };
      }),
  });
  const read = defineTool({
    name: "read_resource",
    description: `Read a resource of ${name}.`,
    input: z.object({ uri: z.string() }),
    run: ({ uri }, { signal }) =>
      managed
        .request(signal, ({ client }, options) => client.readResource({ uri }, options))
        .then(outputOfResource),
  });
  return [list, read];
}

function about(uri: string, { name, description, mimeType }: Record<string, unknown>): object {
  return { uri, name, description, mimeType };
}
