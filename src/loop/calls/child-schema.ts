import { once } from "node:events";
import { createRequire } from "node:module";
import { Worker } from "node:worker_threads";
import { messageOf } from "../../base/errors.js";
import { standardSchema } from "../../base/foreign-schema.js";
import { issuesOf, type JsonSchema, type Schema } from "../../base/schema.js";

const CHECK_MILLISECONDS = 1000;
const CHECK_MEGABYTES = 128;
const MOST_ERRORS = 200;

/** Source text, so that it runs alike from the build and from the bundled command. */
const CHECK = `
  const { parentPort, workerData: { library, json, value } } = require("node:worker_threads");
  const { Validator } = require(library);
  const check = () => new Validator(json, "2020-12", false).validate(value);
  const { valid, errors } = require("node:vm")
    .runInNewContext("check()", { check }, { timeout: ${CHECK_MILLISECONDS} });
  parentPort.postMessage({ valid, errors: errors.slice(0, ${MOST_ERRORS}) });`;

/**
 * A plugin wrote this schema. A pattern or a `$ref` can take for ever, so each check has a thread of
 * its own, with limits, and holds up no other run.
 */
export function childSchema(json: JsonSchema): Schema {
  return standardSchema(json, async (value) => {
    const worker = new Worker(CHECK, {
      eval: true,
      execArgv: [],
      workerData: {
        library: createRequire(import.meta.url).resolve("@cfworker/json-schema"),
        json,
        value,
      },
      resourceLimits: { maxOldGenerationSizeMb: CHECK_MEGABYTES },
    });
    // `once` reports errors while it waits. One that comes later must not end the host.
    worker.on("error", () => {});
    try {
      const [{ valid, errors }] = await once(worker, "message");
      return valid ? { value } : { issues: issuesOf(errors) };
    } catch (cause) {
      throw new Error(`Its answer could not be checked against the schema: ${messageOf(cause)}`);
    }
  });
}
