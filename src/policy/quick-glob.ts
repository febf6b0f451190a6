// The host matches a plugin's globs itself, and each further wildcard multiplies what that can cost.

const LONGEST_PATH = 4096;
const LONGEST_GLOB = 500;
const CHOICE = /\{[\w.-]+(,[\w.-]+){0,9}\}(?!\+)/;
/** Groups, repeats, and escapes, which the matcher passes on to its regular expression. */
const COSTLY = /[({\\]|\]\+|\*\*/;

/** At most two `*`, one `{a,b}` of up to ten words, and one `**` besides a last one. */
export function isQuickGlob(glob: string): boolean {
  if (glob.length > LONGEST_GLOB) return false;
  const rest = `/${glob}/`
    .replace(/\/\*\*\/$/, "/")
    .replace("/**/", "/")
    .replace(CHOICE, "x");
  return !COSTLY.test(rest) && rest.split("*").length <= 3;
}

/** No file has a longer path or name, so no glob need be tried on one. */
export function couldExist(path: string): boolean {
  return path.length <= LONGEST_PATH && path.split("/").every((name) => name.length <= 255);
}
