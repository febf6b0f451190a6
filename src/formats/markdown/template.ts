// The placeholders in the body of a skill or a command, as Claude Code defines them.
import { lineOf } from "../../sandbox/index.js";

export interface TemplateValues {
  /** As typed. */
  args: string;
  /** Names for the arguments, in order. */
  names?: readonly string[] | undefined;
  /** What `${NAME}` stands for. Any other is left as it is. */
  variables: Readonly<Record<string, string>>;
  /** Gives the text that takes the place of a command. `written` is the line without its values. */
  run(line: string, written: string): Promise<string>;
}

type Put = (value: string, key?: string) => string;

const COMMAND = /^```![ \t]*\n((?:(?!```).*\n)*)```[ \t]*$|(?<=^|\s)!`([^`\n]+)`/gm;
const PLACEHOLDER = /\$\{([\w.]+)\}|(\\{0,2})\$(ARGUMENTS\[\d+\]|\d+|[A-Za-z_]\w*)/g;
const QUOTED = /("(?:\\.|[^"\\])*"?|'[^']*'?)/s;

/** Fills a body in one pass, so no argument and no command's output is read as a placeholder. */
export async function fillTemplate(body: string, values: TemplateValues): Promise<string> {
  const { args, names = [], variables } = values;
  const words = wordsOf(args);
  let argsUsed = false;

  const argument = (key: string): string | undefined => {
    if (key === "ARGUMENTS") return args;
    if (names.includes(key)) return words[names.indexOf(key)] ?? "";
    return words[Number(key.replace(/^ARGUMENTS\[|\]$/g, ""))];
  };
  const fill = (text: string, put: Put): string =>
    text.replace(PLACEHOLDER, (whole, variable?: string, slashes = "", key = "") => {
      if (variable)
        return Object.hasOwn(variables, variable) ? put(variables[variable] ?? "") : whole;
      const value = argument(key);
      if (slashes === "\\")
        return value !== undefined || /^(\d|ARGUMENTS\[)/.test(key) ? whole.slice(1) : whole;
      if (value === undefined) return whole;
      argsUsed = true;
      return slashes + put(value, key);
    });

  let filled = "";
  let from = 0;
  for (const match of body.matchAll(COMMAND)) {
    filled += fill(body.slice(from, match.index), String);
    const written = (match[1] ?? match[2] ?? "").trim();
    filled += await values.run(commandLine(written, fill), written);
    from = match.index + match[0].length;
  }
  filled += fill(body.slice(from), String);
  return args && !argsUsed ? `${filled}\n\nARGUMENTS: ${args}` : filled;
}

/** The commands of a body, as they are written. */
export function commandsIn(body: string): string[] {
  return [...body.matchAll(COMMAND)].map(([, block, inline]) => (block ?? inline ?? "").trim());
}

/** What stands in the place of a command that is left for the model to run. */
export function shown(line: string): string {
  return `[To see this, run: ${line}]`;
}

/** The same body, with its commands left for the model to run. */
export function withoutCommands(body: string): string {
  const rest = body.replace(COMMAND, (_, block, inline) => shown((block ?? inline).trim()));
  // A block may hold what reads as a command of its own.
  return rest === body ? body : withoutCommands(rest);
}

/** Values reach a command as shell variables, so the shell never reads them as code. */
function commandLine(command: string, fill: (text: string, put: Put) => string): string {
  const assignments: string[] = [];
  const reference = (value: string): string => {
    const name = `tenon_${assignments.length}`;
    assignments.push(`${name}=${lineOf([value])}; `);
    return `\${${name}}`;
  };
  // The shell splits a variable at spaces, and takes no notice of the quotes that the user typed.
  const unquoted: Put = (value, key) =>
    key === "ARGUMENTS" && /(^|\s)["']/.test(value)
      ? wordsOf(value)
          .map((word) => `"${reference(word)}"`)
          .join(" ")
      : reference(value);
  const parts = command.split(QUOTED).map((part) => {
    if (part.startsWith("'")) return fill(part, (value) => `'"${reference(value)}"'`);
    return fill(part, part.startsWith('"') ? reference : unquoted);
  });
  return [...assignments, ...parts].join("");
}

/** Quotes make one argument of several words. An apostrophe within a word is a letter. */
function wordsOf(args: string): string[] {
  const words = args.matchAll(/"([^"]*)"(?!\S)|'([^']*)'(?!\S)|\S+/g);
  return [...words].map(([word, double, single]) => double ?? single ?? word);
}
