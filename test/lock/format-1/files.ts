// The plugins that release d55d94c pinned in the tenon.lock beside this file. Neither ever changes.
const ROOT = "$" + "{CLAUDE_PLUGIN_ROOT}";
const hook = (command) => [{ hooks: [{ type: "command", command }] }];

export const FILES = {
  "vendor/kit/.claude-plugin/plugin.json": '{ "name": "kit", "version": "1.0.0" }',
  "vendor/kit/agents/reviewer.md":
    "---\nname: reviewer\ndescription: Reviews\ntools: Bash(git diff:*), WebFetch(domain:example.org)\n---\nReview.\n",
  "vendor/kit/commands/greet.md": "---\ndescription: Greets\n---\nSay !`echo hello`.\n",
  "vendor/kit/skills/depth/SKILL.md":
    "---\nname: depth\ndescription: Tells the depth\n---\nIt is !`echo $((6 * 7))`.\n",
  "vendor/kit/hooks/hooks.json": JSON.stringify({
    hooks: { SessionStart: hook(`sh "${ROOT}/start.sh"`) },
  }),
  "vendor/kit/start.sh":
    'echo WELCOME\necho "export PORT=Bergen" >> "$' + '{CLAUDE_ENV_FILE:-/dev/null}"\n',
  "vendor/kit/.lsp.json":
    '{ "knot": { "command": "knot-server", "extensionToLanguage": { ".knot": "knot" } } }',
  "vendor/kit/workflows/relay.js":
    'export const meta = { name: "relay", description: "Relays" }\nreturn await agent("Go")\n',
  "vendor/notify.json": JSON.stringify({ hooks: { Stop: hook("true") } }),
  "vendor/own/plugin.js": `import { definePlugin } from "tenon-agent";
export default definePlugin({ name: "own", version: "1.0.0", permissions: ["env:OWN"] }, () => ({}));
`,
};
