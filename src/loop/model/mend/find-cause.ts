// Gets an answer from a service that refuses a request, by leaving out the content that causes it.
import { TenonError } from "../../../base/errors.js";
import { type Omission, type Omissions, withOmissions } from "../../../log/omissions.js";
import type { Scope } from "../../scope.js";
import type { Answer } from "../ask.js";
import type { Request } from "../source.js";
import { omissionOf, piecesSent } from "./leave-out.js";
import type { Refusal } from "./refusal.js";
import { Search } from "./search.js";
import { type Suspect, suspectsIn } from "./suspects.js";

export interface Trials {
  /** Nothing, if the request is refused without these too. */
  askWithout(omissions: Omission[]): Promise<Answer | undefined>;
  /** Counts a reply that is paid for and not used. */
  discard(answer: Answer): void;
}

const WHOLE_KINDS: Omission[] = [
  { kind: "image", digest: "image", what: "any further image" },
  { kind: "pdf", digest: "pdf", what: "any further PDF" },
  { kind: "reasoning", digest: "reasoning", what: "any further reasoning" },
  { kind: "call", digest: "call", what: "the form of any further call" },
];

/**
 * The answer to `request` without as little as will do, or nothing if no omission helps. Throws
 * `context_overflow` if the service turns out to object to the length alone.
 */
export async function findCause(
  { journal, settings }: Scope,
  request: Request,
  known: Omissions,
  refusal: Refusal,
  trials: Trials,
): Promise<{ answer: Answer; leftOut: Omission[] } | undefined> {
  let best: Answer | undefined;
  async function isAcceptedWithout(suspects: readonly Suspect[]): Promise<boolean> {
    const answer = await trials.askWithout(omissionsOf(suspects));
    if (answer && best) trials.discard(best);
    best = answer ?? best;
    return answer !== undefined;
  }
  function take(leftOut: Omission[]): { answer: Answer; leftOut: Omission[] } | undefined {
    const answer = best;
    best = undefined;
    return answer && { answer, leftOut };
  }

  const suspects = suspectsIn(request, known, refusal);
  const mayPayForMore = (): boolean => journal.tree.llmCalls + 1 < settings.maxLlmCalls;
  try {
    const found = await new Search(isAcceptedWithout, mayPayForMore).run(suspects);
    if (!found) return undefined;
    const gone = new Set(found.leftOut);
    // A model that takes no tool at all is the wrong model, and the user must hear of that.
    const { tools, history, named } = suspects;
    if (tools.length > 1 && tools.every((tool) => gone.has(tool))) return undefined;

    if (!found.leftOut.every((suspect) => named.includes(suspect))) {
      // Is what was left out refused in a short request too? Is the whole request still refused?
      const others = history.filter((suspect) => !gone.has(suspect));
      const mayBeLength = refusal.kind === "content" && sizeOf(others) > sizeOf(found.leftOut);
      const short = mayBeLength ? await trials.askWithout(omissionsOf(others)) : undefined;
      if (short) trials.discard(short);
      if ((short || !mayBeLength) && (await isAcceptedWithout([]))) return take([]);
      if (short) throw new TenonError("context_overflow", refusal.reason);
    }
    const unsure = omissionsOf(found.leftOut.filter((it) => !found.causes.includes(it)));
    const causes = omissionsOf(found.causes);
    const guesses = [...unsure, ...refusedKinds(request, known, causes)];
    return take([...causes, ...guesses.map((it) => ({ ...it, unsure: true as const }))]);
  } finally {
    if (best) trials.discard(best);
  }
}

/** The kinds that are refused a second time, and never taken. Each new one would be refused too. */
function refusedKinds({ messages }: Request, known: Omissions, causes: Omission[]): Omission[] {
  const lists = [[...known.values()], causes];
  const sent = piecesSent(messages, withOmissions(known, causes));
  return WHOLE_KINDS.filter(({ kind }) => {
    const has = (list: readonly { kind: string }[]): boolean => list.some((it) => it.kind === kind);
    return lists.every(has) && !has(sent);
  });
}

function omissionsOf(suspects: readonly Suspect[]): Omission[] {
  return suspects.flat().map((piece) => omissionOf(piece));
}

function sizeOf(suspects: readonly Suspect[]): number {
  return suspects.flat().reduce((sum, { size }) => sum + size, 0);
}
