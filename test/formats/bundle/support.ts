import { agent } from "../../support/agent.js";

export const texts = (files) =>
  Object.fromEntries(
    Object.entries(files).map(([path, content]) => [
      path,
      typeof content === "string" ? content : JSON.stringify(content),
    ]),
  );

export const claude = (files = {}, manifest = {}) =>
  texts({ ".claude-plugin/plugin.json": { name: "kit", version: "1.2.0", ...manifest }, ...files });

export const gemini = (files = {}, manifest = {}) =>
  texts({ "gemini-extension.json": { name: "kit", version: "1.2.0", ...manifest }, ...files });

export const under = (dir, files) =>
  Object.fromEntries(Object.entries(files).map(([path, text]) => [`${dir}/${path}`, text]));

export const markdown = (fields, body) =>
  `---\n${Object.entries(fields)
    .map(([key, value]) => `${key}: ${value}\n`)
    .join("")}---\n${body}`;

export const textOf = ({ content }) => content.map((part) => part.text).join("");

/** An agent with this bundle as its plugin `kit`. */
export async function bundled(bundle, { settings = {}, script = () => "Done.", ...rest } = {}) {
  const started = await agent({
    ...rest,
    script,
    files: { ...under("plugins/kit", bundle), ...rest.files },
    config: { ...rest.config, plugins: { enabled: ["kit"], ...settings } },
  });
  /** What the model is sent for this input. */
  const expand = async (input) => textOf((await started.run(input)).of("message.user")[0].message);
  const state = () => started.runtime.plugins().find(({ name }) => name === "kit");
  const said = () => started.logs.filter((line) => line.startsWith("kit: ")).join("\n");
  return { ...started, expand, state, said };
}
