/** The text in one field of the form that was submitted. */
export function fieldOf(event: SubmitEvent, name: string): string {
  return String(new FormData(event.target as HTMLFormElement).get(name)).trim();
}
