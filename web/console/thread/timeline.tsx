import { useEffect, useMemo } from "preact/hooks";
import {
  type ExplainedCall,
  type ExplainedChange,
  type ExplainedEnding,
  type ExplainedStep,
  type Explanation,
  howItEnded,
  placeChanges,
  stepsAndEndings,
  whereAndWhy,
  whereFrom,
} from "../../../src/log/explanation.js";
import type { Transcript } from "../../../src/log/transcript.js";
import { costInWords } from "../../../src/log/usage.js";
import type { ThreadKey } from "../api.js";
import { count, duration, facts, tokens } from "../format.js";
import { Empty, Loading, Problem } from "../parts/states.js";
import { Mark } from "../parts/status.js";
import { useResource } from "../use-resource.js";
import { Change } from "./change.js";

export function Timeline({ at, transcript }: { at: ThreadKey; transcript: Transcript }) {
  const { data: reply, error, refresh } = useResource("explainThread", at);
  // The route does not spell out the records.
  const data = reply as Explanation | undefined;
  useEffect(refresh, [transcript.seq]);

  const shown = useMemo(() => {
    if (!data) return undefined;
    if (data.steps.length === 0 && data.endings.length === 0) {
      return (
        <Empty icon="steps" title="No steps yet">
          <p>Each step will be here, with what the plugins changed and what that cost.</p>
        </Empty>
      );
    }
    const repeats = repeatsIn(data.steps);
    const subagentOf = (threadId: string): string | undefined =>
      threadId === data.threadId ? undefined : transcript.thread(threadId)?.agent || "subagent";
    return (
      <>
        {" "}
        <Totals explanation={data} />
        <FlowMarks explanation={data} />
        <ol class="steps">
          {stepsAndEndings(data).map((item) =>
            "status" in item ? (
              <Ending key={item.seq} ending={item} subagent={subagentOf(item.threadId)} />
            ) : (
              <Step
                key={`${item.step} ${item.threadId}`}
                step={item}
                repeats={repeats}
                subagent={subagentOf(item.threadId)}
              />
            ),
          )}
        </ol>
      </>
    );
  }, [data, transcript]);

  return (
    <>
      <Problem error={error} />
      {shown ?? (!error && <Loading />)}
    </>
  );
}

function Totals({ explanation: { steps, plugins, usage } }: { explanation: Explanation }) {
  const cost = costInWords(usage);
  const totals = {
    Steps: count(steps.length),
    "Tokens in": count(usage.inputTokens),
    "Tokens out": count(usage.outputTokens),
    ...(cost && { Cost: cost }),
    "Model time": duration(steps.reduce((sum, { ms = 0 }) => sum + ms, 0)),
  };
  return (
    <div class="card totals">
      <dl>
        {Object.entries(totals).map(([name, value]) => (
          <div key={name}>
            <dt>{name}</dt>
            <dd>{value}</dd>
          </div>
        ))}
      </dl>
      {plugins.length > 0 && (
        <table>
          <thead>
            <tr>
              <th>Plugin</th>
              <th>Changes</th>
              <th>Time</th>
              <th>Tokens spent</th>
            </tr>
          </thead>
          <tbody>
            {plugins.map(({ plugin, changes, failures, ms, usage }) => (
              <tr key={plugin}>
                <td>{plugin}</td>
                <td>{facts(`${changes}`, failures && `${failures} failed`)}</td>
                <td>{duration(ms)}</td>
                <td>{facts(count(usage.inputTokens + usage.outputTokens), costInWords(usage))}</td>
              </tr>
            ))}
          </tbody>
        </table>
      )}
    </div>
  );
}

function FlowMarks({ explanation: { marks, threadId } }: { explanation: Explanation }) {
  if (marks.length === 0) return null;
  return (
    <section class="card flow-marks" aria-label="Marks">
      <h2>Marks, for the flow rule</h2>
      <dl>
        {marks.map((one) => (
          <div key={one.mark}>
            <dt>{one.mark}</dt>
            <dd>{whereFrom(one, threadId)}</dd>
          </div>
        ))}
      </dl>
    </section>
  );
}

function repeatsIn(steps: ExplainedStep[]): Set<ExplainedChange> {
  const seen = new Set<string>();
  const repeats = new Set<ExplainedChange>();
  for (const change of steps.flatMap(({ changes }) => changes)) {
    const key = JSON.stringify([change.plugin, change.hook, change.patch, change.error]);
    if (seen.has(key)) repeats.add(change);
    seen.add(key);
  }
  return repeats;
}

interface StepProps {
  step: ExplainedStep;
  subagent?: string;
  repeats: Set<ExplainedChange>;
}

function Step({ step, subagent, repeats }: StepProps) {
  const { model, usage, ms, cacheBreak, calls } = step;
  const { before, byCall, after } = placeChanges(step);
  const list = (changes: ExplainedChange[] = []) =>
    changes.map((change, index) => (
      <Change key={index} change={change} isRepeat={repeats.has(change)} />
    ));
  return (
    <li class={subagent ? "step child" : "step"}>
      <header>
        <h2>{facts(subagent, `Step ${step.step}`)}</h2>
        <small class="clip">{model}</small>
        <small>{facts(usage && tokens(usage), ms !== undefined && duration(ms))}</small>
      </header>
      {list(before)}
      {step.notes?.map((note, index) => (
        <p key={index} class="notice warn">
          {note}
        </p>
      ))}
      {step.fallbacks?.map((fallback) => (
        <p key={fallback} class="notice warn">
          {fallback}
        </p>
      ))}
      {cacheBreak && <p class="notice warn">The cached prefix broke {whereAndWhy(cacheBreak)}.</p>}
      {calls.map((call) => [<CallLine key={call.id} call={call} />, list(byCall.get(call.id))])}
      {list(after)}
    </li>
  );
}

function Ending({ ending, subagent }: { ending: ExplainedEnding; subagent?: string }) {
  return (
    <li class={subagent ? "step child" : "step"}>
      <header>
        <h2>{facts(subagent, "Run ended")}</h2>
      </header>
      <p class={ending.status === "failed" ? "notice bad" : "notice warn"}>{howItEnded(ending)}</p>
    </li>
  );
}

function CallLine({ call }: { call: ExplainedCall }) {
  const { tool, verdict, isError, ms, decisions = [] } = call;
  // The tool and the outcome are drawn apart, so the summary's opening would only repeat them.
  const result = call.result?.replace(`${tool} ${isError ? "failed" : "returned"}: `, "");
  const unfinished = verdict === "asked" ? "waiting" : "pending";
  const finished = isError ? "failed" : "done";
  return (
    <>
      <p class="call-line">
        <Mark status={result === undefined ? unfinished : finished} />
        <strong>{tool}</strong>
        <span class="clip muted" title={result}>
          {result ?? (verdict === "asked" ? "waits for approval" : "has no result yet")}
        </span>
        <small>{verdict === "not run" ? verdict : ms !== undefined && duration(ms)}</small>
      </p>
      {decisions.map((decision) => (
        <p key={decision} class="call-line muted">
          {decision}
        </p>
      ))}
    </>
  );
}
