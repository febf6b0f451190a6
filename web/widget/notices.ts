// What a visitor is told when there is no answer.
import { RequestError } from "../../src/client/request.js";

export const LOST = "The connection to the assistant was lost.";

export const ENDINGS: Record<string, string> = {
  cancelled: "Stopped.",
  denied: "The assistant does not take this message. Try other words.",
  limit: "The assistant reached a limit before it could finish.",
  waiting: "The assistant needs its maintainer's permission for that. Ask something else.",
};

export function failureNotice(error: unknown): string {
  if (!(error instanceof RequestError)) return LOST;
  const later = `Try again ${inTime(error.retryAfterSeconds)}.`;
  switch (error.code) {
    case "unreachable":
      return "The assistant cannot be reached. Check your connection.";
    case "rate_limited":
      return `You have sent many messages. ${later}`;
    case "budget_spent":
      return `The assistant has used up its budget. ${later}`;
    case "too_large":
      return "That message is too long. Shorten it.";
    case "thread_busy":
      return "The assistant is still answering in another tab.";
    case "thread_not_found":
      return "This conversation is no longer there. Start a new one.";
    case "input_denied":
      return ENDINGS.denied as string;
    default:
      return "The assistant is not available at the moment.";
  }
}

function inTime(seconds: number): string {
  const format = new Intl.RelativeTimeFormat("en");
  if (seconds <= 90) return format.format(seconds, "second");
  if (seconds <= 90 * 60) return format.format(Math.ceil(seconds / 60), "minute");
  if (seconds <= 36 * 3600) return format.format(Math.ceil(seconds / 3600), "hour");
  return format.format(Math.ceil(seconds / 86_400), "day");
}
