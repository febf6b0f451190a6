// What the chat is drawn with. React shows all text as text, whoever wrote it.
import { convertFileListToFileUIParts } from "ai";
import { useState } from "react";

export const dollars = (amount) => `$${Number(amount).toFixed(2)}`;

export function Message({ message, isLast }) {
  return (
    <div className={message.role}>
      {message.parts.map((part, index) => (
        <Part key={index} part={part} isLast={isLast} />
      ))}
    </div>
  );
}

function Part({ part, isLast }) {
  if (part.providerMetadata?.tenon?.withdrawn) return null;
  if (part.type === "text") return <p>{part.text}</p>;
  if (part.type === "file") return <img src={part.url} alt={part.filename ?? "Screenshot"} />;
  if (part.type !== "tool-refund") return null;

  const { state, input, output } = part;
  const waits = isLast && state === "approval-requested";
  let outcome = "Not paid";
  if (waits) outcome = `${dollars(input.amount)} is waiting for staff. A new message withdraws it.`;
  if (state === "input-available") outcome = "Paying…";
  if (state === "output-denied") outcome = "Declined";
  if (state === "output-available") outcome = `${dollars(output.paid)} paid`;
  return (
    <div className={`refund ${waits ? "waiting" : state}`}>
      <strong>Refund for order {input.order}</strong>
      {outcome}
    </div>
  );
}

export function Composer({ onSend, isBusy }) {
  const [problem, setProblem] = useState();
  async function submit(event) {
    event.preventDefault();
    const form = event.currentTarget;
    const text = form.elements.text.value;
    const files = await convertFileListToFileUIParts(form.elements.screenshot.files);
    form.reset();
    setProblem(undefined);
    await onSend({ text, files }).catch(({ message }) => {
      form.elements.text.value = text;
      // A refused post has the JSON of Tenon's error as its message.
      setProblem(message.startsWith("{") ? JSON.parse(message).error.message : message);
    });
  }
  return (
    <form className="composer" onSubmit={submit}>
      {problem && <p role="alert">Not sent. {problem}</p>}
      <input name="text" aria-label="Message" placeholder="Message" autoComplete="off" required />
      <button type="submit" disabled={isBusy}>
        Send
      </button>
      <label>
        Screenshot <input name="screenshot" type="file" accept=".png,.jpg,.jpeg,.gif,.webp" />
      </label>
    </form>
  );
}
