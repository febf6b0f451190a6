import { createHash } from "node:crypto";

/** In hex. Stores and `tenon.lock` keep these, so the form never changes. */
export function sha256(content: string | Uint8Array): string {
  return createHash("sha256").update(content).digest("hex");
}
