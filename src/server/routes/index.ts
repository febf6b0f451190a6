import { z } from "zod";
import { openAiRoutes } from "../protocols/openai/routes.js";
import { uiRoutes } from "../protocols/ui/routes.js";
import { widgetRoutes } from "../protocols/widget/routes.js";
import { describeRoutes } from "./openapi.js";
import { pluginRoutes } from "./plugins.js";
import { type Route, route } from "./route.js";
import { runRoutes } from "./runs.js";
import { serverRoutes } from "./server.js";
import { threadRoutes } from "./threads.js";

let document: Record<string, unknown> | undefined;

export const routes: readonly Route[] = [
  route({
    id: "getOpenApi",
    method: "get",
    path: "/v1/openapi.json",
    summary: "This document",
    access: "public",
    reply: z.record(z.string(), z.unknown()),
    async handle({ basePath }) {
      document ??= describeRoutes(routes);
      return basePath ? { ...document, servers: [{ url: basePath }] } : document;
    },
  }),
  ...serverRoutes,
  ...threadRoutes,
  ...runRoutes,
  ...pluginRoutes,
  ...openAiRoutes,
  ...uiRoutes,
  ...widgetRoutes,
];
