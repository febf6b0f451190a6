import type { ErrorCode } from "../base/errors.js";
import type { Json } from "../base/json.js";

/** The set may grow. */
export type RunStatus = "done" | "failed" | "waiting" | "limit" | "cancelled";

export interface PendingApproval {
  kind: "approval";
  /** What `approve` takes. */
  id: string;
  /** The thread that waits, which may be a subagent's. */
  threadId: string;
  callId: string;
  tool: string;
  args: Record<string, Json>;
  reason: string;
  /** Whether `always` would spare later calls the question. Only the profile's can be answered so. */
  allowsAlways?: boolean;
}

export interface PendingQuestion {
  kind: "question";
  /** What `answer` takes. */
  id: string;
  threadId: string;
  question: string;
}

export type Pending = PendingApproval | PendingQuestion;

export interface Outcome {
  status: RunStatus;
  /** The answer, or the model's last words when there is none. */
  text: string;
  /** Why the run ended, when it was not by answering. */
  reason?: string;
  /** Set when the status is `failed`. */
  error?: { code: ErrorCode; message: string };
  /** What the thread and its subagents wait for. */
  pending: Pending[];
  /** Set when the run waits to be given these `secrets` again. */
  missingSecrets?: readonly string[];
}
