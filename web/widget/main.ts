import { request } from "../../src/client/request.js";
import { Api, type Settings } from "./api.js";
import { Chat } from "./chat.js";
import { element } from "./dom.js";
import { Panel } from "./panel.js";
import { BrowserStorage } from "./storage.js";
import { styles, textOn } from "./styles.js";

const TAG = "tenon-widget";

async function start(script: HTMLScriptElement): Promise<void> {
  const base = script.src.replace(/\.js([?#].*)?$/, "");
  const settings = (await (await request(base)).json()) as Settings;
  if (document.readyState === "loading")
    await new Promise((ready) => document.addEventListener("DOMContentLoaded", ready));
  // Some sites run their scripts again at each change of page.
  if (document.querySelector(TAG)) return;

  const storage = new BrowserStorage(base);
  const panel = new Panel(settings, storage, {
    open: () => chat.load(),
    send: (text) => chat.send(text),
    stop: () => chat.stop(),
    clear: () => chat.clear(),
  });
  const chat: Chat = new Chat(new Api(base, storage), storage, panel);

  const root = element("div", { class: "root" }, panel.launcher, panel.dialog);
  root.style.setProperty("--accent", settings.color);
  root.style.setProperty("--on-accent", textOn(settings.color));
  // Or the page would take typing for its own shortcuts, since it sees no text box.
  for (const type of ["keydown", "keypress", "keyup"])
    root.addEventListener(type, (event) => event.stopPropagation());

  const host = document.createElement(TAG);
  const shadow = host.attachShadow({ mode: "open" });
  // A Content Security Policy may forbid a style element, but not this.
  const sheet = new CSSStyleSheet();
  sheet.replaceSync(styles);
  shadow.adoptedStyleSheets = [sheet];
  shadow.append(root);
  document.body.append(host);
  panel.restore();
}

start(document.currentScript as HTMLScriptElement).catch((error: Error) =>
  console.error(`The Tenon widget is not shown. ${error.message}`),
);
