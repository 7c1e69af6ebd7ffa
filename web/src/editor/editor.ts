/** CodeMirror, in a script of its own so that a verdict never waits for it. */

import { defaultKeymap, history, historyKeymap } from "@codemirror/commands";
import { bracketMatching, HighlightStyle, syntaxHighlighting } from "@codemirror/language";
import { highlightSelectionMatches, searchKeymap } from "@codemirror/search";
import { EditorState, StateEffect, StateField } from "@codemirror/state";
import { Decoration, type DecorationSet, EditorView, keymap, lineNumbers } from "@codemirror/view";
import { tags } from "@lezer/highlight";
import { languageOf } from "./languages";

const highlighting = HighlightStyle.define([
  { tag: tags.processingInstruction, class: "token-directive" },
  { tag: tags.comment, class: "token-comment" },
  { tag: tags.keyword, class: "token-keyword" },
  { tag: tags.typeName, class: "token-type" },
  { tag: tags.string, class: "token-string" },
  { tag: [tags.number, tags.meta], class: "token-number" },
  { tag: tags.variableName, class: "token-variable" },
  { tag: tags.labelName, class: "token-symbol" },
]);

const setFailing = StateEffect.define<number[]>();
const failingLine = Decoration.line({ class: "failing-line" });

const failingLines = StateField.define<DecorationSet>({
  create: () => Decoration.none,
  update(marks, { effects, changes, newDoc }) {
    const lines = effects.find((effect) => effect.is(setFailing))?.value as number[] | undefined;
    if (!lines) return marks.map(changes);
    const present = lines.filter((line) => line >= 1 && line <= newDoc.lines);
    return Decoration.set(
      present.map((line) => failingLine.range(newDoc.line(line).from)),
      true,
    );
  },
  provide: (field) => EditorView.decorations.from(field),
});

/** Shows one file at a time, and keeps each file's undo history. */
export class Editor {
  private readonly view: EditorView;
  private readonly states = new Map<string, EditorState>();
  private path = "";
  private text = "";

  constructor(
    parent: HTMLElement,
    private readonly onChange: (path: string, text: string) => void,
  ) {
    this.view = new EditorView({ parent, state: this.stateOf("", "") });
  }

  show(path: string, text: string) {
    if (path === this.path && text === this.text) return;
    this.states.set(this.path, this.view.state);
    const kept = this.states.get(path);
    this.path = path;
    this.text = text;
    this.view.setState(kept?.sliceDoc() === text ? kept : this.stateOf(path, text));
  }

  markFailing(lines: number[]) {
    this.view.dispatch({ effects: setFailing.of(lines) });
  }

  goTo(number: number) {
    const { doc } = this.view.state;
    const line = doc.line(Math.max(1, Math.min(number, doc.lines)));
    this.view.dispatch({
      selection: { anchor: line.from, head: line.to },
      effects: EditorView.scrollIntoView(line.from, { y: "center" }),
    });
    this.view.focus();
  }

  destroy() {
    this.view.destroy();
  }

  private stateOf(path: string, text: string) {
    const nonce = document.querySelector<HTMLScriptElement>("script[nonce]")?.nonce ?? "";
    return EditorState.create({
      doc: text,
      extensions: [
        EditorView.cspNonce.of(nonce),
        EditorView.contentAttributes.of({ "aria-label": `Text of ${path}`, tabindex: "0" }),
        EditorView.lineWrapping,
        // Left to itself, Chromium keeps the colour of replaced text in a style attribute.
        EditorView.domEventHandlers({
          beforeinput({ inputType }, view) {
            if (inputType.startsWith("insert") && !view.state.selection.main.empty) {
              view.dispatch(view.state.replaceSelection(""), { userEvent: "input.type" });
            }
          },
        }),
        lineNumbers(),
        history(),
        bracketMatching(),
        highlightSelectionMatches(),
        languageOf(path),
        syntaxHighlighting(highlighting),
        failingLines,
        // The page runs the test on Mod-Enter, wherever the focus is.
        keymap.of([
          ...defaultKeymap.filter(({ key }) => key !== "Mod-Enter"),
          ...historyKeymap,
          ...searchKeymap,
        ]),
        EditorView.updateListener.of(({ docChanged, state }) => {
          if (!docChanged) return;
          this.text = state.sliceDoc();
          this.onChange(path, this.text);
        }),
      ],
    });
  }
}
