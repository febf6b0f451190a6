import { useEffect, useState } from "react";
import { createClient } from "tenon-agent/client";

const client = createClient({ url: "/agent" });

export function Approvals({ onSettled }) {
  const [{ approvals, error }, setState] = useState({});
  useEffect(() => {
    const load = () =>
      client
        .listApprovals({ agent: "support" })
        .then(setState, (error) => setState((state) => ({ ...state, error })))
        .then(onSettled);
    load();
    const timer = setInterval(load, 1000);
    return () => clearInterval(timer);
  }, [onSettled]);

  return (
    <section className="card">
      <h2>Refunds to approve</h2>
      {error && <p role="alert">{error.message}</p>}
      {approvals?.length === 0 && <p className="hint">Nothing is waiting.</p>}
      {approvals?.map((approval) => (
        <Approval key={approval.id} {...approval} />
      ))}
    </section>
  );
}

function Approval({ id, threadId, user, args }) {
  const [problem, setProblem] = useState();
  async function decide(decision) {
    try {
      await client.decideApproval({ agent: "support", thread: threadId, id, ...decision });
      setProblem(undefined);
    } catch (error) {
      // An approval is decided once. A second click, or a colleague who was first, ends here.
      if (error.code !== "not_pending") setProblem(error.message);
    }
  }
  function approve(event) {
    event.preventDefault();
    const amount = event.currentTarget.elements.amount.valueAsNumber;
    decide({ approved: true, args: { ...args, amount } });
  }

  return (
    <form className="approval" onSubmit={approve}>
      <strong>
        Order {args.order} of {user}
      </strong>
      <p>{args.reason}</p>
      <label>
        Amount ($)
        <input name="amount" type="number" step="0.01" defaultValue={args.amount} required />
      </label>
      <button type="submit">Approve</button>
      <button type="button" className="plain" onClick={() => decide({ approved: false })}>
        Decline
      </button>
      {problem && <p role="alert">{problem}</p>}
    </form>
  );
}
