// The sidebar, and beside it the page that the address names.
import { useEffect, useState } from "preact/hooks";
import type { Agent } from "./api.js";
import { Header, OpenMenu } from "./parts/header.js";
import { Empty, Loading } from "./parts/states.js";
import { Plugins } from "./plugins.js";
import type { Route } from "./route.js";
import { Sidebar } from "./sidebar.js";
import { NewThread } from "./thread/new-thread.js";
import { ThreadPage } from "./thread/thread-page.js";
import { ThreadList } from "./thread-list.js";
import { useResource } from "./use-resource.js";

export function Layout({ route, onSignOut }: { route: Route; onSignOut?(): void }) {
  const { data, error } = useResource("listAgents", {}, 30);
  const [isMenuOpen, setMenuOpen] = useState(false);
  // Counts what the open thread has been through, so that the list need not wait for its next look.
  const [changes, setChanges] = useState(0);
  useEffect(() => setMenuOpen(false), [route]);

  if (!data) {
    return (
      <main class="centred">
        {error ? (
          <Empty icon="alert" title="No answer from Tenon">
            <p>{error.message} This page keeps trying.</p>
          </Empty>
        ) : (
          <Loading />
        )}
      </main>
    );
  }

  const { agents } = data;
  const name = route.agent ?? agents.find(({ status }) => status === "ready")?.name ?? "";
  const agent = agents.find((candidate) => candidate.name === name);
  const isReady = agent?.status === "ready";

  function page() {
    if (!isReady) return <Absent name={name} agent={agent} />;
    if (route.section === "plugins") return <Plugins agent={name} />;
    if (!route.thread) return <NewThread agent={name} />;
    const onChange = (): void => setChanges((number) => number + 1);
    return <ThreadPage key={route.thread} agent={name} id={route.thread} onChange={onChange} />;
  }

  return (
    <div class="layout">
      <Sidebar
        agents={agents}
        route={{ ...route, agent: name }}
        isOpen={isMenuOpen}
        onClose={() => setMenuOpen(false)}
        onSignOut={onSignOut}
      >
        {isReady && <ThreadList key={name} agent={name} current={route.thread} changes={changes} />}
      </Sidebar>
      <main class="page" key={name} inert={isMenuOpen}>
        <OpenMenu.Provider value={() => setMenuOpen(true)}>{page()}</OpenMenu.Provider>
      </main>
    </div>
  );
}

function Absent({ name, agent }: { name: string; agent?: Agent }) {
  return (
    <>
      <Header title={name} />
      {agent ? (
        <Empty icon="alert" title="This agent did not start">
          {agent.error ? (
            <pre class="notice bad">{agent.error}</pre>
          ) : (
            <p>The operator can see why.</p>
          )}
        </Empty>
      ) : (
        <Empty icon="question" title="No such agent">
          <a href="#/">Go to one that is served</a>
        </Empty>
      )}
    </>
  );
}
