import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";

const BILLS = 3;

/**
 * A model that pays three bills for the task that the user names, and never one twice. The second
 * needs approval if the name ends in "large". It answers once `hold()` resolves.
 */
export async function startModel(hold) {
  async function reply(request, response) {
    const { messages } = await json(request);
    const task = messages.find(({ role }) => role === "user").content;
    const paid = messages.filter(({ role }) => role === "tool").length;
    const send = (delta, finish_reason = null) =>
      response.write(
        `data: ${JSON.stringify({ choices: [{ index: 0, delta, finish_reason }] })}\n\n`,
      );
    response.writeHead(200, { "content-type": "text/event-stream" });
    send({ content: "Task " });
    await sleep(200);
    if (paid < BILLS) {
      const args = { bill: `${task}/${paid}`, large: paid === 1 && task.endsWith("large") };
      const call = { name: "pay", arguments: JSON.stringify(args) };
      send({ tool_calls: [{ index: 0, id: `call${paid}`, function: call }] }, "tool_calls");
    } else {
      await hold();
      send({ content: `${task} is done.` }, "stop");
    }
    response.end("data: [DONE]\n\n");
  }
  // A worker may be killed half-way through a request.
  const server = createServer((...exchange) =>
    reply(...exchange).catch(() => exchange[1].destroy()),
  );
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    url: `http://127.0.0.1:${server.address().port}/v1`,
    stop: () => server.close().closeAllConnections(),
  };
}
