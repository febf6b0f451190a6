import { useLayoutEffect, useMemo, useState } from "preact/hooks";
import { ApiContext, clientOf, IS_MOUNTED } from "./api.js";
import { Layout } from "./layout.js";
import { currentRoute } from "./route.js";
import { SignIn } from "./sign-in.js";
import { fitsHeader, forgetToken, keptToken, takeLinkToken } from "./token.js";

export function App() {
  const [token, setToken] = useState(() => takeLinkToken() ?? keptToken());
  const [wasRefused, setRefused] = useState(false);
  const [triesCookie, setTriesCookie] = useState(IS_MOUNTED);
  const [route, setRoute] = useState(currentRoute);

  useLayoutEffect(() => {
    addEventListener("hashchange", () => {
      const given = takeLinkToken();
      if (given) setToken(given);
      setRoute(currentRoute());
    });
  }, []);

  const api = useMemo(() => {
    // With no token, an application's cookie is tried, until that is refused.
    if (token ? !fitsHeader(token) : !triesCookie) return undefined;
    return clientOf(token, () => {
      if (token) forgetToken(token);
      else setTriesCookie(false);
      setToken((now) => (now === token ? undefined : now));
      setRefused(true);
    });
  }, [token, triesCookie]);

  if (!api) return <SignIn wasRefused={wasRefused} onToken={setToken} />;
  const signOut = (held: string): void => {
    forgetToken(held);
    location.replace(location.pathname);
  };
  return (
    <ApiContext.Provider key={token} value={api}>
      <Layout route={route} onSignOut={token ? () => signOut(token) : undefined} />
    </ApiContext.Provider>
  );
}
