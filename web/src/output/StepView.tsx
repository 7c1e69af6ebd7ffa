import type { Step } from "../api/types";
import { Fold } from "../ui/Fold";
import { type Capture, Captured } from "./Captured";
import { describeEnding } from "./ending";
import { type Linker, Text } from "./Text";

interface Props {
  step: Step;
  /** Its place among the outcome's steps. */
  index: number;
  isOpen: boolean;
  capture: Capture;
  link?: Linker;
}

/** A RUN line with its command and all that it printed, piped and wrote. */
export function StepView({ step, index, isOpen, capture, link }: Props) {
  const full = capture.value?.steps[index];
  const passed = step.exit_code === 0;
  const summary = (
    <>
      <b>RUN line {step.line}</b>
      <span class={passed ? "ending good" : "ending bad"}>{describeEnding(step)}</span>
      <code>{step.command}</code>
    </>
  );
  return (
    <Fold class="step" summary={summary} isOpen={isOpen}>
      <pre class="inset command">{step.command}</pre>
      {(["stdout", "stderr"] as const).map(
        (name) =>
          step[name] && (
            <div key={name}>
              <h3 class="caption">{name}</h3>
              <Text label={`${name} of RUN line ${step.line}`} text={step[name]} link={link} />
            </div>
          ),
      )}
      {step.stages.map(
        ({ program, piped }, at) =>
          piped && (
            <Captured
              key={at}
              title={`${program} | ${step.stages[at + 1]?.program ?? ""}`}
              size={piped.size}
              artifact={full?.stages[at]?.piped}
              capture={capture}
            />
          ),
      )}
      {step.files.map(({ path, size }, at) => (
        <Captured key={path} title={path} artifact={full?.files[at]} {...{ size, capture }} />
      ))}
    </Fold>
  );
}
