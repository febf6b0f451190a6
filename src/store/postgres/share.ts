import type { Database } from "./database.js";

export type Share = Pick<Database, "query" | "with" | "snapshot">;

/** The database, for a user who may have only `most` of its connections at once. */
export function shareOf(db: Database, most: number): Share {
  const inTurn = takingTurns(most);
  return {
    query: (...request) => inTurn(() => db.query(...request)),
    with:
      (patience) =>
      (...request) =>
        inTurn(() => db.with(patience)(...request)),
    snapshot: (work) => inTurn(() => db.snapshot(work)),
  };
}

/** Lets `most` go on at once, and the rest wait in the order that they came. */
function takingTurns(most: number): <T>(work: () => Promise<T>) => Promise<T> {
  const waiting: (() => void)[] = [];
  let running = 0;
  return async (work) => {
    if (running < most) running++;
    else await new Promise<void>((go) => waiting.push(go));
    try {
      return await work();
    } finally {
      const next = waiting.shift();
      if (next) next();
      else running--;
    }
  };
}
