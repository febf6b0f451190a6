// What is left out of the requests to a model that would not take it. The log keeps all of it.
import { flag, listOf, number, object, oneOf, optional, text } from "./event-fields.js";

const KINDS = [
  "text",
  "image",
  "pdf",
  "reasoning",
  "arguments",
  "result",
  "call",
  "tool",
  "rule",
] as const;

export interface Omission {
  /**
   * A `call` is still told of, in plain text. A `tool` is a tool's definition. A `rule` is no
   * piece of content, but a rule of the view that a refusal named; its `digest` is its id.
   */
  kind: (typeof KINDS)[number];
  /** Such as `the result of read_file`. */
  what: string;
  /** Of the content, so it is known again wherever it stands. Or the `kind`, for all of that kind. */
  digest: string;
  /** It is only cut, to this many characters. Of a rule, the number of tools that it allows. */
  keep?: number;
  /** It may have done no harm, so it is sent again with the user's next message. */
  unsure?: true;
}

/** By digest. Replaced and never changed, so an unchanged one is known by identity. */
export type Omissions = ReadonlyMap<string, Omission>;

export const NO_OMISSIONS: Omissions = new Map();

export const omissionList = listOf(
  object<Omission>({
    kind: oneOf(...KINDS),
    what: text,
    digest: text,
    keep: optional(number),
    unsure: optional(flag),
  }),
);

export function omissionFor(
  known: Omissions,
  { kind, digest }: Pick<Omission, "kind" | "digest">,
): Omission | undefined {
  return known.get(digest) ?? known.get(kind);
}

export function withOmissions(known: Omissions, added: readonly Omission[]): Omissions {
  if (added.length === 0) return known;
  return new Map([...known, ...added.map((omission) => [omission.digest, omission] as const)]);
}

export function withoutUnsure(known: Omissions): Omissions {
  const sure = [...known].filter(([, { unsure }]) => !unsure);
  return sure.length === known.size ? known : new Map(sure);
}

/** Completes "The model goes without". One event holds either rules or content. */
export function describeOmissions(omissions: readonly Omission[]): string {
  const isRule = omissions[0]?.kind === "rule";
  const names = omissions.map(({ what, keep }) =>
    keep && !isRule ? `all but ${keep} characters of ${what}` : what,
  );
  return `${isRule ? "the usual request, and is sent " : ""}${listed([...new Set(names)], 3)}`;
}

export function listed(names: readonly string[], most = 12): string {
  const more = names.length > most ? ` and ${names.length - most} more` : "";
  return names.slice(0, most).join(", ") + more;
}
