import { createContext, Script } from "node:vm";
import type { Validator } from "@cfworker/json-schema";
import type { StandardSchemaV1 } from "@standard-schema/spec";
import { standardSchema } from "../../base/foreign-schema.js";
import { toJson } from "../../base/json.js";
import { issuesOf } from "../../base/schema.js";

const MILLISECONDS_TO_CHECK = 1000;

let timed: { script: Script; context: { work?: () => unknown } } | undefined;

/**
 * A server's JSON Schema for a tool's input or a form's field. It is a stranger's: when it is broken, or one of its
 * patterns takes too long, the check is left to the server from then on. Defaults are the server's
 * to fill in.
 */
export function inputOf(given: Record<string, unknown>): StandardSchemaV1 {
  let validator: Validator | undefined;
  let isUsable = true;
  const validate = async (value: unknown): Promise<StandardSchemaV1.Result<unknown>> => {
    const { Validator } = await import("@cfworker/json-schema");
    if (!isUsable) return { value };
    try {
      const { valid, errors } = withinTime(() => {
        // The validator writes on the schema that it is given.
        validator ??= new Validator(toJson(given) as object, draftOf(given), false);
        return validator.validate(value);
      });
      return valid ? { value } : { issues: issuesOf(errors) };
    } catch {
      isUsable = false;
      return { value };
    }
  };
  const { $schema: _, ...shown } = given;
  return standardSchema(shown, validate);
}

function draftOf({ $schema }: Record<string, unknown>): "4" | "7" | "2020-12" {
  if (String($schema).includes("draft-04")) return "4";
  return /draft-0[67]/.test(String($schema)) ? "7" : "2020-12";
}

/** A script's timeout is the one thing that stops a regular expression on this thread. */
function withinTime<T>(work: () => T): T {
  timed ??= { script: new Script("work()"), context: createContext() };
  timed.context.work = work;
  return timed.script.runInContext(timed.context, { timeout: MILLISECONDS_TO_CHECK });
}
