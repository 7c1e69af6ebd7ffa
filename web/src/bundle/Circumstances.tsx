import { changed, go } from "../address";
import type { Bundle } from "../api/types";
import { fieldOf } from "../ui/forms";
import { Field, Switch } from "../ui/Options";

/** The controls that make a run more like the bot's, or show whether it is flaky. */
export function Circumstances({ bundle, query }: { bundle: Bundle; query: URLSearchParams }) {
  const submit = (event: SubmitEvent) => {
    event.preventDefault();
    const value = (name: string) => fieldOf(event, name) || undefined;
    go(changed({ triple: value("triple"), repeat: value("repeat") }));
  };
  const given = (name: string) => ({ name, key: query.get(name) ?? name, value: query.get(name) });
  return (
    <form class="bar fields" onSubmit={submit}>
      <Field {...given("triple")} label="Default triple" placeholder="the toolchain's own" />
      <Field {...given("repeat")} label="Runs of each cell" placeholder="1" pattern="[1-9]\d*" />
      <button type="submit">Apply</button>
      {bundle.manifest.bot?.mounts && (
        <Switch query={query} name="paths">
          The bot's paths
        </Switch>
      )}
    </form>
  );
}
