import { z } from "zod";
import { TenonError } from "../../base/errors.js";
import { refusal } from "../http/guards.js";
import { route } from "./route.js";

const PROMETHEUS = "text/plain; version=0.0.4; charset=utf-8";

export const serverRoutes = [
  route({
    id: "getHealth",
    method: "get",
    path: "/v1/health",
    summary:
      "Whether the server takes work. It is degraded if an agent or a plugin is out of service",
    access: "public",
    reply: z.object({ status: z.enum(["healthy", "degraded"]) }),
    async handle({ agents }) {
      if (agents.isStopping) throw new TenonError("unavailable", "The server is stopping.");
      if (agents.isDisconnected)
        throw new TenonError("unavailable", "The database is out of reach.");
      return { status: agents.isDegraded ? "degraded" : "healthy" } as const;
    },
  }),
  route({
    id: "getMetrics",
    method: "get",
    path: "/v1/metrics",
    summary: "Metrics for Prometheus",
    access: "operator",
    produces: ["text/plain", "Prometheus's text format"],
    async handle({ agents, metrics }) {
      if (agents.isPartial)
        return refusal("forbidden", "The metrics tell of agents that are not yours.");
      return new Response(metrics.text(), { headers: { "content-type": PROMETHEUS } });
    },
  }),
  route({
    id: "listAgents",
    method: "get",
    path: "/v1/agents",
    summary: "The agents",
    access: "user",
    reply: z.object({
      agents: z.array(
        z.object({
          name: z.string(),
          status: z.enum(["ready", "failed"]),
          error: z.string().optional().describe("Why it failed. Only the operator is told."),
        }),
      ),
    }),
    handle: async ({ agents, principal }) => ({
      agents: [
        ...[...agents.ready.keys()].map((name) => ({ name, status: "ready" as const })),
        ...[...agents.failed].map(([name, error]) => ({
          name,
          status: "failed" as const,
          ...(principal.role === "operator" && { error }),
        })),
      ],
    }),
  }),
];
