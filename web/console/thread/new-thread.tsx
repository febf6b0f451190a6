import type { Routes } from "../../../src/client/index.js";
import { ICON, useApi } from "../api.js";
import { Header } from "../parts/header.js";
import { linkTo } from "../route.js";
import { Composer } from "./composer.js";

export type Sent = Routes["createThread"]["reply"] & { message: string };

let begun: Sent | undefined;

/** Hands the page of a thread that was just begun here its first message, once. */
export function takeBegun(id: string): Sent | undefined {
  const sent = begun?.threadId === id ? begun : undefined;
  begun = undefined;
  return sent;
}

export function NewThread({ agent }: { agent: string }) {
  const api = useApi();
  async function begin(message: string): Promise<void> {
    begun = { ...(await api.createThread({ agent, message })), message };
    location.assign(linkTo(agent, "threads", begun.threadId));
  }

  return (
    <>
      <Header title="New thread" />
      <div class="welcome">
        <img src={ICON} alt="" width="44" height="44" />
        <h2>What should {agent} do?</h2>
        <p class="muted">A run goes on if you close this page, and each step is kept on record.</p>
        <Composer
          draftKey={`agents/${agent}/threads`}
          placeholder={`Message ${agent}`}
          takesFocus
          onSend={begin}
        />
        <small>
          <kbd>Enter</kbd> sends. <kbd>Shift</kbd> <kbd>Enter</kbd> starts a new line.
        </small>
      </div>
    </>
  );
}
