// The rest of the web application: its pages, its sign-in, and the data that the pages show.
import { fileURLToPath } from "node:url";
import { build } from "esbuild";
import { Hono } from "hono";
import { csrf } from "hono/csrf";
import { db, ordersOf } from "./shop.js";
import { accountOf, signIn } from "./sign-in.js";

const { outputFiles } = await build({
  entryPoints: [fileURLToPath(new URL("web/main.jsx", import.meta.url))],
  outdir: "web",
  bundle: true,
  minify: true,
  format: "esm",
  jsx: "automatic",
  write: false,
});
const [script, style] = outputFiles.map(({ text }) => text);

const PAGE = `<!doctype html>
<html lang="en">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Shop support</title>
<link rel="icon" href="data:,">
<link rel="stylesheet" href="/main.css">
<script type="module" src="/main.js"></script>
<div id="app"></div>`;

export const site = new Hono()
  .use(csrf())
  .route("/", signIn)
  .get("/", (c) => c.html(PAGE))
  .get("/main.js", (c) => c.body(script, 200, { "content-type": "text/javascript" }))
  .get("/main.css", (c) => c.body(style, 200, { "content-type": "text/css" }))
  .get("/account", (c) => {
    const account = accountOf(c.req.raw);
    if (!account) return c.json(null);
    const refunds = account.isStaff ? db.refunds : [];
    return c.json({ ...account, orders: ordersOf(account.user), refunds });
  });
