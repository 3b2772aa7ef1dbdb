// Turns the companion's rows of parts into Claude Code's elements.

import type { Elements, RenderElement } from "claude-code";
import type { Part, Surfaces } from "./protocol.ts";

export const NOTHING_DRAWN: Surfaces = {
  status: null,
  band: [],
  pane: [],
  wants_prose: false,
  cuts_prose: false,
  cuts_calls: false,
  wants_shell_edits: false,
  wants_permissions: false,
  spares_writes: false,
  spares_calls: false,
  spared_tools: [],
  holds_steps: null,
};

/** With no companion nothing is shown, but what its rules wanted to see is kept for the next. */
export function whileAway(last: Surfaces): Surfaces {
  const { wants_prose, wants_shell_edits, spares_writes, spares_calls, spared_tools } = last;
  return { ...NOTHING_DRAWN, wants_prose, wants_shell_edits, spares_writes, spares_calls, spared_tools };
}

type Kit = Pick<Elements["terminal"], "Box" | "Text" | "Button" | "Input">;
type OnControl = (key: string, value?: string) => void;

function element({ Text, Button, Input }: Kit, part: Part, onControl: OnControl): RenderElement {
  switch (part.type) {
    case "text":
      return Text({ children: part.text, dimColor: part.dim, ...(part.color !== null && { color: part.color }) });
    case "button":
      return Button({ key: part.key, label: part.label, onPress: () => onControl(part.key) });
    case "field":
      return Input({
        key: part.key,
        placeholder: part.placeholder,
        submitLabel: "send",
        autoFocus: true,
        onSubmit: (value) => onControl(part.key, value),
      });
  }
}

export function draw(kit: Kit, rows: Part[][], onControl: OnControl): RenderElement {
  const row = (parts: Part[]): RenderElement =>
    kit.Box({
      flexDirection: "row",
      flexWrap: "wrap",
      columnGap: 1,
      children: parts.map((part) => element(kit, part, onControl)),
    });
  return kit.Box({ flexDirection: "column", children: rows.map(row) });
}
