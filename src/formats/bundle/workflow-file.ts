// A workflow's file, as data. It is parsed, and none of it is run.
import { createRequire } from "node:module";
import { basename } from "node:path";
import type { Node } from "@babel/types";
import { z } from "zod";
import { parse } from "../../base/strict.js";
import type { Folder } from "./folder.js";

export interface Workflow {
  name: string;
  description: string;
  /** From the bundle's folder. */
  file: string;
  /** The script as the body of an async function, with its lines where they were. */
  body: string;
  /** Some `agent()` names no subagent of the bundle, and so has every tool. */
  usesGeneralAgent: boolean;
}

const metaShape = z.object({
  name: z.string().trim().min(1).optional(),
  description: z.string().optional(),
  whenToUse: z.string().optional(),
});

export function readWorkflows(folder: Folder, paths: readonly string[]): Workflow[] {
  const files = paths.flatMap((path) => [".js", ".mjs"].flatMap((end) => folder.files(path, end)));
  return [...new Set(files.map(({ path }) => folder.placeOf(path, undefined)))].flatMap((file) =>
    folder.attempt(file, () =>
      parseWorkflow(folder.text(file), file, basename(file).replace(/\..*/, "")),
    ),
  );
}

/** Throws if it is no workflow. `stem` names one whose `meta` does not. */
function parseWorkflow(text: string, file: string, stem: string): Workflow {
  // Loaded here, since it is large and few bundles have a workflow.
  const babel: typeof import("@babel/parser") = createRequire(import.meta.url)("@babel/parser");
  const options = { sourceType: "module", allowReturnOutsideFunction: true } as const;
  const { program } = babel.parse(text, { ...options, attachComment: false });
  const [statement, other] = program.body.filter(({ type }) => /^(Import|Export)/.test(type));
  const declaration = statement?.type === "ExportNamedDeclaration" ? statement.declaration : null;
  const meta = declaration?.type === "VariableDeclaration" ? declaration.declarations[0] : null;
  if (!statement || !meta?.init || nameOf(meta.id) !== "meta")
    throw new Error('a workflow starts with "export const meta = { name, description }".');
  if (other)
    throw new Error(
      `line ${other.loc?.start.line}: a workflow has no import, and no export but meta.`,
    );

  const given = parse(metaShape, literalOf(meta.init), "its meta is not valid");
  const name = (given.name ?? stem).replace(/[^\w:-]+/g, "-");
  const description = [given.description ?? name, given.whenToUse].filter(Boolean).join(" ");
  const start = statement.start ?? 0;
  const body = text.slice(0, start).replace(/^#!/, "//") + text.slice(start + "export".length);
  const usesGeneralAgent =
    !text.includes("agentType") ||
    /["'`]general(-purpose)?["'`]/.test(text) ||
    hasPlainAgent(program);
  return { name, description: description.replace(/\s+/g, " "), file, body, usesGeneralAgent };
}

function literalOf(node: Node | null): unknown {
  switch (node?.type) {
    case "StringLiteral":
    case "NumericLiteral":
    case "BooleanLiteral":
      return node.value;
    case "NullLiteral":
      return null;
    case "ArrayExpression":
      return node.elements.map(literalOf);
    case "ObjectExpression":
      return Object.fromEntries(
        node.properties.map((entry) =>
          entry.type === "ObjectProperty" && !entry.computed
            ? [nameOf(entry.key), literalOf(entry.value)]
            : notLiteral(entry),
        ),
      );
    case "TemplateLiteral":
      return node.expressions.length === 0 ? node.quasis[0]?.value.cooked : notLiteral(node);
    case "BinaryExpression":
      return node.operator === "+"
        ? `${literalOf(node.left)}${literalOf(node.right)}`
        : notLiteral(node);
    // As a minifier writes true and false. Nothing that is read from meta is such a value.
    case "UnaryExpression":
      return void literalOf(node.argument);
    default:
      return notLiteral(node);
  }
}

function notLiteral(node: Node | null): never {
  const place = node?.loc ? `line ${node.loc.start.line}: ` : "";
  throw new Error(`${place}its meta is read without running it, so it may hold only plain values.`);
}

function nameOf(node: Node): string | undefined {
  if (node.type === "StringLiteral") return node.value;
  return node.type === "Identifier" ? node.name : undefined;
}

/** Whether a call of `agent` is seen to have no `agentType`. */
function hasPlainAgent(program: Node): boolean {
  const queue: object[] = [program];
  for (const item of queue) {
    const node = item as Node;
    if (node.type === "CallExpression" && nameOf(node.callee) === "agent") {
      const [, options] = node.arguments;
      const mayName = (entry: Node): boolean =>
        entry.type !== "ObjectProperty" || nameOf(entry.key) === "agentType";
      if (!options || (options.type === "ObjectExpression" && !options.properties.some(mayName)))
        return true;
    }
    for (const [key, value] of Object.entries(item))
      if (key !== "loc" && typeof value === "object" && value) queue.push(value);
  }
  return false;
}
