import { createContext } from "preact";
import { useContext } from "preact/hooks";
import { type Client, createClient, RequestError, type Routes } from "../../src/client/index.js";

export type Agent = Routes["listAgents"]["reply"]["agents"][number];
export type Thread = Routes["listThreads"]["reply"]["threads"][number];
/** Names a thread in a request. */
export type ThreadKey = Routes["getThread"]["input"];

/** Where the server is. A proxy or an application may have put it in a folder. */
const BASE = new URL(".", (document.currentScript as HTMLScriptElement).src);

export const ICON = new URL("icon.svg", BASE).href;

/** The server is part of an application, whose own cookie may sign the user in. */
export const IS_MOUNTED = "mounted" in document.documentElement.dataset;

export function clientOf(token: string | undefined, onUnauthorized?: () => void): Client {
  return createClient({
    url: BASE,
    token,
    async fetch(request) {
      const response = await fetch(request);
      if (response.status === 401) onUnauthorized?.();
      return response;
    },
  });
}

export function hasStatus(error: unknown, status: number): boolean {
  return error instanceof RequestError && error.status === status;
}

export const ApiContext = createContext(clientOf(undefined));

export function useApi(): Client {
  return useContext(ApiContext);
}
