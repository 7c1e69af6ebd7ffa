import type { Toolchains } from "../src/api/types";
import { repro } from "./helpers";

/** Installs and compiles the toolchains, which is too slow to happen within a test. */
export default async function setUp() {
  const response = await fetch(`${process.env.OPEN_SERVER}/api/v1/toolchains`);
  const { toolchains } = (await response.json()) as Toolchains;
  const names = toolchains.filter((it) => it.release).map((it) => it.name);
  repro("toolchain", "add", ...names);
  process.env.RELEASES = names.join(" ");
}
