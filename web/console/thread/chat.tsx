import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Transcript } from "../../../src/log/transcript.js";
import { type ThreadKey, useApi } from "../api.js";
import { Icon, IconButton } from "../parts/icon.js";
import { Loading, Problem } from "../parts/states.js";
import { useAction } from "../use-action.js";
import { Items } from "./items.js";
import { MissingSecrets } from "./missing-secrets.js";
import { Waiting } from "./waiting.js";

const RESUMABLE = ["interrupted", "failed", "limit", "cancelled"];
/** A reader this near to the end is taken to be following it. */
const NEAR_PIXELS = 48;

interface ChatProps {
  at: ThreadKey;
  transcript: Transcript;
  status: string;
}

export function Chat({ at, transcript, status }: ChatProps) {
  const { root, pending, missingSecrets, activity } = transcript;
  const api = useApi();
  const { run, error, isBusy } = useAction();
  const button = (label: string, send: (at: ThreadKey) => Promise<unknown>) => (
    <button
      type="button"
      class="button small"
      disabled={isBusy}
      onClick={() => run(() => send(at))}
    >
      {label}
    </button>
  );

  const askerOf = (threadId: string): string => {
    const thread = transcript.thread(threadId);
    return thread?.parent ? `The subagent ${thread.agent}` : "The agent";
  };

  const scroller = useRef<HTMLDivElement>(null);
  const lastTop = useRef(0);
  const [isFollowing, setFollowing] = useState(true);
  useLayoutEffect(() => {
    if (isFollowing) scroller.current?.scrollTo(0, scroller.current.scrollHeight);
  });
  const onScroll = ({ scrollTop, scrollHeight, clientHeight }: HTMLElement): void => {
    if (scrollHeight - scrollTop - clientHeight < NEAR_PIXELS) setFollowing(true);
    else if (scrollTop < lastTop.current) setFollowing(false);
    lastTop.current = scrollTop;
  };

  return (
    <div class="chat" ref={scroller} onScroll={(event) => onScroll(event.currentTarget)}>
      <div class="items" role="log" aria-busy={status === "running"}>
        {!status && <Loading />}
        <Items thread={root} />
        {status === "running" && !root.draft?.text && (
          <p class="working">
            <Icon name="spin" />
            {activity || "Working…"}
          </p>
        )}
        {pending.map((item) => (
          <Waiting
            key={item.id}
            at={at}
            item={item}
            asker={askerOf(item.threadId)}
            isHeld={status === "running"}
          />
        ))}
        {missingSecrets && <MissingSecrets at={at} names={missingSecrets} />}
        {status === "interrupted" && (
          <p class="notice warn">The run was cut off. What it had finished is kept.</p>
        )}
        <div class="actions">
          {RESUMABLE.includes(status) && !transcript.refusedAt && button("Resume", api.startRun)}
          {(status === "waiting" || status === "interrupted") &&
            button("Cancel the run", api.cancelRun)}
        </div>
        <Problem error={error} />
      </div>
      {!isFollowing && (
        <IconButton icon="down" label="Go to the end" onClick={() => setFollowing(true)} />
      )}
    </div>
  );
}
