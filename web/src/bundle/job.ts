import { type Progress, watch } from "../api/jobs";
import { useLoad } from "../ui/loading";

/** A long job whose id is in the address, so that it goes on while nobody looks. */
export function useJob<Result, Part>(kind: string, id: string | null) {
  const path = `/${kind}/${encodeURIComponent(id ?? "")}`;
  return useLoad<Progress<Result, Part>>(id ? path : undefined, (signal, show) =>
    watch(path, signal, show),
  );
}
