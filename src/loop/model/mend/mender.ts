import { codeOf, TenonError } from "../../../base/errors.js";
import { OUTPUT_RETRIES } from "../../../base/typed-output.js";
import { entry } from "../../../log/events.js";
import {
  NO_OMISSIONS,
  type Omission,
  type Omissions,
  withOmissions,
} from "../../../log/omissions.js";
import type { Scope } from "../../scope.js";
import { type Answer, ask } from "../ask.js";
import type { Asking, ModelCall, Request, Source } from "../source.js";
import { type CallModel, compact } from "./compact.js";
import { findCause } from "./find-cause.js";
import { ORDER, rulesNamedBy } from "./learned-rules.js";
import { currentOf, LONGEST_RESULT, overlongResults, requestWithout } from "./leave-out.js";
import { waysToShorten } from "./overflow.js";
import { EMPTY, FILTERED, type Refusal, refusalIn } from "./refusal.js";

/** Each about halves the request. */
const MOST_SHORTENINGS = 12;

const TOO_LONG =
  "Tenon could not make the request short enough. Send a shorter message or smaller files, " +
  "offer fewer tools, or choose a model with a larger context.";
const NOT_MENDED =
  "Leaving out earlier content does not help, so the cause is the last message, the system " +
  "prompt or a setting.";

/**
 * Sees one model call through to an answer. If the request is refused, it keeps the rules that the
 * refusal names (`send`), and then leaves out the cause (`mend`). If it is too long, it shortens it.
 * It gets a request only after the hooks and guards, and logs each change as `tenon.model.mended`.
 */
export class Mender {
  /** Cuts that are on trial. They are logged only once the model has answered. */
  private cuts = NO_OMISSIONS;
  private whyCut = "";
  private shortenings = 0;
  private mayCompact = true;
  private hasCompacted = false;
  /** The service refuses a long request in words that Tenon does not know as an overflow. */
  private refusesLength = false;

  constructor(
    private readonly scope: Scope,
    private readonly call: ModelCall,
    private readonly source: Source,
    private readonly callModel: CallModel,
  ) {}

  get hasShortened(): boolean {
    return this.shortenings > 0;
  }

  get hasCuts(): boolean {
    return this.cuts.size > 0;
  }

  async ask(request: Request): Promise<Answer> {
    // A plugin wrote its own request, and decides what to do if its content is refused.
    if (this.call.plugin) return answerOf(await this.send(request));
    const overlong = overlongResults(this.scope.thread, request, this.omissions);
    if (overlong.length > 0)
      await this.log(overlong, `A result may have at most ${LONGEST_RESULT} characters.`);

    const outcome = await this.send(request);
    if (isRefusal(outcome)) {
      const { kind, reason, error } = outcome;
      if (this.refusesLength) throw new TenonError("context_overflow", reason);
      const mended = await this.mend(request, outcome);
      if (mended) return mended;
      if (kind === "server") throw error;
      throw new TenonError("model_failed", `${reason} ${NOT_MENDED}`, { cause: error });
    }
    const withheld = !this.source.recorded && this.withheldIn(outcome);
    if (withheld) return this.mendWithheld(request, outcome, withheld);
    if (this.hasCuts) await this.log([...this.cuts.values()], this.whyCut);
    return outcome;
  }

  /** Says what it did about an overflow, and throws if nothing more can be done. */
  async shorten(request: Request, overflow: Error): Promise<"compacted" | "cut"> {
    const { scope, call, source } = this;
    await source.recorded?.beforeShortening();
    const { old, cuts, prefersCuts, mayBeHopeless } = waysToShorten(
      scope.thread,
      request,
      this.omissions,
      // Each summary is paid for, so if half was too little, the next takes all that it can.
      this.hasCompacted ? 1 : 0.5,
    );
    const giveUp = new TenonError("context_overflow", `${overflow.message} ${TOO_LONG}`);
    if (++this.shortenings > MOST_SHORTENINGS) throw giveUp;

    if (old && this.mayCompact && !prefersCuts) {
      // A compaction lasts, so none is made for a message that could never fit.
      if (mayBeHopeless && !this.hasCompacted && !(await this.fitsAlone(request))) throw giveUp;
      const summary = { key: `${call.key}.${this.shortenings}`, role: call.role };
      this.mayCompact = await compact(scope, summary, old, this.callModel);
      this.hasCompacted = true;
      if (this.mayCompact) return "compacted";
    }
    if (cuts.length === 0) throw giveUp;
    this.cuts = withOmissions(this.cuts, cuts);
    this.whyCut = overflow.message;
    return "cut";
  }

  private get omissions(): Omissions {
    const logged = this.scope.thread.omissions.get(this.source.name) ?? NO_OMISSIONS;
    return withOmissions(logged, [...this.cuts.values()]);
  }

