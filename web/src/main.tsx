import { type JSX, render } from "preact";
import { useEffect, useState } from "preact/hooks";
import { Link, useAddress } from "./address";
import { BundlePage } from "./bundle/BundlePage";
import { Start } from "./start/Start";
import { recall, remember } from "./storage";
import { TriagePage } from "./triage/TriagePage";
import { TrialPage } from "./trial/TrialPage";
import "./styles/base.css";
import "./styles/start.css";
import "./styles/bundle.css";
import "./styles/code.css";
import "./styles/trial.css";

function App() {
  const { pathname, searchParams: query } = useAddress();
  const [, section = "", id = ""] = pathname.split("/");
  const pages: Record<string, JSX.Element> = {
    b: <BundlePage id={id} query={query} />,
    t: <TriagePage id={id} />,
    try: <TrialPage query={query} />,
  };
  return (
    <>
      <header class="top bar">
        <Link href="/" class="brand">
          repro
        </Link>
        <nav class="bar end" aria-label="Site">
          {section && <Link href="/">New</Link>}
          {section !== "try" && <Link href="/try">Try a command</Link>}
          <a href="/api/v1/openapi.json">API</a>
          <ForgetToken />
          <Theme />
        </nav>
      </header>
      {pages[section] ?? <Start />}
    </>
  );
}

function ForgetToken() {
  const [, redraw] = useState({});
  const forget = () => {
    remember("token", undefined);
    redraw({});
  };
  if (!recall("token")) return null;
  return (
    <button type="button" class="plain" onClick={forget}>
      Forget token
    </button>
  );
}

const PREFERS_DARK = matchMedia("(prefers-color-scheme: dark)");

function Theme() {
  const [chosen, choose] = useState(recall<string>("theme"));
  const [isDark, setDark] = useState(PREFERS_DARK.matches);
  useEffect(() => PREFERS_DARK.addEventListener("change", (it) => setDark(it.matches)), []);
  const system = isDark ? "dark" : "light";
  const other = (chosen ?? system) === "dark" ? "light" : "dark";
  document.documentElement.dataset.theme = chosen ?? "";
  const toggle = () => {
    const next = other === system ? undefined : other;
    remember("theme", next);
    choose(next);
  };
  return (
    <button type="button" class="plain" onClick={toggle}>
      {other === "dark" ? "Dark" : "Light"} theme
    </button>
  );
}

render(<App />, document.body);
