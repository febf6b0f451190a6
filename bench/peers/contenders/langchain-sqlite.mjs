import { join } from "node:path";
import { SqliteSaver } from "@langchain/langgraph-checkpoint-sqlite";
import { start as startAgent } from "./langchain.mjs";

export function start({ url, dir, stateSchema }) {
  const checkpointer = SqliteSaver.fromConnString(join(dir, "checkpoints.db"));
  return {
    ...startAgent({ url, checkpointer, stateSchema }),
    close: () => checkpointer.db.close(),
  };
}
