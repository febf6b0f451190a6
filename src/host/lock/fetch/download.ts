import { messageOf } from "../../../base/errors.js";
import type { Network } from "../../gate/network.js";

const MOST_REDIRECTS = 10;
const SILENT_MS = 60_000;

export interface DownloadOptions {
  /** A larger file is refused. */
  megabytes: number;
  network?: Network | undefined;
  signal: AbortSignal;
}

/** One file, through the environment's proxy. It sends no credentials. */
export async function download(url: string, options: DownloadOptions): Promise<Buffer> {
  try {
    return await get(new URL(url), options, MOST_REDIRECTS);
  } catch (cause) {
    options.signal.throwIfAborted();
    const why = messageOf(cause).replace(/\.?$/, ".");
    throw new Error(`${url} could not be downloaded: ${why}`, { cause });
  }
}

async function get(url: URL, options: DownloadOptions, redirects: number): Promise<Buffer> {
  const { megabytes, network, signal } = options;
  const { Agent, ProxyAgent, request } = await import("undici");
  const proxy = network?.proxyFor?.(url.href);
  const dispatcher = proxy ? new ProxyAgent(proxy.url.href) : new Agent();
  try {
    const settings = { dispatcher, signal, headersTimeout: SILENT_MS, bodyTimeout: SILENT_MS };
    const { statusCode, headers, body } = await request(url, settings);
    body.on("error", () => {});
    if (statusCode >= 300 && statusCode < 400 && headers.location) {
      const next = new URL(String(headers.location), url);
      if (redirects === 0) throw new Error("it redirects too often");
      if (next.protocol !== "https:" && next.protocol !== url.protocol)
        throw new Error("it redirects to an address that is not HTTPS");
      return await get(next, options, redirects - 1);
    }
    if (statusCode !== 200) throw new Error(`the server answered ${statusCode}`);
    const chunks: Buffer[] = [];
    let size = 0;
    for await (const chunk of body) {
      size += chunk.length;
      if (Math.max(size, Number(headers["content-length"] ?? 0)) > megabytes * 2 ** 20)
        throw new Error(`it is larger than ${megabytes} MiB`);
      chunks.push(chunk);
    }
    return Buffer.concat(chunks);
  } finally {
    await dispatcher.destroy();
  }
}
