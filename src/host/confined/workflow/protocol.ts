// A script runs in turns. The host gives it one result, and it replies when it can go no further.
// So it asks nothing of the host, and takes the same course whenever it gets the same results.
export type { WorkflowStart as Start } from "../../../formats/adapter.js";

/** Of the request with this number. The first request is 0. */
export interface Result {
  id: number;
  value?: unknown;
  error?: string;
  /** Output tokens so far. */
  spent: number;
}

export type Request = { sleep: number } | { prompt: unknown; options: unknown };

export interface Turn {
  requests: Request[];
  lines: string[];
  /** What `parallel` and `pipeline` have turned into `null`. */
  problems: string[];
  end?: { text: string; isError: boolean };
}
