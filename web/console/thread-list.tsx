import { useEffect, useState } from "preact/hooks";
import type { Thread } from "./api.js";
import { age } from "./format.js";
import { Disclosure } from "./parts/disclosure.js";
import { Loading, Problem } from "./parts/states.js";
import { Mark } from "./parts/status.js";
import { linkTo } from "./route.js";
import { useResource } from "./use-resource.js";

const PAGE = 100;
/** The most that the route gives. */
const MOST = 1000;
const EVERY_SECONDS = 5;

interface ListProps {
  agent: string;
  current?: string;
  /** The list is read again whenever this differs. */
  changes: number;
}

export function ThreadList({ agent, current, changes }: ListProps) {
  const [limit, setLimit] = useState(PAGE);
  const [filter, setFilter] = useState("");
  const recent = useResource("listThreads", { agent, limit: filter ? MOST : limit }, EVERY_SECONDS);
  // A thread may wait for so long that it is no longer among the recent.
  const waiting = useResource("listThreads", { agent, status: "suspended" }, EVERY_SECONDS);
  useEffect(() => {
    if (changes === 0) return;
    recent.refresh();
    waiting.refresh();
  }, [changes]);

  const all = recent.data?.threads ?? [];
  const older = waiting.data?.threads.filter(({ id }) => !all.some((other) => other.id === id));
  const found = [...all, ...(older ?? [])].filter(({ title }) =>
    title.toLowerCase().includes(filter.trim().toLowerCase()),
  );
  const rows = (status: Thread["status"]) =>
    found
      .filter((thread) => thread.status === status)
      .map((thread) => (
        <Row key={thread.id} agent={agent} thread={thread} isCurrent={thread.id === current} />
      ));
  const [suspended, active, archived] = [rows("suspended"), rows("active"), rows("archived")];

  return (
    <>
      <input
        type="search"
        placeholder="Filter threads"
        aria-label="Filter threads"
        aria-keyshortcuts="/"
        value={filter}
        onInput={(event) => setFilter(event.currentTarget.value)}
      />
      <div class="threads">
        <Problem error={recent.error} />
        {!recent.data && !recent.error && <Loading />}
        {recent.data && found.length === 0 && (
          <p class="muted">{filter ? "No title has that." : "Your threads will be listed here."}</p>
        )}
        {suspended.length > 0 && <h2 class="label warn">Waiting for you</h2>}
        {suspended}
        {active.length > 0 && <h2 class="label">Recent</h2>}
        {active}
        {archived.length > 0 && (
          <Disclosure kind="plain" summary={<span class="label">Archived</span>}>
            {archived}
          </Disclosure>
        )}
        {!filter && all.length === limit && limit < MOST && (
          <button type="button" class="button" onClick={() => setLimit(limit + PAGE)}>
            Show older
          </button>
        )}
      </div>
    </>
  );
}

function Row({ agent, thread, isCurrent }: { agent: string; thread: Thread; isCurrent: boolean }) {
  const { id, title, lastRun, updatedAt } = thread;
  return (
    <a
      class="row"
      href={linkTo(agent, "threads", id)}
      aria-current={isCurrent ? "page" : undefined}
    >
      <span class="clip">{title || "Untitled"}</span>
      {lastRun !== "done" && <Mark status={lastRun} />}
      <time dateTime={updatedAt}>{age(updatedAt)}</time>
    </a>
  );
}
