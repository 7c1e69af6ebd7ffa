/** Reading the files that a user drops or chooses. */

import type { Content } from "./api/types";

export interface Picked {
  /** Its name, after any dropped folder's. */
  path: string;
  file: Blob;
}

export function pickedFrom(files: Iterable<File>): Picked[] {
  return [...files].map((file) => ({ path: file.webkitRelativePath || file.name, file }));
}

export async function dropped(transfer: DataTransfer): Promise<Picked[]> {
  const entries = [...transfer.items].flatMap((item) => item.webkitGetAsEntry() ?? []);
  if (!entries.some((entry) => entry.isDirectory)) return pickedFrom(transfer.files);
  return (await Promise.all(entries.map(walk))).flat();
}

async function walk(entry: FileSystemEntry): Promise<Picked[]> {
  if (entry.isFile) {
    const file = await new Promise<File>((...ends) => (entry as FileSystemFileEntry).file(...ends));
    return [{ path: entry.fullPath.slice(1), file }];
  }
  const reader = (entry as FileSystemDirectoryEntry).createReader();
  const found: Picked[] = [];
  for (;;) {
    const batch = await new Promise<FileSystemEntry[]>((...ends) => reader.readEntries(...ends));
    if (batch.length === 0) return found;
    for (const child of batch) found.push(...(await walk(child)));
  }
}

/** A file as the API takes it, byte for byte: text if it is UTF-8, and otherwise base64. */
export async function contentOf(file: Blob): Promise<Content> {
  const bytes = new Uint8Array(await file.arrayBuffer());
  try {
    return new TextDecoder("utf-8", { fatal: true, ignoreBOM: true }).decode(bytes);
  } catch {
    return { base64: btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join("")) };
  }
}

/** A file's text, unless it is binary. What is not UTF-8 is read as Latin-1, which keeps its bytes. */
export function textOf(content?: Content | null): string | undefined {
  const text = typeof content === "object" && content ? atob(content.base64) : content;
  return text?.includes("\0") ? undefined : (text ?? undefined);
}

/** `text` in the encoding of `before`, if it fits in that. */
export function encodedLike(before: Content | null | undefined, text: string): Content {
  const isLatin1 = typeof before === "object" && before && !/[^\0-\xff]/.test(text);
  return isLatin1 ? { base64: btoa(text) } : text;
}

export function folderOf(path: string): string {
  return path.slice(0, path.lastIndexOf("/") + 1);
}

/** A path without `.`, `..` and repeated slashes. */
export function normalized(path: string): string {
  const names: string[] = [];
  for (const name of path.split("/")) {
    if (name === "..") names.pop();
    else if (name && name !== ".") names.push(name);
  }
  return names.join("/");
}
