import { cancel, type Progress } from "../api/jobs";
import { useAction } from "./loading";
import { Problem, Waiting } from "./Notice";

interface Props {
  job?: Progress<unknown, unknown>;
  /** What it does while it is neither queued nor building. */
  doing: string;
  canCancel?: boolean;
}

/** Where a job is that has not ended. */
export function JobState({ job, doing, canCancel }: Props) {
  const action = useAction();
  const { commit, phase, percent } = job?.build ?? {};
  const building = commit && `${commit.slice(0, 12)}: ${phase}${percent ? `, ${percent}%` : ""}`;
  return (
    <div class="bar">
      <Waiting>{job?.state === "queued" ? "Waiting for a worker" : building || doing}…</Waiting>
      {canCancel && job && (
        <button type="button" onClick={() => action.start(() => cancel(job.path))}>
          Cancel
        </button>
      )}
      <Problem of={action} />
    </div>
  );
}
