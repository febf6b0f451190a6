import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { onTestFinished } from "vitest";
import { agent, calling } from "../../../support/agent.js";

/** A site on loopback. A page is HTML, or a function of the request's body and the response. */
export async function site(pages = {}) {
  const seen = { connections: 0, paths: [] };
  const server = createServer(async (request, response) => {
    seen.paths.push(request.url);
    const page = pages[request.url] ?? "";
    response.setHeader(
      "content-type",
      request.url.endsWith(".js") ? "text/javascript" : "text/html; charset=utf-8",
    );
    const body = await text(request).catch(() => "");
    response.end(typeof page === "string" ? page : await page(body, response, request));
  });
  server.on("connection", () => seen.connections++);
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  const host = `127.0.0.1:${server.address().port}`;
  return { server, seen, host, url: `http://${host}`, permission: `net:${host}` };
}

/** The profile allows no host but those in `rules`, so not even a DNS query leaves the computer. */
export function configFor(rules, settings = {}) {
  return {
    agent: { protocols: { policy: { profile: "test", profiles: { test: rules } } } },
    subagents: { browser_use: { sandbox: false, ...settings } },
  };
}

export const handOver = calling("task", { subagent_type: "browser_use", description: "Do it." });

/** An agent that hands its task to the browser, whose model gives the replies of `steps`. */
export async function browsing(
  rules,
  steps,
  { first = handOver, settings = {}, config = {}, ...options } = {},
) {
  const left = [...steps];
  const script = async (request) => {
    if (request.tools.includes("task")) return request.messages.length === 1 ? first : "Over.";
    const step = left.shift() ?? "Done.";
    return typeof step === "function" ? step(treeIn(request), request) : step;
  };
  return agent({ script, config: { ...configFor(rules, settings), ...config }, ...options });
}

function treeIn({ messages }) {
  const results = messages.filter(({ role }) => role === "tool").flatMap(({ content }) => content);
  return results.findLast(({ output }) => output.type === "text")?.output.value;
}

/** The ref of the element that the tree describes as `what`. */
function refOf(tree: string, what: string) {
  const ref = tree
    .split("\n")
    .find((line) => line.includes(what))
    ?.match(/\[ref=(\w+)\]/)?.[1];
  if (!ref) throw new Error(`There is no ${what} in:\n${tree}`);
  return ref;
}

export const open = (url) => calling("browser_open", { url });
export const click = (what) => (tree) => calling("browser_click", { ref: refOf(tree, what) });

/** One step that fills in `values` and clicks `button`. */
export const submit = (values, button) => (tree) => {
  const fields = Object.entries(values).map(([what, value]) => ({ ref: refOf(tree, what), value }));
  return { calls: [{ name: "browser_fill", args: { fields } }, ...click(button)(tree).calls] };
};

function processes() {
  return execFileSync("ps", ["-A", "-ww", "-o", "pid=,ppid=,pgid=,stat=,args="], {
    encoding: "utf8",
  })
    .split("\n")
    .map((line) => line.trim().split(/\s+/))
    .filter(([, , , state]) => state && !state.startsWith("Z"))
    .map(([pid, parent, group, , ...args]) => ({
      pid: +pid,
      parent: +parent,
      group: +group,
      args,
    }));
}

/** The browser that a process has started. `count` is how many of its processes are alive. */
export function browserOf(host = process.pid) {
  const { pid, args } = processes().find(
    ({ parent, args }) => parent === host && args.includes("--remote-debugging-pipe"),
  );
  const profile = args.find((arg) => arg.startsWith("--user-data-dir=")).split("=")[1];
  return { pid, profile, count: () => processes().filter(({ group }) => group === pid).length };
}
