//! The help, and the screen for when there is no session.

use ratatui::layout::{Constraint, Rect};
use ratatui::text::Line;

use crate::panel::widgets::canvas::{Canvas, inner_columns, pager};
use crate::panel::widgets::cells::span;
use crate::panel::widgets::keys::{Binding, Key, Keymap};
use crate::panel::widgets::markdown;
use crate::panel::widgets::scroll::Scroll;
use crate::panel::widgets::wrap::{self, Margin};

const WELCOME: &str = "**No sessions in this folder yet.**

Start `claude` here, and this pane follows it.

- `claude-mods-tui launch` opens both side by side
- `claude-mods-tui install` lets the panel steer";

const MARKS: &str = "● running   ✓ done   ✗ failed   ■ stopped   ? unknown   ⚑ quiet or looping   \
» sent by the panel or a mod   ↩ a background task's report   ↶ rewound   ↯ cache miss   ✓ ◐ ✗ at the right: the verdict   +1 a prompt entered the turn";

pub fn welcome(canvas: &mut Canvas<'_>, area: Rect) {
    let place = area.centered_horizontally(Constraint::Max(area.width.saturating_sub(4).min(60)));
    let lines = markdown::render(WELCOME, canvas.theme, place.width.into());
    canvas.lines(place.centered_vertically(Constraint::Max(lines.len() as u16)), &lines);
}

pub fn help(canvas: &mut Canvas<'_>, area: Rect, scroll: Scroll, keymap: &Keymap) {
    let theme = canvas.theme;
    let columns = inner_columns(area);
    let row = |binding: &Binding| {
        let keys = binding.keys.iter().take(2).map(Key::label).collect::<Vec<_>>().join(" ");
        let margin = Margin::hanging(format!("{:<12} ", crate::sys::text::fit(&keys, 12)), theme.accent);
        wrap::text(binding.help, theme.text, &margin, columns)
    };
    let heading = |text: &str| [Line::default(), Line::from(span(text, theme.heading))];
    let mut lines: Vec<Line<'static>> =
        keymap.browse.iter().filter(|binding| !binding.keys.is_empty()).flat_map(row).collect();
    lines.extend(heading("In the send box").into_iter().chain(keymap.compose.iter().flat_map(row)));
    lines.extend(heading("Marks"));
    lines.extend(MARKS.split("   ").map(|mark| Line::from(span(mark, theme.text))));
    pager(canvas, area, "Keys", &[&lines], scroll, true);
}