  /**
   * Asks without `more` too, and again for as long as the refusal names a rule that was not kept.
   * Those rules are logged only if that ends in an answer.
   */
  private async send(
    request: Request,
    how: Omit<Asking, "omissions"> = {},
    more: Omission[] = [],
  ): Promise<Answer | Refusal> {
    const { scope, call, source } = this;
    let omissions = withOmissions(this.omissions, more);
    const sent = call.plugin ? request : requestWithout(scope.thread, request, omissions);
    const learned: [rules: Omission[], reason: string][] = [];
    for (;;) {
      try {
        const answer = await ask(scope, source, sent, { ...how, omissions });
        for (const [rules, reason] of learned) await this.log(rules, reason);
        return answer;
      } catch (error) {
        const offer = source.offerOf?.(sent, omissions);
        const refusal = offer && refusalIn(error, offer.tools, sent.messages);
        if (!refusal) throw error;
        const rules = rulesNamedBy(refusal, offer);
        if (rules.length === 0 && refusal.kind === "setting") throw error;
        if (rules.length === 0) return refusal;
        learned.push([rules, refusal.reason]);
        omissions = withOmissions(omissions, rules);
      }
    }
  }

  private async mend(request: Request, refusal: Refusal): Promise<Answer | undefined> {
    // A server that has failed through all its retries gets no more of them.
    const how = { unseen: true, once: refusal.kind === "server" };
    const trials = {
      askWithout: async (more: Omission[]) => {
        const outcome = await this.send(request, how, more);
        if (isRefusal(outcome)) return undefined;
        if (!this.withheldIn(outcome)) return outcome;
        this.discard(outcome);
        return undefined;
      },
      discard: (answer: Answer) => this.discard(answer),
    };
    let mended = await findCause(this.scope, request, this.omissions, refusal, trials).catch(
      (error) => {
        this.refusesLength = codeOf(error) === "context_overflow";
        throw error;
      },
    );
    // A run that failed leaves a message with no reply, and a note in its place is no cure.
    if (!mended && refusal.kind === "content" && hasUnanswered(request)) {
      const answer = await trials.askWithout([ORDER]);
      mended = answer && { answer, leftOut: [ORDER] };
    }
    if (!mended) return undefined;
    if (this.hasCuts) await this.log([...this.cuts.values()], this.whyCut);
    if (mended.leftOut.length > 0) await this.log(mended.leftOut, refusal.reason);
    return mended.answer;
  }

  /** Some services refuse with an empty reply. That counts only once the loop would give up. */
  private withheldIn({ finishReason, response, fault }: Answer): Refusal | undefined {
    if (finishReason === "content-filter") return FILTERED;
    const isEmpty = response.content.length === 0 && !fault && finishReason !== "length";
    return isEmpty && this.scope.thread.sentBack.output >= OUTPUT_RETRIES ? EMPTY : undefined;
  }

  /** The reply that was stopped is the answer, if no other is to be had. */
  private async mendWithheld(request: Request, stopped: Answer, why: Refusal): Promise<Answer> {
    let answer: Answer | undefined;
    try {
      answer = (await this.mend(request, why)) ?? stopped;
      return answer;
    } catch (error) {
      // A trial that fails must not hide what was wrong with the reply.
      if (codeOf(error) !== "model_failed") throw error;
      answer = stopped;
      return answer;
    } finally {
      if (answer !== stopped) this.discard(stopped);
    }
  }

  private async fitsAlone(request: Request): Promise<boolean> {
    if (this.source.recorded) return true;
    const messages = currentOf(request);
    try {
      this.discard(answerOf(await this.send({ ...request, messages }, { unseen: true })));
      return true;
    } catch (error) {
      if (codeOf(error) === "context_overflow") return false;
      throw error;
    }
  }

  private discard({ usage }: Answer): void {
    const { journal, thread } = this.scope;
    journal.add(
      entry(thread, "tenon.usage.counted", { model: this.source.name, usage, discarded: true }),
    );
  }

  private log(leftOut: Omission[], reason: string): Promise<void> {
    const { journal, thread } = this.scope;
    return journal.commit(
      entry(thread, "tenon.model.mended", { model: this.source.name, leftOut, reason }),
    );
  }
}

function isRefusal(outcome: Answer | Refusal): outcome is Refusal {
  return "reason" in outcome;
}

function answerOf(outcome: Answer | Refusal): Answer {
  if (isRefusal(outcome)) throw outcome.error;
  return outcome;
}

function hasUnanswered({ messages }: Request): boolean {
  return messages.some(({ role }, at) => role === "user" && messages[at - 1]?.role === "user");
}
