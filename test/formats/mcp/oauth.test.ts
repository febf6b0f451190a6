import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { agent, calling, pluginOf } from "../../support/agent.js";
import { startTenon, tenon } from "../../support/cli.js";
import { guardedServer } from "./guarded-server.js";
import { agentWith, listen } from "./servers.js";

test("tenon mcp login gets tokens, which are renewed, until logout", async () => {
  const { url, issuer, state } = await guardedServer();
  const { dir, listed, runtime, run } = await agentWith([{ name: "s", url, oauth: { issuer } }], {
    script: [calling("s_ping"), "Done.", calling("s_ping"), "Done."],
  });
  expect(listed()[0].error).toContain("it wants a login (HTTP 401). Run: tenon mcp login s");

  const login = startTenon(dir, ["mcp", "login", "s"]);
  let printed = "";
  login.child.stderr.on("data", (text) => {
    printed += text;
  });
  const [page] = await vi.waitUntil(() => /^http\S+(?=\n)/m.exec(printed), { timeout: 30_000 });
  const callback = new URL(page).searchParams.get("redirect_uri");
  expect((await fetch(`${callback}?code=c&state=stale`)).status).toBe(400);
  expect(await (await fetch(page)).text()).toContain("You can close this page");
  expect(await login.ended).toMatchObject({ code: 0, stdout: "Logged in to s.\n" });

  await runtime.reload("s");
  state.token = "expired";
  expect((await run()).results).toEqual([{ output: "ping ran" }]);
  expect(state.grants).toEqual(["authorization_code", "refresh_token"]);

  // Another agent on the same store, whose plugin has the server's name.
  let keys: string[] | undefined;
  const namesake = pluginOf("s", async ({ services }) => {
    keys = await services.persistence.list();
    return {};
  });
  const persistence = { sqlite_path: join(dir, ".tenon/tenon.db") };
  await agent({ plugins: [namesake], config: { persistence } });
  expect(keys).toEqual([]);

  expect((await tenon(dir, ["mcp", "logout", "s"])).stdout).toBe("Forgot the login to s.\n");
  expect((await run()).results[0].output).toContain("Run: tenon mcp login s");
});

test("client credentials need no login, and go to the named issuer alone, without the headers", async () => {
  const { url, issuer, state } = await guardedServer();
  const other = await listen(() => {});
  const credentials = { client_id: "me", client_secret: "hunter2hunter2" };
  const { listed, names } = await agentWith(
    [
      { name: "good", url, headers: { "X-Team": "a" }, oauth: { ...credentials, issuer } },
      { name: "private", url, oauth: credentials },
      { name: "misled", url, oauth: { ...credentials, issuer: other.origin } },
    ],
    { config: { plugins: { grants: { misled: ["net:127.0.0.1"] } } } },
  );
  expect([names(), state.grants]).toEqual([["good_ping"], ["client_credentials"]]);
  expect(state.headers).not.toContain("x-team");
  expect(listed().map(({ error }) => error)).toEqual([
    undefined,
    expect.stringContaining("plugins.grants.private"),
    expect.stringContaining(other.origin),
  ]);
});
