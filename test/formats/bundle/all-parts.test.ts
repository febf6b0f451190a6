import { expect, test } from "vitest";
import { asAccepted, readBundle } from "../../../src/formats/bundle/index.js";
import { folder } from "../../support/folder.js";
import { bundled, claude, gemini, markdown } from "./support.js";

const REVIEW = markdown({ name: "review", description: "Reviews" }, "The skill.");
const KIT = claude({
  "commands/review.md": "The command.",
  "skills/review/SKILL.md": REVIEW,
  "output-styles/terse.md": markdown({ description: "Few words" }, "Be terse. !`echo $((6*7))`"),
  "output-styles/house.md": markdown({ "force-for-plugin": true }, "Use the house style."),
  "settings.json": {},
});

test("a command that has a skill's name gets another, and the skill keeps its own", async () => {
  const { expand } = await bundled(KIT);
  expect(await expand("/kit:review-command")).toBe("The command.");
  expect(await expand("/review")).toContain("The skill.");
});

test("an output style is a command that runs nothing, or applies by itself if forced", async () => {
  const { expand, model, said } = await bundled(KIT);
  const prompt = await expand("/terse-style Explain tides");
  expect(prompt).toMatch(/Be terse\..*Explain tides/s);
  expect(prompt).not.toContain("42");
  expect(model.requests[0].system).toContain("Use the house style.");
  expect(model.requests[0].system).not.toContain("Be terse.");
  expect(said()).toBe("");
});

test("a file that the manifest names twice is one command, and one that it omits is named", () => {
  const files = { "commands/a.md": "A.", "agents/in.md": "In.", "agents/out.md": "Out." };
  const manifest = { commands: ["./commands/", "./commands/a.md"], agents: ["./agents/in.md"] };
  expect(readBundle(folder(claude(files, manifest)), "kit")).toMatchObject({
    commands: [{ name: "kit:a" }],
    agents: [{ name: "in" }],
    notices: ["Its manifest does not list agents/out.md."],
  });
});

test("an extension's lone skill is offered, and an older pin holds all these parts back", () => {
  const extension = readBundle(folder(gemini({ "SKILL.md": REVIEW })), "kit");
  expect(extension.skills).toMatchObject([{ name: "review" }]);
  expect(asAccepted(extension, [], "").skills).toEqual([]);
  expect(asAccepted(readBundle(folder(KIT), "kit"), [], "")).toMatchObject({
    commands: [],
    context: "",
  });
});
