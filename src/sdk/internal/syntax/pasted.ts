import { invisibleNear } from "./invisible.js";
import { type Parsed, SyntaxFault } from "./parsed.js";

/** Text pasted from a web page brings faults that a parser's own message does not explain. */
export function parsePasted(parse: (text: string) => Parsed, text: string): Parsed {
  try {
    return parse(text);
  } catch (error) {
    if (!(error instanceof SyntaxFault && error.line)) throw error;
    const { message, line } = error;
    if (text.split("\n")[line - 1]?.startsWith("```"))
      throw new SyntaxFault("remove this Markdown fence.", line);
    const invisible = invisibleNear(text, line);
    throw invisible ? new SyntaxFault(`${message} ${invisible}`, line) : error;
  }
}
