// What the conformance suite starts: a real runtime that calls each tool of the scenario's server,
// and a person who logs in when Tenon says to.
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createRuntime } from "../../../dist/index.js";
import { logInTo } from "../../../dist/runtime/plugins/mcp-login.js";
import { scriptedModel } from "../../../dist/testing/index.js";

const MOST_LOGINS = 2;
const url = process.argv.at(-1);
const scenario = process.env.MCP_CONFORMANCE_SCENARIO;
const given = JSON.parse(process.env.MCP_CONFORMANCE_CONTEXT ?? "{}");

const oauth = {
  grant: scenario.includes("client-credentials") ? "client_credentials" : "authorization_code",
  client_id: scenario.endsWith("cimd")
    ? "https://conformance-test.local/client-metadata.json"
    : given.client_id,
  client_secret: given.client_secret,
  private_key: given.private_key_pem,
  algorithm: given.signing_algorithm,
};
const dir = mkdtempSync(join(tmpdir(), "tenon-conformance-"));
process.env.TENON_HOME = dir;
const config = join(dir, "tenon.json");
writeFileSync(
  config,
  JSON.stringify({
    extensions: { mcp_servers: [{ name: "suite", url, oauth }] },
    // The suite's authorization server is on another port.
    plugins: { grants: { suite: ["net:localhost"] } },
  }),
);

/** Returns what went wrong, if anything did. */
async function callEachTool() {
  const calls = [];
  const model = scriptedModel([() => (calls.length ? { calls } : "Done."), "Done."]);
  const runtime = await createRuntime({ config, model });
  try {
    for (const { name, plugin } of runtime.tools()) {
      if (plugin === "suite") calls.push({ name, args: { a: 1, b: 2 } });
    }
    const problems = [runtime.plugins().find(({ name }) => name === "suite").error];
    for (let run = runtime.run("Go."); run; ) {
      for await (const { type, data } of run) {
        if (type === "tenon.tool.finished" && data.result.isError)
          problems.push(data.result.output);
      }
      const [question] = (await run.result).pending;
      run = question && runtime.answer(question.id, "skip");
    }
    return problems.filter(Boolean).join("\n");
  } finally {
    await runtime.close();
  }
}

try {
  let problem = await callEachTool();
  for (let logins = 0; logins < MOST_LOGINS && problem.includes("tenon mcp login"); logins++) {
    await logInTo("suite", { config }, (page) => void fetch(page).catch(() => {}));
    problem = await callEachTool();
  }
  if (problem) throw new Error(problem);
} finally {
  rmSync(dir, { recursive: true, force: true });
}
