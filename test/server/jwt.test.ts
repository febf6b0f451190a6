import { exportJWK, generateKeyPair, SignJWT, UnsecuredJWT } from "jose";
import { expect, test, vi } from "vitest";
import { findAgents } from "../../dist/server/find-agents.js";
import { folder } from "../support/folder.js";
import { serve } from "../support/providers/scripted-server.js";
import { daemon, THREADS } from "./daemon-support.js";

const ISSUER = "https://id.example.org/";
const now = () => Math.floor(Date.now() / 1000);
const claims = () => ({ iss: ISSUER, aud: "support", sub: "auth0|u7", exp: now() + 600 });

async function keyOf(kid) {
  const { publicKey, privateKey } = await generateKeyPair("ES256");
  const sign = (more = {}) =>
    new SignJWT({ ...claims(), ...more })
      .setProtectedHeader({ alg: "ES256", kid })
      .sign(privateKey);
  return { jwk: { ...(await exportJWK(publicKey)), kid }, sign };
}

/** An identity provider. With no `keys`, it is down. */
async function provider() {
  const key = await keyOf("first");
  const state = { keys: [key.jwk], asked: 0 };
  const origin = await serve((_, response) => {
    state.asked++;
    if (!state.keys) return response.writeHead(500).end();
    response.end(JSON.stringify({ keys: state.keys }));
  });
  return {
    ...key,
    state,
    jwt: { jwks_url: `${origin}/keys`, issuer: ISSUER, audience: "support" },
  };
}

test("a token's subject is the user, and only a valid token has one", async () => {
  const { jwt, jwk, sign, state } = await provider();
  const api = await daemon({ config: { server: { jwt } }, script: () => "Hi." });
  const statusOf = async (token, path = THREADS) =>
    (await api.as(await token).request(path)).status;
  const thread = await api.as(await sign()).begin();
  expect(await statusOf(sign({ aud: ["other", "support"] }), thread)).toBe(200);
  expect(await statusOf(sign({ sub: "u8" }), thread)).toBe(404);
  expect(await statusOf(sign({ role: "operator" }), "/v1/metrics")).toBe(403);
  for (const sub of ["operator", "visitor:1f"]) expect(await statusOf(sign({ sub }))).toBe(403);
  expect(state.asked).toBe(1);

  const refused = {
    expired: sign({ exp: now() - 60 }),
    endless: sign({ exp: undefined }),
    early: sign({ nbf: now() + 60 }),
    issuer: sign({ iss: "https://other.example.org/" }),
    audience: sign({ aud: "other" }),
    nameless: sign({ sub: "" }),
    unsigned: new UnsecuredJWT(claims()).encode(),
    forged: (await keyOf("first")).sign(),
    publicKeyAsSecret: new SignJWT(claims())
      .setProtectedHeader({ alg: "HS256", kid: "first" })
      .sign(Buffer.from(JSON.stringify(jwk))),
    garbage: "eyJa.b.c",
  };
  for (let round = 0; round < 4; round++)
    for (const [name, token] of Object.entries(refused))
      expect(await statusOf(token), name).toBe(401);
  expect((await api.as(await refused.expired).get(THREADS)).body.error.message).toContain(
    "expired",
  );
  // So many stale tokens from one address lock nobody out.
  for (const token of [sign({ sub: "u9" }), "ann-key"]) expect(await statusOf(token)).toBe(200);
});

test("while the keys cannot be had nobody is let in, and a new key is taken up", async () => {
  const { jwt, jwk, sign, state } = await provider();
  state.keys = undefined;
  const api = await daemon({ config: { server: { jwt } } });
  const statusOf = async (token) => (await api.as(await token).get(THREADS)).status;
  expect([await statusOf(sign()), await statusOf(sign()), await statusOf("root")]).toEqual([
    503, 503, 200,
  ]);
  expect(api.logs).toEqual([expect.stringContaining("server.jwt.jwks_url")]);
  state.keys = [jwk];
  expect(await statusOf(sign())).toBe(200);
  state.keys = undefined;
  expect(await statusOf(sign())).toBe(200);

  const next = await keyOf("second");
  state.keys = [next.jwk];
  await vi.waitUntil(async () => (await statusOf(next.sign())) === 200, {
    timeout: 30_000,
    interval: 200,
  });
  expect(await statusOf(sign())).toBe(401);
});

test("a role comes from the named claim, and a token opens only the agents that accept it", async () => {
  const { jwt, sign } = await provider();
  const dir = folder({
    "a/tenon.json": JSON.stringify({ server: { jwt: { ...jwt, role_claim: "realm.roles" } } }),
    "b/tenon.json": JSON.stringify({ server: { jwt: { ...jwt, audience: "sales" } } }),
    "c/tenon.json": "{}",
  });
  const api = await daemon({ sources: findAgents(dir) });
  const boss = api.as(await sign({ realm: { roles: ["staff", "operator"] } }));
  expect((await boss.get("/v1/agents/a/plugins")).status).toBe(200);
  const staff = api.as(await sign({ realm: { roles: "staff" } }));
  expect((await staff.get("/v1/agents/a/plugins")).status).toBe(403);

  expect((await boss.get("/v1/agents")).body.agents).toEqual([{ name: "a", status: "ready" }]);
  expect((await boss.get("/v1/metrics")).status).toBe(403);
  for (const model of ["b", "c"]) {
    expect((await boss.get(`/v1/agents/${model}/threads`)).status).toBe(404);
    const messages = [{ role: "user", content: "Hi" }];
    expect((await boss.post("/v1/chat/completions", { model, messages })).status).toBe(404);
  }
});

test("keys may not come over plain HTTP from another computer", async () => {
  const jwt = { jwks_url: "http://id.example.org/keys", issuer: ISSUER, audience: "support" };
  await expect(daemon({ config: { server: { jwt } } })).rejects.toThrow(/jwks_url.*https/);
});
