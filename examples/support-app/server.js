import { serve } from "@hono/node-server";
import { Hono } from "hono";
import { createRuntime } from "tenon-agent";
import { createHandler } from "tenon-agent/server";
import { model } from "./model.js";
import { accountOf } from "./sign-in.js";
import { site } from "./site.js";
import { listOrders, ownOrders, refund } from "./tools.js";

const runtime = await createRuntime({
  config: "tenon.yaml",
  model,
  tools: [listOrders, refund],
  plugins: [ownOrders],
});

const agent = createHandler(runtime, {
  basePath: "/agent",
  authenticate(request) {
    const account = accountOf(request);
    return account && { user: account.user, role: account.isStaff ? "approver" : "user" };
  },
});

const app = new Hono().all("/agent/*", (c) => agent(c.req.raw)).route("/", site);

const address = { hostname: "127.0.0.1", port: Number(process.env.PORT ?? 7733) };
serve({ fetch: app.fetch, ...address }, ({ port }) => console.log(`Open http://127.0.0.1:${port}`));

for (const signal of ["SIGINT", "SIGTERM"])
  process.once(signal, () => runtime.close().then(() => process.exit()));
