import { getConnInfo } from "@hono/node-server/conninfo";
import type { Context } from "hono";
import ipaddr from "ipaddr.js";
import { invalidArgument } from "../../base/errors.js";
import type { Logger } from "../../sdk/context.js";

type Address = ipaddr.IPv4 | ipaddr.IPv6;

/** One home is given up to this much of IPv6, so its addresses count as one. */
const IPV6_PREFIX = 56;

/** Tells where a request is from, believing `X-Forwarded-For` only as far as proxies are trusted. */
export class Proxies {
  private readonly trusted: [Address, number][];

  /** Each is an address, or a range such as `10.0.0.0/8`. */
  constructor(trusted: readonly string[] = []) {
    this.trusted = trusted.map(toRange);
  }

  trusts(peer: string): boolean {
    const address = parse(peer);
    return this.trusted.some(
      (range) => address?.kind() === range[0].kind() && address.match(range),
    );
  }

  /** Each proxy appends the address that it sees. What stands before that is the client's to invent. */
  clientOf(peer: string, forwardedFor = ""): string {
    let client = peer;
    for (const hop of forwardedFor.split(",").reverse()) {
      if (!this.trusts(client) || !parse(hop)) break;
      client = hop;
    }
    return addressKey(client);
  }
}

/** One spelling for all the addresses that count as one. */
export function addressKey(client: string): string {
  const address = parse(client);
  if (address?.kind() !== "ipv6") return `${address ?? client}`;
  return `${ipaddr.IPv6.networkAddressFromCIDR(`${address}/${IPV6_PREFIX}`)}`;
}

/** Finds a visitor's address from the socket, and warns once of a proxy that is not trusted. */
export function visitorAddresses(
  trusted: readonly string[] | undefined,
  logger: Logger,
): (context: Context) => string {
  const proxies = new Proxies(trusted);
  let hasWarned = false;
  return (context) => {
    const peer = getConnInfo(context).remote.address ?? "";
    const forwardedFor = context.req.header("x-forwarded-for");
    if (forwardedFor && !hasWarned && !proxies.trusts(peer)) {
      hasWarned = true;
      logger.warn(
        `${peer} forwards visitors, who all count as one. If it is your proxy, add --trust-proxy ${peer}.`,
      );
    }
    return proxies.clientOf(peer, forwardedFor);
  };
}

/** Some proxies add the client's port. */
function parse(text: string): Address | undefined {
  const bare = text.trim().replace(/^\[(.+)\](?::\d+)?$|^([\d.]+):\d+$/, "$1$2");
  return ipaddr.isValid(bare) ? ipaddr.process(bare) : undefined;
}

function toRange(given: string): [Address, number] {
  if (ipaddr.isValidCIDR(given)) return ipaddr.parseCIDR(given);
  const address = parse(given);
  if (address) return [address, address.kind() === "ipv4" ? 32 : 128];
  throw invalidArgument(
    `--trust-proxy takes an address or a range, such as 127.0.0.1 or 10.0.0.0/8, not "${given}".`,
  );
}
