import { InvalidArgumentError } from "commander";
import { invalidArgument } from "../base/errors.js";

/** What every command takes. */
export interface Flags {
  config?: string;
  json?: boolean;
  verbose?: boolean;
  confined?: boolean;
}

/** What every command that runs the agent takes. */
export interface RunFlags extends Flags {
  model?: string;
  dropGuards?: boolean;
  watch?: boolean;
  /** The run's secrets, by name. */
  secret?: Record<string, string>;
}

/** What both servers take. */
export interface ServerFlags extends RunFlags {
  port?: number;
  host?: string;
  allowHost?: string[];
  trustProxy?: string[];
}

export function collect(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}

export function collectNames(value: string, earlier: string[] = []): string[] {
  return [...earlier, ...value.split(/[\s,]+/).filter(Boolean)];
}

/** The value comes from the environment, since other users can read a command's arguments. */
export function collectSecret(name: string, earlier: RunFlags["secret"]): RunFlags["secret"] {
  const value = Object.hasOwn(process.env, name) && process.env[name];
  if (value) return { ...earlier, [name]: value };
  // Commander would quote the argument, which may be the value by mistake.
  throw invalidArgument(
    "--secret takes the name of an environment variable that is set, and not a value. " +
      "For example: export STRIPE_KEY=…, and then --secret STRIPE_KEY",
  );
}

export function parseCount(value: string): number {
  if (!/^[1-9]\d*$/.test(value)) throw new InvalidArgumentError("Give a whole number above 0.");
  return Number(value);
}

export function parseSeconds(value: string): number {
  if (!/^\d+$/.test(value)) throw new InvalidArgumentError("Give a whole number of seconds.");
  return Number(value);
}

export function parsePort(value: string): number {
  if (!/^\d+$/.test(value) || Number(value) > 65_535)
    throw new InvalidArgumentError("Give a whole number from 0 to 65535.");
  return Number(value);
}

export function parseDate(value: string): Date {
  const date = new Date(value);
  if (!/^\d{4}-\d\d-\d\d/.test(value) || Number.isNaN(date.getTime())) {
    throw new InvalidArgumentError("Give a date such as 2030-01-31 or 2030-01-31T09:00.");
  }
  return date;
}
