// Every method of `ctx.services`. Made from this: the stubs in a confined plugin's process, the
// host's checks of its requests, the refusal of misspelt options, and what a replay may not do.
import { z } from "zod";
import { isRecord, type Json } from "../../base/json.js";
import { atMost } from "../../base/strict.js";
import type { Invocation } from "../../extensions.js";
import type { Models, Services } from "../../sdk/services.js";
import {
  argument,
  fetchInit,
  fileData,
  object,
  options,
  type Parameter,
  signal,
  storedValue,
} from "./parameters.js";

/** The host's side of the services. A schema cannot leave its process, so `generate` takes none. */
export type HostServices = Omit<Services, "models"> & {
  models: Pick<Invocation, "generate"> & Pick<Models, "embed">;
};

export interface Method<Params = readonly Parameter[]> {
  /** The host checks that the plugin holds it before the method runs, unless `per` is set. */
  needs: "nothing" | "fs:read" | "fs:write" | "net" | "shell" | "model" | "subagent";
  /** The implementation asks the policy about each of these, since only it can resolve them. */
  per?: "path" | "host" | "command" | "model call";
  params: Params;
  /** How the result reaches a confined plugin. It does not wait for `nothing`. */
  returns?: "json" | "nothing" | "bytes" | "response" | "socket" | "child";
  /** Which bound on a confined plugin the call counts against. */
  limit?: "output" | "files" | "commands";
}

type AnyFunction = (...args: never[]) => unknown;
type ParamsOf<Args> = { readonly [At in keyof Args]-?: Parameter<Args[At]> };
type Rows<Group, Prefix extends string = ""> = {
  [Key in keyof Group & string]: Group[Key] extends AnyFunction
    ? { name: `${Prefix}${Key}`; method: Method<ParamsOf<Parameters<Group[Key]>>> }
    : Rows<Group[Key], `${Key}.`>;
}[keyof Group & string];
/** One row for each method of the public type, with parameters that fit its own. */
type Table = { [Row in Rows<HostServices> as Row["name"]]: Row["method"] };

const MOST_VARIABLES = 1000;

const text = z.string();
const number = z.number().optional();
export const record = z.custom<Record<string, Json>>(isRecord, "expected an object");

const key = argument("key", text);
const path = argument("path", text);
const command = argument("command", z.union([text, z.array(text)]));
const spawnOptions = {
  cwd: text.optional(),
  env: atMost(MOST_VARIABLES, z.record(text, text)).optional(),
  signal,
};
const runOptions = options(
  { ...spawnOptions, input: text.optional(), timeout: number },
  // JSON has no Infinity.
  (given) => (given.timeout === Infinity ? { ...given, timeout: undefined } : given),
);
const amount = argument("amount", z.object({ done: z.number(), total: z.number() }).optional());
const modelRequest = {
  ...object({
    role: text,
    system: text,
    messages: z.array(z.custom<never>()),
    jsonSchema: z.record(text, z.unknown()).optional(),
    maxOutputTokens: z.int().positive().optional(),
    tools: z.array(z.object({ name: text, description: text, inputSchema: record })).optional(),
  }),
  // As the plugin writes it. Its own process makes the request above from these.
  options: ["role", "system", "prompt", "messages", "output", "maxOutputTokens", "tools"],
};
/** The store checks the request. */
const vectorRequest = argument("request", z.unknown().optional()) as Parameter<never>;

const reads = { needs: "fs:read", per: "path" } as const;
const writes = { needs: "fs:write", per: "path" } as const;
const connects = { needs: "net", per: "host" } as const;
const runs = { needs: "shell", per: "command", limit: "commands" } as const;
const callsModel = { needs: "model", per: "model call" } as const;

const TABLE: Table = {
  "policy.check": { needs: "nothing", params: [argument("permission", text)] },
  emitProgress: {
    needs: "nothing",
    params: [argument("message", text, String), amount],
    returns: "nothing",
    limit: "output",
  },

  "catalog.tools": { needs: "nothing", params: [] },
  "catalog.subagents": { needs: "nothing", params: [] },
  "catalog.workflows": { needs: "nothing", params: [] },
  "catalog.skills": { needs: "nothing", params: [] },
  "catalog.readSkill": { needs: "fs:read", params: [argument("name", text)] },

  "persistence.get": { needs: "nothing", params: [key] },
  "persistence.set": { needs: "nothing", params: [key, storedValue, options({ ttl: number })] },
  "persistence.delete": { needs: "nothing", params: [key] },
  "persistence.list": { needs: "nothing", params: [argument("prefix", text.optional())] },
  "persistence.increment": { needs: "nothing", params: [key, argument("by", number)] },

  "vectorStore.upsert": { needs: "nothing", params: [vectorRequest] },
  "vectorStore.get": { needs: "nothing", params: [vectorRequest] },
  "vectorStore.search": { needs: "nothing", params: [vectorRequest] },
  "vectorStore.list": { needs: "nothing", params: [vectorRequest] },
  "vectorStore.count": { needs: "nothing", params: [vectorRequest] },
  "vectorStore.delete": { needs: "nothing", params: [vectorRequest] },

  "models.generate": { ...callsModel, params: [modelRequest] },
  "models.embed": {
    ...callsModel,
    params: [options({ role: text.optional(), values: z.array(text) })],
  },

  "fs.readFile": { ...reads, params: [path], limit: "files" },
  "fs.readBytes": { ...reads, params: [path], returns: "bytes", limit: "files" },
  "fs.stat": { ...reads, params: [path] },
  "fs.list": { ...reads, params: [path] },
  "fs.glob": {
    ...reads,
    params: [
      argument("pattern", text),
      options({ cwd: text.optional(), ignore: z.array(text).optional() }),
    ],
    limit: "files",
  },
  "fs.writeFile": { ...writes, params: [path, fileData] },
  "fs.mkdir": { ...writes, params: [path] },
  "fs.remove": { ...writes, params: [path] },
  "fs.rename": { ...writes, params: [argument("from", text), argument("to", text)] },

  fetch: { ...connects, params: [argument("url", text), fetchInit], returns: "response" },
  connect: { ...connects, params: [object({ host: text, port: z.number() })], returns: "socket" },

  "shell.run": { ...runs, params: [command, runOptions] },
  "shell.spawn": { ...runs, params: [command, options(spawnOptions)], returns: "child" },
};

export const METHODS: readonly [name: string, method: Method][] = Object.entries(TABLE);

export type Implementation = (...args: unknown[]) => Promise<unknown>;

export function implementationOf(services: Services | HostServices, name: string): Implementation {
  const [group = name, key] = name.split(".");
  const found = Reflect.get(services, group);
  return key ? found[key].bind(found) : found;
}

/** Services that have, for each row of the table, the function that `make` gives. */
export function buildServices<Made extends Services | HostServices>(
  make: (name: string, method: Method) => Implementation,
): Made {
  const services: Record<string, object> = {};
  for (const [name, method] of METHODS) {
    const [group = name, key] = name.split(".");
    const made = make(name, method);
    services[group] = key ? { ...services[group], [key]: made } : made;
  }
  return services as Made;
}
