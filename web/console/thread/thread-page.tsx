import { useEffect, useMemo, useState } from "preact/hooks";
import { checkShown } from "../../../src/log/shown-event.js";
import { Transcript } from "../../../src/log/transcript.js";
import { hasStatus, type ThreadKey, useApi } from "../api.js";
import { Header } from "../parts/header.js";
import { Icon, IconButton } from "../parts/icon.js";
import { Empty, Problem } from "../parts/states.js";
import { Status } from "../parts/status.js";
import { linkTo } from "../route.js";
import { useAction } from "../use-action.js";
import { useResource } from "../use-resource.js";
import { Chat } from "./chat.js";
import { Composer } from "./composer.js";
import { takeBegun } from "./new-thread.js";
import { Plan } from "./plan.js";
import { Timeline } from "./timeline.js";

/** Deltas come faster than anyone reads, so the page is drawn no more often than this. */
const DRAW_MILLISECONDS = 40;
const VIEWS = ["Chat", "Timeline", "Plan"] as const;
/** Where the other views stand beside the chat. The style sheet has the same width. */
const WIDE = "(min-width: 1100px)";

let lastView: (typeof VIEWS)[number] = "Timeline";

interface PageProps {
  agent: string;
  id: string;
  /** Called when the thread's place in the list may have changed. */
  onChange(): void;
}

export function ThreadPage({ agent, id, onChange }: PageProps) {
  const api = useApi();
  const at = useMemo(() => ({ agent, thread: id }), [agent, id]);
  const { transcript, isOffline, error } = useTranscript(at);
  const [view, setView] = useState(matchMedia(WIDE).matches ? lastView : "Chat");
  const [sent, setSent] = useState(() => takeBegun(id));
  const archiving = useAction();

  // A run whose process died leaves no event, so only the thread itself can tell of that.
  const told = transcript.root.status ?? "";
  const thread = useResource("getThread", at, told === "running" ? 3 : undefined);
  const isCutOff = told === "running" && thread.data?.lastRun === "interrupted";
  const status = isCutOff ? "interrupted" : told;
  const changed = (): void => {
    thread.refresh();
    onChange();
  };
  useEffect(() => {
    if (told) changed();
  }, [told, transcript.root.runs]);

  if (error) {
    return (
      <>
        <Header title="Thread" />
        <Empty
          icon="question"
          title={hasStatus(error, 404) ? "No such thread" : "It cannot be shown"}
        >
          <p>{error.message}</p>
          <a href={linkTo(agent)}>Begin a new one</a>
        </Empty>
      </>
    );
  }

  const send = async (message: string): Promise<void> =>
    setSent({ ...(await api.startRun({ ...at, message })), message });
  const archive = () => archiving.run(() => api.archiveThread(at).then(changed));
  const isArchived = thread.data?.status === "archived";
  const { goals } = transcript;
  const views = VIEWS.map((name, index) => (
    <button
      key={name}
      type="button"
      aria-pressed={view === name}
      aria-keyshortcuts={`${index + 1}`}
      onClick={() => {
        lastView = name;
        setView(name);
      }}
    >
      {name}
      {name === "Plan" && goals.length > 0 && (
        <small>
          {goals.filter(({ state }) => state === "done").length}/{goals.length}
        </small>
      )}
    </button>
  ));

  return (
    <>
      <Header title={thread.data?.title || "Thread"}>
        <span role="status">{status && <Status status={status} />}</span>
        {isArchived && <Status status="archived" />}
        <div class="views">{views}</div>
        {!isArchived && status !== "running" && (
          <IconButton icon="archive" label="Archive" onClick={archive} />
        )}
      </Header>
      {isOffline && (
        <p class="notice warn" role="status">
          <Icon name="spin" />
          The connection is lost. Reconnecting…
        </p>
      )}
      <Problem error={archiving.error} />
      <div class={status === "running" ? "panes" : "panes still"}>
        <section class="conversation" aria-label="Chat">
          <Chat at={at} transcript={transcript} status={status} />
          <Composer
            draftKey={`agents/${agent}/threads/${id}`}
            placeholder={
              transcript.pending.length > 0 && status === "waiting"
                ? "Or decline, with a new message"
                : `Message ${agent}`
            }
            takesFocus={sent !== undefined}
            refused={sent && transcript.refusedAt > sent.after ? sent : undefined}
            onSend={send}
            onStop={status === "running" ? () => api.cancelRun(at) : undefined}
          />
        </section>
        {view !== "Chat" && (
          <section class="record" aria-label={view}>
            {view === "Plan" ? (
              <Plan goals={goals} />
            ) : (
              <Timeline at={at} transcript={transcript} />
            )}
          </section>
        )}
      </div>
    </>
  );
}

function useTranscript(at: ThreadKey) {
  const api = useApi();
  const transcript = useMemo(() => new Transcript(), [at]);
  const [, setDrawn] = useState(0);
  const [isOffline, setOffline] = useState(false);
  const [error, setError] = useState<Error>();

  useEffect(() => {
    const stop = new AbortController();
    let timer: number | undefined;
    const draw = (): void => {
      timer = undefined;
      setDrawn((times) => times + 1);
    };
    const events = api.streamEvents(at, {
      signal: stop.signal,
      retrySeconds: Infinity,
      onConnection: (isOpen) => setOffline(!isOpen),
    });
    async function follow(): Promise<void> {
      for await (const event of events) {
        transcript.apply(checkShown(event));
        timer ??= window.setTimeout(draw, DRAW_MILLISECONDS);
      }
    }
    follow().catch(setError);
    return () => {
      stop.abort();
      clearTimeout(timer);
    };
  }, [api, at, transcript]);
  return { transcript, isOffline, error };
}
