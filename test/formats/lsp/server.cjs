// A small language server. Each line with BAD has an error, and its first argument picks a fault.
const { appendFileSync, readFileSync } = require("node:fs");
const { pathToFileURL } = require("node:url");
const [mode, name = "knot"] = process.argv.slice(2);

const note = (what) => appendFileSync(`${name}.log`, `${JSON.stringify(what)}\n`);
const send = (message) => {
  const body = JSON.stringify({ jsonrpc: "2.0", ...message });
  process.stdout.write(`Content-Length: ${Buffer.byteLength(body)}\r\n\r\n${body}`);
};
const at = (line, character = 0) => ({ start: { line, character }, end: { line, character } });
const errorsIn = (text) =>
  text
    .split("\n")
    .flatMap((line, index) =>
      line.includes("BAD") ? { range: at(index), message: `${name} dislikes ${line}` } : [],
    );
const publish = (params) => send({ method: "textDocument/publishDiagnostics", params });
const forever = (write) => setInterval(write, 1);

const texts = [];
function opened({ uri, version, text }) {
  texts.push(text);
  if (mode === "slow") {
    // It answers for one text only when it gets the next.
    if (texts.at(-2) === "BAD old") publish({ uri, diagnostics: errorsIn("BAD old") });
    return;
  }
  if (mode === "deep") {
    // It finds nothing in the syntax, and is then deaf for a second while it checks the types.
    publish({ uri, diagnostics: [] });
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1000);
    publish({ uri, diagnostics: errorsIn(text) });
    return;
  }
  if (mode === "nonsense") {
    const methods = ["$/progress", "$/logTrace", "workspace/configuration"];
    for (const method of [...methods, "textDocument/publishDiagnostics"]) {
      for (const rest of [{}, { params: null }, { params: [1] }, { id: 7 }])
        send({ method, ...rest });
    }
    for (const message of [{}, { id: 99 }, { id: null, error: null }, { method: 1 }]) send(message);
    publish({ uri, diagnostics: [null, { message: 1 }] });
  }
  if (mode === "crash") {
    console.error("Out of rope");
    process.exit(3);
  }
  const message = "x".repeat(100_000);
  if (mode === "flood") forever(() => send({ method: "window/logMessage", params: { message } }));
  else if (mode === "endless") {
    process.stdout.write("Content-Length: 99999999999\r\n\r\n");
    forever(() => process.stdout.write(message));
  } else if (mode === "babble") process.stdout.write("Hello\r\n\r\n");
  else {
    publish({ uri, version: version - 1, diagnostics: errorsIn("BAD and stale") });
    publish({ uri, diagnostics: [] });
    setTimeout(() => publish({ uri, diagnostics: errorsIn(text) }), 30);
    setTimeout(
      () => publish({ uri, version: version - 1, diagnostics: errorsIn("BAD, late") }),
      60,
    );
  }
}

const inFile = (path) => ({ uri: pathToFileURL(path).href, range: at(0) });
const answers = {
  initialize: () => ({ capabilities: { definitionProvider: true, hoverProvider: true } }),
  shutdown: () => null,
  "textDocument/references": () => ["a.knot", "vault/b.knot", ".env", "link.knot"].map(inFile),
  "textDocument/definition": ({ position }) => inFile(position.line ? "vault/b.knot" : "a.knot"),
  "textDocument/hover"() {
    try {
      return { contents: readFileSync("vault/b.knot", "utf8") };
    } catch {
      return { contents: "out of sight" };
    }
  },
};

function take({ id, method, params, result }) {
  note({ method, params, result });
  if (mode === "hang" || !method) return;
  if (method === "exit") process.exit();
  if (method === "initialized") {
    const items = [{ section: "knot.style" }, { section: "other" }];
    send({ id: 1, method: "workspace/configuration", params: { items } });
  }
  if (method === "textDocument/didOpen") opened(params.textDocument);
  if (method === "textDocument/didChange")
    publish({ uri: params.textDocument.uri, diagnostics: errorsIn(params.contentChanges[0].text) });
  if (id === undefined) return;
  if (answers[method]) send({ id, result: answers[method](params) });
  else send({ id, error: { code: -32601, message: "No such method" } });
}

note({ method: "started", params: process.env.COLOUR });
let unread = Buffer.alloc(0);
process.stdin.on("data", (chunk) => {
  unread = Buffer.concat([unread, chunk]);
  for (;;) {
    const head = /^Content-Length: (\d+)\r\n\r\n/.exec(unread.toString("latin1", 0, 40));
    const end = head && head[0].length + Number(head[1]);
    if (!head || unread.length < end) return;
    take(JSON.parse(unread.toString("utf8", head[0].length, end)));
    unread = unread.subarray(end);
  }
});
