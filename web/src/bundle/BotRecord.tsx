import { changed, Link } from "../address";
import type { Bot, Outcome } from "../api/types";
import { StatusMark } from "../ui/Status";
import { cellOf, labelOf, onWindows } from "./cells";

/** What the bot saw, and how the chosen cell compares with it. */
export function BotRecord({ bot, outcome }: { bot: Bot; outcome?: Outcome }) {
  const { system, architecture, build = [], rocm } = bot.machine ?? {};
  const machine = [system, architecture, ...build, rocm && `ROCm ${rocm}`].filter(Boolean);
  const reproduction = outcome?.reproduction;
  return (
    <section class="card padded stack bot" aria-labelledby="bot">
      <div class="bar">
        <h2 id="bot">The bot saw</h2>
        <StatusMark status={bot.status} />
        <p class="quiet grow">
          {bot.failing_line && `at RUN line ${bot.failing_line} `}
          {bot.builder && `on ${bot.builder} `}
          {machine.length > 0 && `(${machine.join(", ")}) `}
          {bot.link && /^https?:\/\//.test(bot.link) && (
            <a href={bot.link} rel="noreferrer nofollow" title={bot.link}>
              Open the build
            </a>
          )}
        </p>
      </div>
      {reproduction?.caveat && <p class="sentence">{reproduction.caveat}.</p>}
      {reproduction && (
        <p class="sentence">
          <strong>
            {reproduction.verdict} on {labelOf(cellOf(outcome))}:
          </strong>{" "}
          {reproduction.reason}.
        </p>
      )}
      {reproduction && reproduction.differences.length > 0 && (
        <ul class="quiet">
          {reproduction.differences.map((difference) => (
            <li key={difference} class="sentence">
              <Difference text={difference} toolchain={outcome.toolchain} />
            </li>
          ))}
        </ul>
      )}
      {bot.diagnostic && (
        <details>
          <summary class="quiet">The bot's output</summary>
          <pre class="inset">{bot.diagnostic}</pre>
        </details>
      )}
    </section>
  );
}

/** The key in the address for each option that the server's words can advise. */
const KEYS: Record<string, string> = {
  "default-triple": "triple",
  rocm: "rocm",
  "bot-paths": "paths",
};

function Difference({ text, toolchain }: { text: string; toolchain: string }) {
  const [, fact = text, option = "", value] = /^(.*); try --(\S+)(?: (\S+))?$/.exec(text) ?? [];
  const key = KEYS[option];
  return (
    <>
      {fact}.{" "}
      {option === "host" && (
        <Link href={changed({ t: `${toolchain},${onWindows(toolchain)}`, cell: undefined })}>
          Run it on Windows too
        </Link>
      )}
      {key && (
        <Link href={changed({ [key]: value ?? "1", cell: undefined })}>
          Run it with {value ?? "the bot's paths"}
        </Link>
      )}
    </>
  );
}
