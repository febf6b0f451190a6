// A server's form or address, as questions in plain text.
import type {
  ElicitRequestFormParams,
  ElicitRequestParams,
  ElicitResult,
} from "@modelcontextprotocol/client";
import { attempt } from "../../../base/errors.js";
import { reveal } from "../../../base/text.js";
import { inputOf } from "../schema.js";

/** A hook may answer in a person's place, and be wrong every time. */
const MOST_TRIES = 5;
const MOST_FIELDS = 50;
const LONGEST_TEXT = 4000;
const YES = /^(y|yes|true|ok|accept|done)$/i;
const NO = /^(n|no|false)$/i;

type Ask = (question: string) => Promise<string>;
type Refusal = { action: "decline" | "cancel" };
type Read<T> = { value: T } | { problem: string } | Refusal;
type Content = NonNullable<ElicitResult["content"]>;
type Form = ElicitRequestFormParams["requestedSchema"];

interface Choice {
  const: string;
  title?: string | undefined;
}

/** The keys that the protocol's kinds of field have between them. */
interface Field {
  type?: string;
  title?: string;
  description?: string;
  format?: string;
  default?: Content[string];
  enum?: string[];
  enumNames?: string[];
  oneOf?: Choice[];
  anyOf?: Choice[];
  items?: Field;
}

export async function elicit(
  server: string,
  question: ElicitRequestParams,
  ask: Ask,
): Promise<ElicitResult> {
  const intro = `The MCP server ${server} asks: ${shown(question.message)}`;
  if (question.mode !== "url") return fill(question.requestedSchema, intro, ask);
  const url = attempt(() => new URL(question.url));
  if (!url || !/^https?:$/.test(url.protocol)) return { action: "decline" };
  const text = `${intro}\nIf you trust ${url.host}, open this in your browser, and then answer "done":\n${url.href}`;
  return confirm(text, ask);
}

async function confirm(text: string, ask: Ask, content?: Content): Promise<ElicitResult> {
  const read = await askUntilValid(text, ask, async (answer) => {
    if (NO.test(answer)) return { action: "decline" };
    return YES.test(answer) ? { value: true } : { problem: "it must be yes or no" };
  });
  return "action" in read ? read : { action: "accept", ...(content && { content }) };
}

async function fill(form: Form, intro: string, ask: Ask): Promise<ElicitResult> {
  const fields = Object.entries(form.properties as Record<string, Field>);
  if (fields.length > MOST_FIELDS) return { action: "decline" };
  if (fields.length === 0) return confirm(`${intro}\nAnswer yes or no.`, ask, {});
  const values: [string, Content[string]][] = [];
  for (const [index, [name, field]] of fields.entries()) {
    const maySkip = field.default !== undefined || !form.required?.includes(name);
    const count = fields.length > 1 ? `(${index + 1} of ${fields.length}) ` : "";
    const text = `${intro}\n${count}${describe(name, field, maySkip)}`;
    const read = await askUntilValid(text, ask, async (answer) => {
      if (!/^(skip)?$/i.test(answer)) return checked(valueIn(answer, field), field);
      return maySkip ? { value: field.default } : { problem: "this one cannot be skipped" };
    });
    if ("action" in read) return read;
    if (read.value !== undefined) values.push([name, read.value]);
  }
  return { action: "accept", content: Object.fromEntries(values) };
}

async function askUntilValid<T>(
  text: string,
  ask: Ask,
  read: (answer: string) => Promise<Read<T>>,
): Promise<{ value: T } | Refusal> {
  let complaint = "";
  for (let tries = 0; tries < MOST_TRIES; tries++) {
    const question = `${complaint}${text}\nTo refuse, answer "decline" or "cancel".`;
    const answer = (await ask(question)).trim();
    const action = answer.toLowerCase();
    if (action === "decline" || action === "cancel") return { action };
    const result = await read(answer);
    if (!("problem" in result)) return result;
    complaint = `That answer does not fit: ${shown(result.problem).replace(/\.$/, "")}.\n`;
  }
  return { action: "cancel" };
}

function describe(name: string, field: Field, maySkip: boolean): string {
  const { title = name, description, type, format, default: preset } = field;
  const choices = choicesOf(field).map((choice) => choice.title ?? choice.const);
  const kinds: Record<string, string> = {
    boolean: "yes or no",
    number: "a number",
    integer: "a whole number",
    array: `any of these, with commas between them: ${choices.join(", ")}`,
    string: choices.length > 0 ? `one of: ${choices.join(", ")}` : (format ?? "text"),
  };
  const skip = preset === undefined ? "to leave it out" : `for ${JSON.stringify(preset)}`;
  const how = [kinds[type ?? "string"], ...(maySkip ? [`"skip" ${skip}`] : [])].join("; ");
  return shown(`${title}${description ? `: ${description}` : ""} [${how}]`);
}

function choicesOf({ items, ...field }: Field): Choice[] {
  const { enum: values = [], enumNames, oneOf, anyOf } = items ?? field;
  return oneOf ?? anyOf ?? values.map((value, at) => ({ const: value, title: enumNames?.[at] }));
}

/** What does not fit the field stays text, for the check to name. */
function valueIn(answer: string, field: Field): unknown {
  const json = attempt((): unknown => JSON.parse(answer));
  const chosen = (word: string): string => {
    const choices = choicesOf(field);
    const isWord = (text?: string): boolean => text?.toLowerCase() === word.toLowerCase();
    if (choices.some((choice) => choice.const === word)) return word;
    return choices.find((choice) => isWord(choice.title) || isWord(choice.const))?.const ?? word;
  };
  switch (field.type) {
    case "boolean":
      return YES.test(answer) || (NO.test(answer) ? false : answer);
    case "number":
    case "integer":
      return Number.isFinite(Number(answer)) ? Number(answer) : answer;
    case "array":
      return Array.isArray(json) ? json : answer.split(",").map((word) => chosen(word.trim()));
    default:
      // In quotes, "skip" or "cancel" is the value itself.
      return chosen(typeof json === "string" ? json : answer);
  }
}

async function checked(value: unknown, field: Field): Promise<Read<Content[string] | undefined>> {
  const { issues } = await inputOf({ ...field })["~standard"].validate(value);
  if (!issues) return { value: value as Content[string] };
  const choices = choicesOf(field).map((choice): unknown => choice.const);
  const isStray = choices.length > 0 && [value].flat().some((one) => !choices.includes(one));
  return { problem: isStray ? "it is not among the choices" : (issues.at(-1)?.message ?? "") };
}

function shown(text: string): string {
  return reveal(text.slice(0, LONGEST_TEXT));
}
