import { useMemo, useState } from "preact/hooks";
import { describeFile, type FileSummary } from "../../../src/log/files.js";
import {
  type CallItem,
  describeArgs,
  type EndingItem,
  type Item,
  type ReplyItem,
  type TranscriptThread,
} from "../../../src/log/transcript-items.js";
import { outputText } from "../../../src/sdk/tool.js";
import { duration } from "../format.js";
import { Disclosure } from "../parts/disclosure.js";
import { IconButton } from "../parts/icon.js";
import { Markdown } from "../parts/markdown.js";
import { Mark } from "../parts/status.js";
import { Values } from "../parts/values.js";

const SUMMARY_CHARACTERS = 200;

/** The draft has the place that its response will take, so the two are one element. */
export function Items({ thread: { items, draft } }: { thread: TranscriptThread }) {
  return (
    <>
      {(draft ? [...items, draft] : items).map((item, index) =>
        item.kind === "subagent" ? (
          <Subagent key={index} thread={item.thread} />
        ) : (
          <Shown key={index} item={item} />
        ),
      )}
    </>
  );
}

function Shown({ item }: { item: Exclude<Item, { kind: "subagent" }> }) {
  return useMemo(() => {
    switch (item.kind) {
      case "user":
        return <Said text={item.text} files={item.files} />;
      case "reply":
        return item.text.trim() || item.reasoning.trim() ? <Reply reply={item} /> : null;
      case "call":
        return <Call call={item} />;
      case "question":
        if (item.answer === undefined) return null;
        return <p class="aside">{`${item.plugin ?? "A person"} answered: ${item.answer}`}</p>;
      case "note":
        return <p class={item.level === "warning" ? "notice warn" : "aside"}>{item.text}</p>;
      case "ending":
        return <Ending ending={item} />;
      default:
        return null;
    }
  }, [item]);
}

function Said({ text, files = [] }: { text: string; files?: FileSummary[] }) {
  return (
    <p class="said">
      {text}
      {files.map((file) => (
        <small class="attached">{`Attached: ${describeFile(file)}`}</small>
      ))}
    </p>
  );
}

function Ending({ ending: { status, reason, error } }: { ending: EndingItem }) {
  if (status === "failed")
    return <p class="notice bad">{error?.message ?? reason ?? "The run failed."}</p>;
  if (status === "cancelled") return <p class="aside">The run was cancelled.</p>;
  return reason && status !== "waiting" ? <p class="notice warn">{reason}</p> : null;
}

function Reply({ reply: { text, reasoning } }: { reply: ReplyItem }) {
  const [copied, setCopied] = useState<string>();
  const copy = () => navigator.clipboard.writeText(text).then(() => setCopied(text));
  return (
    <div class="reply">
      {reasoning.trim() && (
        <Disclosure kind="plain" summary={<span class="muted">Reasoning</span>}>
          <p class="aside">{reasoning}</p>
        </Disclosure>
      )}
      <Markdown text={text} />
      {text && isSecureContext && (
        <IconButton
          icon={copied === text ? "check" : "copy"}
          label="Copy as Markdown"
          onClick={copy}
        />
      )}
    </div>
  );
}

function Call({ call }: { call: CallItem }) {
  const { tool, args, status, ms } = call;
  const result = call.result && outputText(call.result.output);
  const summary = (
    <>
      <Mark status={status} />
      <strong>{tool}</strong>
      <span class="clip muted">{firstLine(describeArgs(call))}</span>
      {status === "failed" && <span class="clip error">{firstLine(result ?? "")}</span>}
      {ms !== undefined && <small>{duration(ms)}</small>}
    </>
  );
  return (
    <Disclosure kind="call" summary={summary}>
      <Values values={args} />
      {result !== undefined && (
        <Values values={{ [status === "failed" ? "Error" : "Result"]: result }} />
      )}
    </Disclosure>
  );
}

function firstLine(text: string): string {
  const [line = ""] = text.slice(0, SUMMARY_CHARACTERS).split("\n");
  return line.length < text.trimEnd().length ? `${line} …` : line;
}

function Subagent({ thread }: { thread: TranscriptThread }) {
  const task = thread.items.find((item) => item.kind === "user")?.text ?? "";
  const summary = (
    <>
      <Mark status={thread.status ?? ""} />
      <strong>{thread.agent}</strong>
      <span class="clip muted">{firstLine(task)}</span>
      <small>subagent</small>
    </>
  );
  return (
    <Disclosure kind="call subagent" summary={summary}>
      <div class="items">
        <Items thread={thread} />
      </div>
    </Disclosure>
  );
}
