// Shows the sign-in, the customer's page or the staff's page.
import { useCallback, useState } from "react";
import { createRoot } from "react-dom/client";
import { Approvals } from "./approvals.jsx";
import { Chat, lastChat, newChat } from "./chat.jsx";
import { dollars } from "./message.jsx";
import "./style.css";

const loadAccount = async () => (await fetch("/account")).json();

function SignIn() {
  return (
    <form className="card sign-in" method="post" action="/sign-in">
      <h1>Shop support</h1>
      <p>Choose an account. To be two people at once, use a private window for the second.</p>
      {["customer", "other-customer", "staff"].map((user) => (
        <button type="submit" key={user} name="user" value={user}>
          Sign in as {user}
        </button>
      ))}
    </form>
  );
}

function CustomerPage({ account, refresh, firstChat }) {
  const [chat, setChat] = useState(firstChat);
  return (
    <main className="customer">
      <aside className="card">
        <h2>Your orders</h2>
        <ul>
          {account.orders.map(({ id, item, price, refunded }) => (
            <li key={id}>
              <span>
                {id} · {item}
              </span>
              {dollars(price)}
              {refunded > 0 && <small className="paid">{dollars(refunded)} refunded</small>}
            </li>
          ))}
        </ul>
        <button type="button" className="plain" onClick={() => setChat(newChat())}>
          New conversation
        </button>
      </aside>
      <Chat key={chat.id} chat={chat} onSettled={refresh} />
    </main>
  );
}

function StaffPage({ account, refresh }) {
  return (
    <main>
      <Approvals onSettled={refresh} />
      <aside className="card">
        <h2>Paid refunds</h2>
        {account.refunds.length === 0 && <p className="hint">None so far.</p>}
        <ul>
          {account.refunds.map(({ id, user, order, amount }) => (
            <li key={id}>
              <span>
                {order} · {user}
              </span>
              {dollars(amount)}
            </li>
          ))}
        </ul>
      </aside>
    </main>
  );
}

function App({ firstAccount, firstChat }) {
  const [account, setAccount] = useState(firstAccount);
  // While the server is away, the page keeps what it has.
  const refresh = useCallback(() => loadAccount().then(setAccount, () => {}), []);
  if (!account) return <SignIn />;
  const Page = account.isStaff ? StaffPage : CustomerPage;
  return (
    <>
      <header>
        <h1>Shop support</h1>
        <form method="post" action="/sign-out">
          {account.user}{" "}
          <button type="submit" className="plain">
            Sign out
          </button>
        </form>
      </header>
      <Page account={account} refresh={refresh} firstChat={firstChat} />
    </>
  );
}

const account = await loadAccount();
const chat = account && !account.isStaff && (await lastChat());
createRoot(document.getElementById("app")).render(<App firstAccount={account} firstChat={chat} />);
