import { useEffect, useMemo, useState } from "preact/hooks";
import { RequestError, type Routes } from "../../src/client/index.js";
import { useApi } from "./api.js";

const RETRY_SECONDS = 3;
/** However often a refresh is asked for, requests are this far apart. */
const PAUSE_MILLISECONDS = 500;

type Readable = {
  [Name in keyof Routes]: Routes[Name] extends { reply: unknown } ? Name : never;
}[keyof Routes];

export interface Resource<Data> {
  /** The last that was read. It stays while a refresh is under way, and when one fails. */
  data?: Data;
  error?: Error;
  refresh(): void;
}

/** Reads a route, again every so many seconds while the page is seen, and after a passing failure. */
export function useResource<Name extends Readable>(
  route: Name,
  input: Routes[Name]["input"],
  everySeconds?: number,
): Resource<Routes[Name]["reply"]> {
  type Data = Routes[Name]["reply"];
  const api = useApi();
  const [state, setState] = useState<{ data?: Data; error?: Error }>({});
  const reader = useMemo(() => {
    let timer: number | undefined;
    let [isBusy, isStale, isOver] = [false, false, false];
    const poll = (): void => (document.hidden ? later(1) : void read());
    const later = (seconds?: number): void => {
      if (seconds) timer = window.setTimeout(poll, seconds * 1000);
    };
    async function read(): Promise<void> {
      isStale = isBusy;
      if (isBusy || isOver) return;
      clearTimeout(timer);
      isBusy = true;
      const next = await (api[route] as (given: typeof input) => Promise<Data>)(input).then(
        (data) => ({ data, error: undefined }),
        (error: Error) => ({ error }),
      );
      if (isOver) return;
      setState((last) => ({ ...last, ...next }));
      await new Promise((resolve) => setTimeout(resolve, PAUSE_MILLISECONDS));
      isBusy = false;
      if (isStale) void read();
      else if (next.error instanceof RequestError && next.error.isTransient)
        later(next.error.retryAfterSeconds || RETRY_SECONDS);
      else later(everySeconds);
    }
    const stop = (): void => {
      isOver = true;
      clearTimeout(timer);
    };
    return { refresh: () => void read(), stop };
  }, [api, route, JSON.stringify(input), everySeconds]);

  useEffect(() => {
    reader.refresh();
    return reader.stop;
  }, [reader]);
  return { ...state, refresh: reader.refresh };
}
