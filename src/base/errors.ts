import { isRecord } from "./json.js";

interface ErrorInfo {
  /** What it means, as the manual says it. */
  about: string;
  /** The exit code of a command that ends with it. */
  exit: number;
  /** The HTTP status of a request that ends with it. */
  status: number;
}

function row(exit: number, status: number, about: string): ErrorInfo {
  return { about, exit, status };
}

const THROWN = {
  config_invalid: row(2, 500, "The config, or something that it names, is wrong."),
  invalid_argument: row(2, 400, "An argument, a flag or a request's body is not valid."),
  too_large: row(1, 413, "The request, the message or its files are too large."),
  plugin_failed: row(1, 500, "A plugin did not load, crashed, or could not be added or removed."),
  plugin_refused: row(
    1,
    500,
    "A plugin kept failing for this user, and is not called for them now.",
  ),
  plugin_not_found: row(1, 404, "The agent has no plugin of that name."),
  agent_not_found: row(1, 404, "The server has no agent of that name."),
  permission_denied: row(1, 500, "The policy refused the action."),
  guard_failed: row(1, 500, "A guard failed, so what it was to check did not go ahead."),
  input_denied: row(1, 403, "A hook denied the message or the answer."),
  stopped: row(1, 500, "A hook stopped the run."),
  model_failed: row(1, 500, "The model could not be reached, or gave no usable reply."),
  context_overflow: row(1, 500, "The request is too long for the model."),
  output_invalid: row(1, 500, "No reply of the model fitted the `output` schema."),
  subagent_failed: row(1, 500, "A subagent ended without an answer."),
  limit_reached: row(1, 500, "A limit was reached, such as that on model calls or cost."),
  quota_exceeded: row(1, 500, "The plugin's storage is full."),
  timed_out: row(1, 500, "A deadline passed."),
  cancelled: row(130, 500, "The run was cancelled, or the plugin was unloaded."),
  interrupted: row(1, 503, "The server stopped the run, which can be resumed."),
  suspended: row(1, 500, "The run waits for a person, so a plugin must let this error pass."),
  thread_not_found: row(2, 404, "There is no such thread."),
  attachment_not_found: row(1, 404, "No message of the thread has that file."),
  thread_busy: row(1, 409, "Another run has the thread."),
  not_pending: row(2, 409, "No such approval or question waits, as when it has had its reply."),
  forbidden: row(
    1,
    403,
    "Only the operator may do this, or the approval is for another person to decide.",
  ),
  nothing_to_resume: row(1, 409, "The thread has no run that could go on."),
  nothing_to_steer: row(1, 409, "The thread has no run that a steered message could join."),
  idempotency_conflict: row(1, 409, "The idempotency key was used for another request."),
  lease_lost: row(1, 500, "Another run took the thread over."),
  store_failed: row(1, 500, "The database could not be read or written."),
  file_not_found: row(1, 500, "`services.fs` found no such file or folder."),
  file_failed: row(1, 500, "`services.fs` failed for another reason than a missing file."),
  connect_failed: row(1, 500, "`services.connect` failed, or an MCP server was not reached."),
  response_too_large: row(1, 500, "A response to `services.fetch` is over its size limit."),
  unavailable: row(1, 503, "The server cannot take work now, or the agent did not start."),
  internal: row(1, 500, "Something failed that has no other code."),
};

/** Only a server's replies have these. An error with such a code is a plugin's own. */
const REFUSED = {
  unauthorized: row(1, 401, "The request has no valid token."),
  forbidden_host: row(1, 403, "The server does not answer to the name in the `Host` header."),
  forbidden_origin: row(1, 403, "Pages from that origin may not call the server."),
  not_found: row(1, 404, "The server has no such route."),
  rate_limited: row(1, 429, "There were too many requests in too short a time."),
  budget_spent: row(1, 429, "The agent behind the widget has spent its budget."),
};

/** Every code that Tenon itself gives. */
export const ERRORS = { ...THROWN, ...REFUSED };

export type KnownCode = keyof typeof ERRORS;

/** Stable: a code keeps its meaning in every release. The set may grow. */
export type ErrorCode = KnownCode | (string & {});

/** How an error that was thrown is treated. A plugin's own code counts as `internal`. */
export function errorInfo(code: ErrorCode): ErrorInfo {
  return Object.hasOwn(THROWN, code) ? THROWN[code as keyof typeof THROWN] : THROWN.internal;
}

// A global symbol, so that `instanceof` also knows errors from a plugin's own copy of the package.
const BRAND = Symbol.for("tenon.error");

export class TenonError extends Error {
  override readonly name: string = "TenonError";
  readonly code: ErrorCode;

  constructor(code: ErrorCode, message: string, options?: ErrorOptions) {
    super(message, options);
    this.code = code;
    Object.defineProperty(this, BRAND, { value: true });
  }

  static override [Symbol.hasInstance](value: unknown): boolean {
    // biome-ignore lint/complexity/noThisInStatic: a subclass inherits this method
    if (this !== TenonError) return Function.prototype[Symbol.hasInstance].call(this, value);
    return typeof value === "object" && value !== null && BRAND in value;
  }
}

/** The config, or something that it names, is wrong. The message says where, and the cure. */
export class ConfigurationError extends TenonError {
  override readonly name: string = "ConfigurationError";

  constructor(message: string, options?: ErrorOptions) {
    super("config_invalid", message, options);
  }

  static override [Symbol.hasInstance](value: unknown): boolean {
    // biome-ignore lint/complexity/noThisInStatic: a subclass inherits this method
    if (this !== ConfigurationError) return super[Symbol.hasInstance](value);
    return value instanceof TenonError && value.code === "config_invalid";
  }
}

export function invalidArgument(message: string): TenonError {
  return new TenonError("invalid_argument", message);
}

/** The text of anything that can be thrown. */
export function messageOf(error: unknown): string {
  if (typeof error === "string") return error;
  if (isRecord(error) && typeof error.message === "string" && error.message) return error.message;
  if (error instanceof Error) return error.name;
  return process.getBuiltinModule("node:util").inspect(error, { depth: 2 });
}

export function codeOf(error: unknown, fallback: ErrorCode = "internal"): ErrorCode {
  return error instanceof TenonError ? error.code : fallback;
}

/** What `read` gives, or nothing if it throws. For where the cause makes no difference. */
export function attempt<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}
