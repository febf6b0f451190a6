// The console's files. They need no token: the page asks for one, and uses the public routes.
import { readFile } from "node:fs/promises";
import { Hono } from "hono";
import { etag } from "hono/etag";
import { refusal } from "./http/guards.js";

const FOLDER = new URL("../web/console/", import.meta.url);

const FILES = [
  ["console.js", "text/javascript"],
  ["console.css", "text/css"],
  ["icon.svg", "image/svg+xml"],
] as const;

const POLICY = [
  "default-src 'none'",
  "script-src 'self'",
  "style-src 'self'",
  "img-src 'self'",
  "connect-src 'self'",
  "base-uri 'none'",
  "form-action 'none'",
  "frame-ancestors 'none'",
  // With no policy to make such a type, the browser refuses to parse any string as HTML.
  "require-trusted-types-for 'script'",
  "trusted-types 'none'",
].join("; ");

const HEADERS = {
  "content-security-policy": POLICY,
  "cache-control": "no-cache",
  "referrer-policy": "same-origin",
  "x-content-type-options": "nosniff",
  "x-dns-prefetch-control": "off",
};

export function consolePages(basePath: string, isMounted: boolean): Hono {
  const app = new Hono();
  const serve = (path: string, name: string, type: string, edit = (text: string) => text): void => {
    app.get(path, etag(), async () => {
      const text = await readFile(new URL(name, FOLDER), "utf8").catch(() => undefined);
      if (text === undefined)
        return refusal("unavailable", 'The console is not built. Run "npm run build".');
      return new Response(edit(text), {
        headers: { ...HEADERS, "content-type": `${type}; charset=utf-8` },
      });
    });
  };
  for (const [name, type] of FILES) serve(`${basePath}/${name}`, name, type);

  /** Links are relative, so that a proxy may put the server in a folder. */
  const page = (folder: string) => (html: string) =>
    html
      .replace(/ (href|src)="/g, `$&${folder}`)
      .replace("<html", isMounted ? "<html data-mounted" : "<html");
  serve(`${basePath}/`, "index.html", "text/html", page(""));
  // Some frameworks take the last slash off every URL, so a redirect would go round in a circle.
  if (basePath) serve(basePath, "index.html", "text/html", page(`${basePath.split("/").at(-1)}/`));
  return app;
}
