import { go } from "../address";
import { post, query } from "../api/http";
import type { Job } from "../api/types";
import { fieldOf } from "../ui/forms";
import { useAction } from "../ui/loading";
import { Problem } from "../ui/Notice";
import { Field } from "../ui/Options";

/** Starts a triage of `log`. */
export function TriageForm({ log }: { log: Blob }) {
  const action = useAction();
  const submit = (event: SubmitEvent) => {
    event.preventDefault();
    const names = ["base", "head", "base_toolchain", "head_toolchain"];
    const asked = query(Object.fromEntries(names.map((name) => [name, fieldOf(event, name)])));
    action.start(async () => {
      const { id } = await post<Job<never>>(`/triages${asked}`, new Blob([log]));
      go(`/t/${id}`);
    });
  };
  return (
    <section class="stack" aria-labelledby="whose">
      <h2 id="whose">Is it my failure?</h2>
      <form class="bar fields" onSubmit={submit}>
        <Field name="base" label="Commit before the change" required />
        <Field name="head" label="Commit of this log" required />
        <Field name="base_toolchain" label="Tools before" placeholder="built for you" />
        <Field name="head_toolchain" label="Tools after" placeholder="built for you" />
        <button type="submit" disabled={action.busy}>
          Find out
        </button>
      </form>
      <Problem of={action} />
    </section>
  );
}
