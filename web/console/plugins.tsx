import { useState } from "preact/hooks";
import type { Routes } from "../../src/client/index.js";
import { hasStatus, IS_MOUNTED, useApi } from "./api.js";
import { duration, facts } from "./format.js";
import { Header } from "./parts/header.js";
import { Icon } from "./parts/icon.js";
import { Empty, Loading, Problem } from "./parts/states.js";
import { lookOf, Status, type Tone } from "./parts/status.js";
import { useAction } from "./use-action.js";
import { useResource } from "./use-resource.js";

type Plugin = Routes["listPlugins"]["reply"]["plugins"][number];

const TRUST = new Map<string, [Tone, string]>([
  ["built-in", ["quiet", "Part of Tenon"]],
  ["trusted", ["warn", "Not confined: it can do all that the server can"]],
  ["standard", ["busy", "In a process of its own, with the permissions below"]],
  ["untrusted", ["busy", "In a process of its own, with only what the config grants"]],
]);

const GROUPS = ["Need attention", "Your plugins", "Built in", "Not in use"] as const;

function groupOf({ status, trust, health }: Plugin): (typeof GROUPS)[number] {
  if (status === "available" || status === "shadowed") return "Not in use";
  if (status !== "loaded" || (health && health.status !== "healthy")) return "Need attention";
  return trust === "built-in" ? "Built in" : "Your plugins";
}

export function Plugins({ agent }: { agent: string }) {
  const { data, error, refresh } = useResource("listPlugins", { agent }, 30);
  if (hasStatus(error, 403)) {
    return (
      <>
        <Header title="Plugins" />
        <Empty icon="shield" title="Only the operator sees the plugins">
          <p>
            Sign in{" "}
            {IS_MOUNTED ? (
              "as an operator"
            ) : (
              <>
                with <code>TENON_TOKEN</code>
              </>
            )}{" "}
            to see their trust, permissions and health.
          </p>
        </Empty>
      </>
    );
  }

  return (
    <>
      <Header title="Plugins" />
      <div class="plugins">
        <Problem error={error} />
        {!data && !error && <Loading />}
        {GROUPS.map((title) => {
          const plugins = data?.plugins.filter((plugin) => groupOf(plugin) === title) ?? [];
          if (plugins.length === 0) return null;
          return (
            <section key={title}>
              <h2 class="label">
                {title} · {plugins.length}
              </h2>
              {plugins.map((plugin) => (
                <Card
                  key={facts(plugin.name, plugin.source, plugin.path)}
                  agent={agent}
                  plugin={plugin}
                  onReload={refresh}
                />
              ))}
            </section>
          );
        })}
      </div>
    </>
  );
}

function Card({ agent, plugin, onReload }: { agent: string; plugin: Plugin; onReload(): void }) {
  const { name, version, description, status, trust, health, shadowedBy, loadMs } = plugin;
  const { permissions = [], withheld = [] } = plugin;
  const [tone, meaning] = TRUST.get(trust) ?? ["quiet"];
  const canReload = trust !== "built-in" && groupOf(plugin) !== "Not in use";
  const api = useApi();
  const { run, isBusy, error } = useAction();
  const [isReloaded, setReloaded] = useState(false);

  async function reload(): Promise<void> {
    setReloaded(false);
    const result = await api.reloadPlugin({ agent, plugin: name });
    onReload();
    if (result.error) throw new Error(result.error);
    setReloaded(true);
  }

  return (
    <article class="card plugin" aria-label={name}>
      <header>
        <h3>{name}</h3>
        <span class="muted">{version}</span>
        <Status status={(status === "loaded" && health?.status) || status} />
      </header>
      {description && <p class="muted">{description}</p>}
      {health?.message && !plugin.error && (
        <p class={`notice ${lookOf(health.status)[0]}`}>{health.message}</p>
      )}
      <Problem error={error ?? (plugin.error ? { message: plugin.error } : undefined)} />
      {shadowedBy && <p class="muted">Shadowed by {shadowedBy.path ?? shadowedBy.source}</p>}
      {(permissions.length > 0 || withheld.length > 0) && (
        <ul class="permissions" aria-label="Permissions">
          {permissions.map((permission) => (
            <li key={permission}>{permission}</li>
          ))}
          {withheld.map((permission) => (
            <li key={permission} class="withheld">
              <s>{permission}</s> withheld
            </li>
          ))}
        </ul>
      )}
      <footer>
        <span class={`badge ${tone}`} title={meaning}>
          <Icon name="shield" />
          {trust}
        </span>
        <small class="clip" title={plugin.path}>
          {facts(
            trust === "trusted" && "not confined",
            plugin.source !== trust && plugin.source,
            status === "loaded" && loadMs && `loaded in ${duration(loadMs)}`,
          )}
        </small>
        {canReload && (
          <button type="button" class="button small" disabled={isBusy} onClick={() => run(reload)}>
            {isReloaded && <Icon name="check" />}
            Reload
          </button>
        )}
      </footer>
    </article>
  );
}
