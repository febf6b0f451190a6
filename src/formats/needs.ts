/** A permission that a part of a plugin needs in order to work. `tenon plugin add` offers it. */
export interface Need {
  permission: string;
  /** Which part, and what for: "the agent builder runs commands". */
  reason: string;
  /** Set if the part works without it, so that it is granted only by its name. */
  isOptional?: boolean;
}

/** The same reason for each of these permissions. */
export function needs(permissions: readonly string[], reason: string): Need[] {
  return permissions.map((permission) => ({ permission, reason }));
}
