import { Chat as ChatState, useChat } from "@ai-sdk/react";
import { DefaultChatTransport } from "ai";
import { useEffect } from "react";
import { createClient } from "tenon-agent/client";
import { Composer, Message } from "./message.jsx";

const client = createClient({ url: "/agent" });
const transport = new DefaultChatTransport({
  api: "/agent/v1/agents/support/ui",
  prepareSendMessagesRequest: ({ id, messages }) => ({ body: { id, message: messages.at(-1) } }),
});

export function newChat(id = crypto.randomUUID(), messages = []) {
  return new ChatState({ id, messages, transport });
}

export async function lastChat() {
  const [thread] = (await client.listThreads({ agent: "support", limit: 1 })).threads;
  if (!thread) return newChat();
  const { messages } = await client.listMessages({ agent: "support", thread: thread.id });
  return newChat(thread.id, messages);
}

/** The value of Tenon-Resume that gets the rest of the last reply, if there is more to come. */
function resumeMode(last, error) {
  if (last?.role === "user") return error ? undefined : "replay";
  const status = last?.metadata?.status;
  if (status === "running" || status === "interrupted") return "replay";
  if (status === "waiting" && last.parts.some(({ state }) => state === "approval-requested"))
    return "wait";
}

export function Chat({ chat, onSettled }) {
  const { messages, status, error, sendMessage, resumeStream, stop } = useChat({ chat });
  const last = messages.at(-1);
  const mode = resumeMode(last, error);
  const isConnected = status === "submitted" || status === "streaming";

  useEffect(() => {
    if (isConnected) return;
    onSettled();
    if (!mode) return;
    const resume = () => resumeStream({ headers: { "Tenon-Resume": mode } });
    const timer = setTimeout(resume, error ? 1000 : 0);
    return () => clearTimeout(timer);
  }, [isConnected, mode, error, resumeStream, onSettled]);
  useEffect(() => () => void stop(), [stop]);

  async function send(message) {
    await stop();
    await sendMessage(message);
    if (!chat.error || chat.lastMessage.role !== "user") return;
    // No reply began, so the message goes back into the form.
    const refusal = chat.error;
    chat.messages = chat.messages.slice(0, -1);
    chat.clearError();
    throw refusal;
  }

  return (
    <section className="card chat">
      <div className="scroller">
        <div role="log">
          {!last && <p className="hint">Try “Order 1001 arrived broken”, with a screenshot.</p>}
          {messages.map((message) => (
            <Message key={message.id} message={message} isLast={message === last} />
          ))}
        </div>
      </div>
      {error && <p role="alert">{mode ? "Reconnecting…" : error.message}</p>}
      <Composer onSend={send} isBusy={mode === "replay"} />
    </section>
  );
}
