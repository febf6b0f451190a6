import type { Role } from "../http/principals.js";

export type Handler = (request: Request) => Promise<Response>;

/** Who an application has found a request to be from. */
export interface Identity {
  /** Owns the threads, as the run option `user` does. Take an id that never changes hands. */
  user: string;
  /** The default is `user`. */
  role?: Role;
  /** Given to each of the user's own runs, as the run option `secrets` is. */
  secrets?: Readonly<Record<string, string>>;
}

type Found = Identity | undefined | null;

export interface HandlerOptions {
  /** With nothing, the request gets status 401. If it throws, 500. It must not read the body. */
  authenticate(request: Request): Found | Promise<Found>;
  /** Where the handler is mounted, such as `/agent`. Requests come with it in their URL. */
  basePath?: string;
  /** Other origins whose pages may act for the user, such as `https://app.example.org`. */
  origins?: readonly string[];
  /** How many requests a user may make in a minute, and how many streams have open. The default is 600. */
  rate?: number;
  /** The address of a widget's visitor, by which their limits are counted. */
  clientAddress?(request: Request): string | undefined | null;
}
