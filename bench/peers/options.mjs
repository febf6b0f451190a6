import { parseArgs } from "node:util";

export const LABELS = {
  tenon: "Tenon, ten hooks",
  "tenon-bundled": "Tenon, all bundled hooks",
  "ai-sdk": "AI SDK",
  pi: "pi-agent-core",
  "openai-agents": "OpenAI Agents",
  langchain: "LangChain",
  "langchain-sqlite": "LangChain, SQLite saver",
  "langchain-delta": "LangChain, saver of deltas",
  bare: "A bare loop",
};
const PARTS = ["steps", "store", "growth", "start"];

const USAGE = `npm run bench -- [options]

  --quick        One round of short conversations
  --only A,B     Of ${Object.keys(LABELS).join(", ")}
  --parts A,B    Of ${PARTS.join(", ")}
  --steps N,N    The lengths of conversation (20,200,1000)
  --rounds N     Samples of each figure (5)
  --chart FILE   Draws CPU time a step, as SVG`;

function choose(flag, given, known) {
  const unknown = given?.split(",").find((name) => !known.includes(name));
  if (unknown === undefined) return given?.split(",") ?? known;
  throw new Error(`--${flag}: there is no "${unknown}". Choose from: ${known.join(", ")}.`);
}

function count(flag, text) {
  if (/^[1-9]\d*$/.test(text)) return Number(text);
  throw new Error(`--${flag}: "${text}" is not a whole number above 0.`);
}

export function readOptions() {
  const [text, flag] = [{ type: "string" }, { type: "boolean" }];
  const texts = { only: text, parts: text, steps: text, rounds: text, chart: text };
  const { values } = parseArgs({ options: { ...texts, quick: flag, help: flag } });
  if (values.help) {
    console.log(USAGE);
    process.exit(0);
  }
  const { quick, chart, steps = quick ? "20,200" : "20,200,1000" } = values;
  const parts = choose("parts", values.parts, PARTS);
  if (chart && !parts.includes("steps")) throw new Error('--chart needs "steps" in --parts.');
  return {
    names: choose("only", values.only, Object.keys(LABELS)),
    parts,
    lengths: steps.split(",").map((length) => count("steps", length)),
    rounds: count("rounds", values.rounds ?? (quick ? "1" : "5")),
    late: quick ? 2000 : 10_000,
    chart,
  };
}
