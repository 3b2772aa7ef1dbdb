//! What covers or replaces the lists: a dialog, the help, and the screen for when there is no session.

use ratatui::layout::{Constraint, Rect};
use ratatui::text::Line;
use ratatui::widgets::{Clear, Widget};

use super::cells::{Cells, span};
use super::detail::{frame, inner_columns, pager};
use super::wrap::{self, Margin};
use super::{Canvas, markdown, take_bottom};
use crate::app::Spot;
use crate::app::detail::Scroll;
use crate::app::dialog::Dialog;
use crate::app::keys::{Binding, Key};

const WELCOME: &str = "**No sessions in this folder yet.**

Start `claude` here, and this pane follows it.

- `claude-mods-tui launch` opens both side by side
- `claude-mods-tui install` lets the panel steer";

const MARKS: &str = "● running   ✓ done   ✗ failed   ■ stopped   ? unknown   ⚑ quiet or looping   \
» sent by the panel or a mod   ↩ a background task's report   ↶ rewound   ↯ cache miss   ✓ ◐ ✗ at the right: the verdict   +1 a prompt entered the turn";

pub fn welcome(canvas: &mut Canvas<'_>, area: Rect) {
    if canvas.app.fleet.done.is_some() {
        let place = area.centered_horizontally(Constraint::Max(area.width.saturating_sub(4).min(60)));
        let lines = markdown::render(WELCOME, canvas.theme, place.width.into());
        canvas.lines(place.centered_vertically(Constraint::Max(lines.len() as u16)), &lines);
    }
}

pub fn help(canvas: &mut Canvas<'_>, area: Rect, scroll: Scroll) {
    let (keymap, theme, columns) = (&canvas.app.settings.keymap, canvas.theme, inner_columns(area));
    let row = |binding: &Binding| {
        let keys = binding.keys.iter().take(2).map(Key::label).collect::<Vec<_>>().join(" ");
        let margin = Margin::hanging(format!("{:<12} ", crate::text::fit(&keys, 12)), theme.accent);
        wrap::text(&binding.help, theme.text, &margin, columns)
    };
    let heading = |text: &str| [Line::default(), Line::from(span(text, theme.heading))];
    let mut lines: Vec<Line<'static>> = keymap.browse.iter().flat_map(row).collect();
    lines.extend(heading("In the send box").into_iter().chain(keymap.compose.iter().flat_map(row)));
    lines.extend(heading("Marks"));
    lines.extend(MARKS.split("   ").map(|mark| Line::from(span(mark, theme.text))));
    pager(canvas, area, "Keys", &[&lines], scroll, true);
}

pub fn dialog(canvas: &mut Canvas<'_>, dialog: &Dialog) {
    let theme = canvas.theme;
    let across = canvas.buffer.area.centered_horizontally(Constraint::Max(56));
    let columns = inner_columns(across);
    let mut text = wrap::text(&dialog.text, theme.text, &Margin::default(), columns);
    text.truncate(if dialog.text.is_empty() { 0 } else { 8 });
    let height = 2 + text.len() + usize::from(!text.is_empty()) + dialog.choices.len();
    let place = across.centered_vertically(Constraint::Max(height as u16));
    Clear.render(place, canvas.buffer);
    canvas.buffer.set_style(place, theme.text);
    let mut inner = frame(canvas, place, &dialog.title, Line::default(), theme.accent);
    let rows = take_bottom(&mut inner, dialog.choices.len());
    canvas.lines(inner, &text);
    let first = (dialog.selected + 1).saturating_sub(rows.height.into());
    for ((index, choice), row) in dialog.choices.iter().enumerate().skip(first).zip(rows.rows()) {
        let selected = index == dialog.selected;
        let cells = Cells::new().left(format!("{}{}  ", if selected { "▌" } else { " " }, choice.key), theme.accent);
        let line = cells.left(&choice.label, ratatui::style::Style::new()).line(columns);
        canvas.lines(row, [&if selected { line.style(theme.selection) } else { line }]);
        canvas.spot(row, Spot::Choice(index));
    }
}
