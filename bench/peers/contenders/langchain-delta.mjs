// LangChain's saver with the experimental state that its docs offer for long threads.
import { MessagesDeltaValue, StateSchema } from "@langchain/langgraph";
import { start as startSaving } from "./langchain-sqlite.mjs";

export const start = (place) =>
  startSaving({ ...place, stateSchema: new StateSchema({ messages: MessagesDeltaValue }) });
