import { randomUUID } from "node:crypto";
import { ChatOpenAI } from "@langchain/openai";
import { createAgent, tool } from "langchain";
import { z } from "zod";
import { readPage, SYSTEM, TOOL } from "../task.mjs";

export function start({ url, checkpointer, stateSchema }) {
  const agent = createAgent({
    model: new ChatOpenAI({ model: "bench", apiKey: "none", configuration: { baseURL: url } }),
    systemPrompt: SYSTEM,
    tools: [tool(readPage, { ...TOOL, schema: z.object({ page: z.number() }) })],
    checkpointer,
    stateSchema,
  });
  return {
    async run(prompt) {
      const stream = await agent.stream(
        { messages: [{ role: "user", content: prompt }] },
        { streamMode: "messages", recursionLimit: 1e6, configurable: { thread_id: randomUUID() } },
      );
      let answer = "";
      for await (const [message] of stream) if (message.type === "ai") answer += message.text;
      return answer;
    },
  };
}
