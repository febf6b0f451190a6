import { z } from "zod";
import { atMost, parse, strict } from "../base/strict.js";
import type { JsonSchema, Manifest } from "../sdk/index.js";

/** A manifest as plain data. */
export type ManifestInfo = Omit<Manifest, "config" | "apiVersion"> & {
  config?: JsonSchema;
  apiVersion?: number;
};

const names = z.array(z.string());

const shape = strict({
  name: z.string().regex(/^[A-Za-z0-9][\w-]{0,63}$/, "use letters, digits, _ and -; at most 64"),
  version: z.string().regex(/^\d+\.\d+\.\d+([-+][\w.+-]+)?$/, 'write it like "1.0.0"'),
  description: z.string().optional(),
  author: z.string().optional(),
  homepage: z.string().optional(),
  license: z.string().optional(),
  apiVersion: z.number().optional(),
  engines: strict({ tenon: z.string(), node: z.string() }).partial().optional(),
  dependencies: atMost(
    1000,
    z.record(z.string().regex(/^(@\w[\w.-]*\/)?\w[\w.-]*$/), z.string()),
  ).optional(),
  configRequirements: names.optional(),
  config: z.record(z.string(), z.unknown()).optional(),
  stateVersion: z.int().min(1).optional(),
  permissions: names.max(200).optional(),
  trustLevel: z.enum(["built-in", "trusted", "standard", "untrusted"]).optional(),
  hookTimeout: z.number().positive().optional(),
  before: names.optional(),
  after: names.optional(),
});

export function checkManifest(manifest: unknown): ManifestInfo {
  return parse(shape, manifest, "Its manifest is not valid");
}
