// What in a refused request may be the cause, the likeliest first.
import type { Omissions } from "../../../log/omissions.js";
import type { Request } from "../source.js";
import { currentOf, piecesSent } from "./leave-out.js";
import { isFile, type Piece, pieceOfTool } from "./pieces.js";
import type { Refusal } from "./refusal.js";

/** Pieces that are left out together. */
export type Suspect = readonly Piece[];

export interface Suspects {
  /** Those that the refusal speaks of. */
  named: Suspect[];
  /** Texts, files, arguments and results, the newest first. */
  history: Suspect[];
  tools: Suspect[];
  /** Some services need reasoning and calls, so these go only when less has not helped. */
  all: Suspect[];
}

/** A refusal of the number of files or pages, and of no single one. */
const TOO_MANY = /too (many|much)|at most \d|maximum of \d|up to \d/i;

export function suspectsIn(request: Request, omissions: Omissions, refusal: Refusal): Suspects {
  const { reason } = refusal;
  const current = currentOf(request);
  const others = request.messages.filter((message) => !current.includes(message));
  const attached = piecesSent(current, omissions).filter(isFile);
  const earlier = piecesSent(others, omissions);
  const pieces = [
    ...attached,
    ...earlier.filter(({ digest }) => !attached.some((file) => file.digest === digest)),
  ];
  const together = (kind: Piece["kind"]): Suspect[] =>
    [pieces.filter((piece) => piece.kind === kind)].filter(({ length }) => length > 0);
  const history = pieces
    .filter(({ kind }) => kind !== "reasoning" && kind !== "call")
    .map((piece) => [piece]);
  const reasoning = together("reasoning");

  const offered = request.tools.filter((tool) => !omissions.has(pieceOfTool(tool).digest));
  const blamed = new Set(refusal.tools.map(({ original }) => original.name));
  // The last first, since the core tools are offered before those of plugins and servers.
  const tools = offered
    .map((tool) => ({ suspect: [pieceOfTool(tool)], isNamed: blamed.has(tool.name) }))
    // A filter or a failing server is not taken to object to a tool, unless it names the tool.
    .filter(({ isNamed }) => isNamed || refusal.kind === "content")
    .reverse();

  // Where any of them would make room, the file that was just sent is the last to go.
  const ordered = TOO_MANY.test(reason) ? history.toReversed() : history;
  const named = [
    ...tools.filter(({ isNamed }) => isNamed).map(({ suspect }) => suspect),
    ...(/reasoning|thinking|thought|signature/i.test(reason) ? reasoning : []),
    ...(/image|vision|multi-?modal/i.test(reason) ? ordered.filter(isImage) : []),
    ...(/pdf|document|\bfile/i.test(reason) ? ordered.filter(([it]) => it?.kind === "pdf") : []),
  ];
  const definitions = tools.map(({ suspect }) => suspect);
  const all = [...reasoning, ...definitions, ...history, ...together("call")];
  return { named, history, tools: definitions, all };
}

export function isImage([piece]: Suspect): boolean {
  return piece?.kind === "image";
}
