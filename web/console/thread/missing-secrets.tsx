import { type ThreadKey, useApi } from "../api.js";
import { Icon } from "../parts/icon.js";
import { Problem } from "../parts/states.js";
import { useAction } from "../use-action.js";

/** Asks for the secrets that a run waits for. They go to the server, and the page keeps none. */
export function MissingSecrets({ at, names }: { at: ThreadKey; names: readonly string[] }) {
  const api = useApi();
  const { run, error, isBusy } = useAction();
  return (
    <form
      class="card waiting"
      aria-label="Secrets"
      onSubmit={(event) => {
        event.preventDefault();
        const form = new FormData(event.currentTarget);
        const secrets = Object.fromEntries(names.map((name) => [name, `${form.get(name)}`]));
        void run(() => api.startRun({ ...at, secrets }));
      }}
    >
      <h2>
        <Icon name="shield" />
        <span>The run needs its secrets again</span>
      </h2>
      <p>
        Secrets are never stored, and this server does not have the ones that the run began with.
      </p>
      <Problem error={error} />
      <div class="actions">
        {names.map((name) => (
          <input
            key={name}
            name={name}
            type="password"
            autocomplete="off"
            aria-label={name}
            placeholder={name}
            required
          />
        ))}
        <button type="submit" class="button primary" disabled={isBusy}>
          Resume
        </button>
      </div>
    </form>
  );
}
