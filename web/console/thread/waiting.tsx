import { useState } from "preact/hooks";
import { reveal } from "../../../src/base/text.js";
import type { Pending } from "../../../src/sdk/outcome.js";
import { type ThreadKey, useApi } from "../api.js";
import { Icon } from "../parts/icon.js";
import { Markdown } from "../parts/markdown.js";
import { Problem } from "../parts/states.js";
import { Values } from "../parts/values.js";
import { useAction } from "../use-action.js";

interface WaitingProps {
  at: ThreadKey;
  item: Pending;
  /** The agent or subagent that waits. */
  asker: string;
  /** A run is under way, and may yet settle it. */
  isHeld: boolean;
}

/** An approval or a question. Enter answers or denies, and never approves. */
export function Waiting({ at, item, asker, isHeld }: WaitingProps) {
  const api = useApi();
  const [text, setText] = useState("");
  const { run, error, isBusy } = useAction();
  const isOff = isBusy || isHeld;
  const isApproval = item.kind === "approval";
  const decide = (approved: boolean, reason?: string) =>
    run(() => api.decideApproval({ ...at, id: item.id, approved, reason }));

  function submit(event: Event): void {
    event.preventDefault();
    if (isApproval) void decide(false, text.trim() || undefined);
    else void run(() => api.answerQuestion({ ...at, id: item.id, text }));
  }

  return (
    <form class="card waiting" aria-label={isApproval ? "Approval" : "Question"} onSubmit={submit}>
      <h2>
        <Icon name={isApproval ? "shield" : "question"} />
        <span>
          {asker}{" "}
          {isApproval ? (
            <>
              wants to call <code>{reveal(item.tool)}</code>
            </>
          ) : (
            "has a question"
          )}
        </span>
      </h2>
      {isApproval ? (
        <>
          <p>{reveal(item.reason)}</p>
          <Values values={item.args} />
        </>
      ) : (
        <Markdown text={item.question} />
      )}
      <Problem error={error} />
      <div class="actions">
        <input
          aria-label={isApproval ? "Reason to deny" : "Answer"}
          placeholder={isApproval ? "If you deny, say why" : "Your answer"}
          value={text}
          onInput={(event) => setText(event.currentTarget.value)}
        />
        <button
          type="submit"
          class={isApproval ? "button" : "button primary"}
          disabled={isOff || (!isApproval && !text.trim())}
        >
          {isApproval ? "Deny" : "Answer"}
        </button>
        {isApproval && (
          <button
            type="button"
            class="button primary"
            disabled={isOff}
            onClick={() => decide(true)}
          >
            Approve
          </button>
        )}
      </div>
    </form>
  );
}
