/** Naming the cells of the grid, in the address and on the page. */

import type { Bundle, Outcome, Toolchain } from "../api/types";

export interface Cell {
  toolchain: string;
  rocm: string;
}

export const NO_ROCM = "none";

export function cellOf({ toolchain, rocm }: Outcome): Cell {
  return { toolchain, rocm: rocm.name };
}

/** A build folder's name is its path, so its slashes are written as bars. */
export function keyOf({ toolchain, rocm }: Cell): string {
  return toolchain.replaceAll("/", "|") + (rocm === NO_ROCM ? "" : `/${rocm}`);
}

export function parseCell(key: string | null): Cell | undefined {
  const [toolchain, ...rest] = key?.split("/") ?? [];
  if (!toolchain) return undefined;
  return { toolchain: toolchain.replaceAll("|", "/"), rocm: rest.join("/") || NO_ROCM };
}

/** Row by row. */
export function gridOf({
  toolchains,
  layouts,
}: {
  toolchains: string[];
  layouts: string[];
}): Cell[] {
  return layouts.flatMap((rocm) => toolchains.map((toolchain) => ({ toolchain, rocm })));
}

export function outcomeAt(outcomes: Outcome[], cell: Cell): Outcome | undefined {
  return outcomes.find((outcome) => keyOf(cellOf(outcome)) === keyOf(cell));
}

export function versionOf(toolchain: string): string {
  return toolchain.replace(/^llvm-/, "");
}

/** The name of the pack that is `toolchain` in an imitation of Windows. */
export function onWindows(toolchain: string): string {
  return `${toolchain.replace(/-windows$/, "")}-windows`;
}

export function describeToolchain({ kind = "pack", assertions = true }: Partial<Toolchain>) {
  return (
    kind.replace("windows-pack", "pack, imitated Windows") + (assertions ? "" : ", no assertions")
  );
}

export function labelOf({ toolchain, rocm }: Cell): string {
  return versionOf(toolchain) + (rocm === NO_ROCM ? "" : ` with ROCm ${rocm}`);
}

export function ownLayout(bundle: Bundle): string {
  return (bundle.manifest.rocm as { name: string } | undefined)?.name ?? NO_ROCM;
}

/** A cell's layout as the API takes it. With no name, it uses the copy that the bundle carries. */
export function layoutToAsk(bundle: Bundle, { rocm }: Cell): string | undefined {
  return rocm === ownLayout(bundle) ? undefined : rocm;
}
