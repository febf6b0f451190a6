import { messageOf } from "./errors.js";
import { checkSchema, describeIssues, type JsonSchema, type Schema } from "./schema.js";

/** How often an invalid answer is asked for again. */
export const OUTPUT_RETRIES = 2;

export function outputInstruction(schema: JsonSchema): string {
  return `Give your final answer as JSON alone, fitting this schema:\n${JSON.stringify(schema)}`;
}

export function outputCorrection(problem: string): string {
  return `That answer cannot be used: ${problem}\nAnswer again, with JSON alone that fits the schema.`;
}

export async function parseOutput(
  text: string,
  schema: Schema,
): Promise<{ value: unknown; problem?: undefined } | { problem: string }> {
  let json: unknown;
  try {
    json = parseJsonAnswer(text);
  } catch (error) {
    return { problem: `it is not JSON (${messageOf(error)}).` };
  }
  const checked = await checkSchema(schema, json);
  return checked.issues ? { problem: describeIssues(checked.issues) } : checked;
}

/** Models like to wrap JSON in a code fence, with a sentence around it. */
export function parseJsonAnswer(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch (error) {
    const [open, close] = [text.indexOf("```"), text.lastIndexOf("```")];
    if (open === close) throw error;
    return JSON.parse(text.slice(open + 3, close).replace(/^json/i, ""));
  }
}
