// An output style tells the model how to write. Tenon has no setting that picks one, so a command does.
import { basename } from "node:path";
import { flagField, splitLeniently, textField } from "../markdown/front-matter.js";
import { withoutCommands } from "../markdown/template.js";
import { type CommandFile, commandName, summaryOf } from "./command-files.js";
import type { Folder } from "./folder.js";

export interface OutputStyles {
  commands: CommandFile[];
  /** The texts of those that apply whenever the bundle is enabled. */
  forced: string[];
}

export function readOutputStyles(folder: Folder, paths: readonly string[]): OutputStyles {
  const styles: OutputStyles = { commands: [], forced: [] };
  for (const { path } of folder.filesIn(paths, ".md")) {
    folder.attempt(path, () => {
      const { fields = {}, body } = splitLeniently(folder.text(path));
      if (!body) throw new Error("it has no text.");
      if (flagField(fields, "force-for-plugin")) styles.forced.push(body);
      else
        styles.commands.push({
          name: commandName(`${basename(path, ".md")}-style`),
          description: summaryOf(textField(fields, "description"), body),
          body: `Keep to this style for the rest of the conversation.\n\n${withoutCommands(body)}`,
          lines: [],
          origin: "style",
        });
    });
  }
  return styles;
}
