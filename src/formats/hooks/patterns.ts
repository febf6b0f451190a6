export function regexOf(source: string, flags?: string): RegExp | undefined {
  try {
    return new RegExp(source, flags);
  } catch {
    return undefined;
  }
}

const literal = (text: string): string => text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");

/** `*` stands for any text. */
export function wildcard(pattern: string): RegExp {
  return new RegExp(`^${pattern.split("*").map(literal).join(".*")}$`, "s");
}

/** As Python's `fnmatch`, with `?` and `[…]` besides. */
export function fnmatch(pattern: string): RegExp | undefined {
  const source = pattern.replace(/\[!?[^\]]+\]|./gs, (part) => {
    if (part.length > 1) return part.replaceAll("\\", "\\\\").replace("[!", "[^");
    return { "*": ".*", "?": "." }[part] ?? literal(part);
  });
  return regexOf(`^${source}$`, "s");
}
