// Writes src/client/routes.ts from the server's OpenAPI document, so that the client's types need
// nothing of the server's: `npm run docs`.
import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { fileURLToPath } from "node:url";
import { routes } from "../dist/server/routes/index.js";
import { describeRoutes } from "../dist/server/routes/openapi.js";

export const FILE = fileURLToPath(new URL("../src/client/routes.ts", import.meta.url));

const JSON_TYPE = "application/json";
const quoted = (value) => JSON.stringify(value);
const comment = (text) => (text ? `/** ${text} */\n` : "");

function typeOf(schema) {
  const choices = schema.anyOf ?? schema.oneOf;
  if (choices) return choices.map(typeOf).join(" | ");
  if (schema.allOf) return schema.allOf.map((part) => `(${typeOf(part)})`).join(" & ");
  if ("const" in schema) return quoted(schema.const);
  if (schema.enum) return schema.enum.map(quoted).join(" | ");
  if (Array.isArray(schema.type))
    return schema.type.map((type) => typeOf({ ...schema, type })).join(" | ");
  if (schema.type === "array") return `(${typeOf(schema.items || {})})[]`;
  if (schema.type === "object") return objectOf(schema);
  return schema.type === "integer" ? "number" : (schema.type ?? "unknown");
}

function objectOf({ properties = {}, required = [], additionalProperties: rest }) {
  const fields = Object.entries(properties).map(([name, field]) => {
    const optional = required.includes(name) ? "" : "?";
    return `${comment(field.description)}${quoted(name)}${optional}: ${typeOf(field)};`;
  });
  if (fields.length === 0) return `Record<string, ${rest ? typeOf(rest) : "never"}>`;
  if (rest) fields.push(`[key: string]: ${typeOf(rest)};`);
  const isShort = fields.length <= 3 && !fields.join("").includes("\n");
  return isShort ? `{ ${fields.join(" ")} }` : `{\n${fields.join("\n")}\n}`;
}

/** `Idempotency-Key` is the field `idempotencyKey`. */
const fieldOf = (header) => header.toLowerCase().replace(/-(.)/g, (_, next) => next.toUpperCase());

/** `replies` holds the route that first gave each type. A later one refers to that. */
function replyOf(schema, id, replies) {
  const type = typeOf(schema);
  if (replies.has(type)) return `Routes["${replies.get(type)}"]["reply"]`;
  replies.set(type, id);
  return type;
}

function describe(path, method, operation, replies) {
  const { operationId, summary, parameters, requestBody, responses } = operation;
  const body = requestBody?.content[JSON_TYPE].schema;
  const properties = { ...body?.properties };
  const required = [...(body?.required ?? [])];
  const query = [];
  const headers = {};
  // The client's streams go on by `after`.
  for (const given of parameters.filter(({ name }) => name !== "Last-Event-ID")) {
    const field = given.in === "header" ? fieldOf(given.name) : given.name;
    if (field in properties) throw new Error(`${operationId} has two inputs named ${field}.`);
    properties[field] = { description: given.description, ...given.schema };
    if (given.required) required.push(field);
    if (given.in === "query") query.push(field);
    if (given.in === "header") headers[field] = given.name;
  }
  const { content } = Object.values(responses)[0];
  const reply = content[JSON_TYPE]?.schema;
  const isFeed = "text/event-stream" in content && query.includes("after");
  const gives = reply ? "json" : isFeed ? "events" : "response";
  const call = {
    method: method.toUpperCase(),
    path,
    ...(query.length > 0 && { query }),
    ...(Object.keys(headers).length > 0 && { headers }),
    ...(body && { hasBody: true }),
    gives,
  };
  const input = objectOf({ ...body, properties, required });
  const types = `{\ninput: ${input};${reply ? `\nreply: ${replyOf(reply, operationId, replies)};` : ""}\n}`;
  return {
    call: `${operationId}: ${quoted(call)},`,
    types: `${comment(`${summary}.`)}${operationId}: ${types};`,
  };
}

export function clientSource(document = describeRoutes(routes)) {
  const replies = new Map();
  const all = Object.entries(document.paths).flatMap(([path, methods]) =>
    Object.entries(methods).map(([method, operation]) =>
      describe(path, method, operation, replies),
    ),
  );
  const input = `// Written by "npm run docs" from the routes in src/server/. Change those, and not this file.

    export const ROUTES = {\n${all.map(({ call }) => call).join("\n")}\n} as const;

    export interface Routes {\n${all.map(({ types }) => types).join("\n")}\n}`;
  const biome = createRequire(import.meta.url).resolve("@biomejs/biome/bin/biome");
  const args = [biome, "format", `--stdin-file-path=${FILE}`];
  return execFileSync(process.execPath, args, { input, encoding: "utf8" });
}

if (process.argv[1] === fileURLToPath(import.meta.url)) writeFileSync(FILE, clientSource());
