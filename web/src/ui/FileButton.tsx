import { type Picked, pickedFrom } from "../files";

interface Props {
  children: string;
  multiple?: boolean;
  folder?: boolean;
  onPick: (files: Picked[]) => void;
}

export function FileButton({ children, multiple, folder, onPick }: Props) {
  const pick = ({ currentTarget: input }: { currentTarget: HTMLInputElement }) => {
    const files = pickedFrom(input.files ?? []);
    input.value = "";
    if (files.length > 0) onPick(files);
  };
  return (
    <label class="button">
      {children}
      <input
        type="file"
        class="offscreen"
        multiple={multiple}
        {...(folder && { webkitdirectory: true })}
        onChange={pick}
      />
    </label>
  );
}
