import type { Dialect } from "./events.js";
import type { Fits } from "./match-thread.js";
import { fnmatch, regexOf } from "./patterns.js";
import type { ForeignCall } from "./tool-calls.js";

const LIST_OF_NAMES = /^[\w\s,|-]+$/;

/** What an event's matchers are held against. */
export type Subject = string | ForeignCall;

/** Why a Claude Code matcher cannot do what its author meant. */
export function matcherProblem(matcher: string): string | undefined {
  if (matcher.includes("==")) {
    return `its matcher is an expression (${matcher}). A matcher is a tool's name, or a regular expression for one.`;
  }
  if (matcher === "*" || regexOf(matcher)) return undefined;
  return `its matcher ${matcher} is not a valid regular expression.`;
}

export async function matches(
  dialect: Dialect,
  matcher: string,
  subject: Subject | undefined,
  fits: Fits,
): Promise<boolean> {
  if (subject === undefined || matcher.trim() === "" || matcher === "*") return true;
  if (dialect === "opensage")
    return typeof subject === "string" || inOpenSage(matcher, subject, fits);
  if (dialect === "gemini" && typeof subject === "string") return matcher === subject;
  const { name, aliases } = typeof subject === "string" ? { name: subject, aliases: [] } : subject;
  const listed = matcher.split(/[|,]/).map((part) => part.trim());
  if ([name, ...aliases].some((one) => listed.includes(one))) return true;
  if (dialect === "claude" && LIST_OF_NAMES.test(matcher)) return false;
  const pattern = regexOf(matcher);
  return pattern !== undefined && fits(pattern, [name]);
}

async function inOpenSage(
  matcher: string,
  { aliases, input }: ForeignCall,
  fits: Fits,
): Promise<boolean> {
  const [, names = matcher, glob] = /^([^(]+)\((.+)\)$/s.exec(matcher) ?? [];
  const listed = names.split("|").map((part) => part.trim().toLowerCase());
  if (!aliases.some((alias) => listed.includes(alias.toLowerCase()))) return false;
  if (glob === undefined) return true;
  const pattern = fnmatch(glob.trim());
  const texts = Object.values(input).filter((value) => typeof value === "string");
  return pattern !== undefined && fits(pattern, texts);
}
