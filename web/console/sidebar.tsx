import type { ComponentChildren } from "preact";
import { useEffect, useRef } from "preact/hooks";
import { type Agent, ICON } from "./api.js";
import { Icon, IconButton } from "./parts/icon.js";
import { linkTo, type Route } from "./route.js";
import { ShortcutsButton } from "./shortcuts.js";
import { ThemeButton } from "./theme.js";

interface SidebarProps {
  agents: Agent[];
  route: Route & { agent: string };
  /** Counts only on a narrow screen, where it is a drawer. */
  isOpen: boolean;
  onClose(): void;
  onSignOut?(): void;
  children: ComponentChildren;
}

export function Sidebar({ agents, route, isOpen, onClose, onSignOut, children }: SidebarProps) {
  const { agent, section } = route;
  const first = useRef<HTMLAnchorElement>(null);
  useEffect(() => {
    if (isOpen) first.current?.focus();
  }, [isOpen]);

  return (
    <>
      <nav
        class={isOpen ? "sidebar open" : "sidebar"}
        aria-label="Threads and agents"
        onKeyDown={({ key }) => key === "Escape" && onClose()}
        onClick={({ target }) => target instanceof Element && target.closest("a") && onClose()}
      >
        <div class="brand">
          <img src={ICON} alt="" width="22" height="22" />
          <strong>Tenon</strong>
          {agents.length === 1 ? (
            <span class="muted clip">{agent}</span>
          ) : (
            <select
              aria-label="Agent"
              value={agent}
              onChange={({ currentTarget }) => location.assign(linkTo(currentTarget.value))}
            >
              {agents.map(({ name, status }) => (
                <option key={name} value={name}>
                  {status === "ready" ? name : `${name} (${status})`}
                </option>
              ))}
            </select>
          )}
        </div>
        <a ref={first} class="button" href={linkTo(agent)} aria-keyshortcuts="n">
          <Icon name="plus" />
          New thread
        </a>
        {children}
        <footer>
          <a
            class="row"
            href={linkTo(agent, "plugins")}
            aria-keyshortcuts="p"
            aria-current={section === "plugins" ? "page" : undefined}
          >
            <Icon name="plug" />
            Plugins
          </a>
          <ThemeButton />
          <ShortcutsButton />
          {onSignOut && <IconButton icon="leave" label="Sign out" onClick={onSignOut} />}
        </footer>
      </nav>
      {isOpen && (
        <button type="button" class="scrim" aria-label="Close the menu" onClick={onClose} />
      )}
    </>
  );
}
