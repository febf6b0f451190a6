import { existsSync } from "node:fs";
import { definePlugin, type Plugin, type Skill } from "../../sdk/index.js";
import type { SkillOptions } from "./contributions.js";
import type { SkillContext, SkillFiller } from "./render.js";

/** Offers the skills in folders, and those of other plugins. With none, it loads nothing more. */
export function skillsPlugin(options: SkillOptions, fillInBundle: SkillFiller): Plugin {
  const manifest = {
    name: "skills",
    version: "1.0.0",
    description: "Finds and loads skills",
    permissions: ["fs:read:/**", "model"],
  };
  return definePlugin(manifest, async (ctx) => {
    const { catalog } = ctx.services;
    const offered: (Skill & { plugin: string })[] = [];
    for (const { name, plugin } of await catalog.skills()) {
      const skill = plugin === manifest.name ? undefined : await catalog.readSkill(name);
      if (skill) offered.push({ ...skill, plugin });
    }
    const dirs = options.dirs.filter(({ path }) => existsSync(path));
    if (dirs.length === 0 && offered.length === 0) return {};
    const context: SkillContext = Object.assign(Object.create(ctx), { fillInBundle });
    return (await import("./contributions.js")).contributionsOf(options, offered, context);
  });
}
