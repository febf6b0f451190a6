import { runInNewContext } from "node:vm";
import { messageOf } from "../../base/errors.js";
import { standardSchema } from "../../base/foreign-schema.js";
import { toJson } from "../../base/json.js";
import { issuesOf, type JsonSchema, type Schema } from "../../base/schema.js";

const CHECK_MILLISECONDS = 1000;

/** A plugin wrote this schema. A pattern or a `$ref` can take for ever, so each check has a limit. */
export function childSchema(json: JsonSchema): Schema {
  return standardSchema(json, async (value) => {
    const { Validator } = await import("@cfworker/json-schema");
    const check = () => new Validator(toJson(json) as object, "2020-12", false).validate(value);
    // Only for its timeout, which also ends a regular expression. The code is Tenon's own.
    const options = { timeout: CHECK_MILLISECONDS };
    try {
      const result: ReturnType<typeof check> = runInNewContext("check()", { check }, options);
      return result.valid ? { value } : { issues: issuesOf(result.errors) };
    } catch (cause) {
      throw new Error(`Its answer could not be checked against the schema: ${messageOf(cause)}`);
    }
  });
}
