import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { clientOf, hasStatus, ICON, IS_MOUNTED } from "./api.js";
import { Problem } from "./parts/states.js";
import { fitsHeader, keepToken } from "./token.js";
import { useAction } from "./use-action.js";

const WRONG = "The server does not know that token.";
const STALE =
  "The server no longer takes your token. Unless TENON_TOKEN is set, each start makes a new one.";

export function SignIn({
  wasRefused,
  onToken,
}: {
  wasRefused: boolean;
  onToken(token: string): void;
}) {
  const field = useRef<HTMLInputElement>(null);
  const [isLasting, setLasting] = useState(false);
  const { run, error, isBusy } = useAction();
  useLayoutEffect(() => {
    document.title = "Tenon";
    field.current?.focus();
  }, []);

  async function signIn(): Promise<void> {
    // The whole link or header, as the server printed it, will do too.
    const token = (field.current?.value ?? "").trim().replace(/^.*(#token=|Bearer +)/, "");
    if (!fitsHeader(token)) throw new Error(WRONG);
    await clientOf(token)
      .listAgents()
      .catch((thrown) => {
        throw hasStatus(thrown, 401) ? new Error(WRONG) : thrown;
      });
    keepToken(token, isLasting);
    onToken(token);
  }

  return (
    <main class="centred">
      <form
        class="card sign-in"
        onSubmit={(event) => {
          event.preventDefault();
          void run(signIn);
        }}
      >
        <img src={ICON} alt="" width="40" height="40" />
        <h1>Open the console</h1>
        {IS_MOUNTED ? (
          <p class="muted">
            Sign in to the application and load this page again, or paste a token that it takes.
          </p>
        ) : (
          <p class="muted">
            Follow the link that <code>tenon serve</code> printed, or paste your{" "}
            <code>TENON_TOKEN</code>.
          </p>
        )}
        <input
          ref={field}
          type="password"
          autocomplete="current-password"
          aria-label="Token"
          placeholder="Token"
          required
        />
        <label>
          <input type="checkbox" onChange={(event) => setLasting(event.currentTarget.checked)} />
          Stay signed in on this browser
        </label>
        <Problem error={error ?? (wasRefused && !IS_MOUNTED ? { message: STALE } : undefined)} />
        <button type="submit" class="button primary" disabled={isBusy}>
          Sign in
        </button>
      </form>
    </main>
  );
}
