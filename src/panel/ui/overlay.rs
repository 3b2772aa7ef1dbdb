//! What covers or replaces the lists: a dialog, the help, and the screen for when there is no session.

use ratatui::layout::{Constraint, Rect};
use ratatui::text::Line;
use ratatui::widgets::{Clear, Widget};

use super::cells::{Cells, span};
use super::detail::{frame, inner_columns, pager};
use super::wrap::{self, Margin};
use super::{Canvas, markdown, take_bottom};
use crate::panel::app::detail::Scroll;
use crate::panel::app::dialog::Dialog;
use crate::panel::app::keys::{Binding, Key, Verb};
use crate::panel::app::{Pager, Spot};
use crate::sys::text::format;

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
        let margin = Margin::hanging(format!("{:<12} ", crate::sys::text::fit(&keys, 12)), theme.accent);
        wrap::text(&binding.help, theme.text, &margin, columns)
    };
    let heading = |text: &str| [Line::default(), Line::from(span(text, theme.heading))];
    let mut lines: Vec<Line<'static>> = keymap.browse.iter().flat_map(row).collect();
    lines.extend(heading("In the send box").into_iter().chain(keymap.compose.iter().flat_map(row)));
    lines.extend(heading("Marks"));
    lines.extend(MARKS.split("   ").map(|mark| Line::from(span(mark, theme.text))));
    pager(canvas, area, "Keys", &[&lines], scroll, true);
}

/// `above_footer` is the room for a text that must be read, so that a complaint about it stays in view.
pub fn dialog(canvas: &mut Canvas<'_>, dialog: &Dialog, above_footer: Rect) {
    let theme = canvas.theme;
    let room = if dialog.must_be_read { above_footer } else { canvas.buffer.area };
    let across = room.centered_horizontally(Constraint::Max(56));
    let columns = inner_columns(across);
    let mut text = wrap::text(&dialog.text, theme.text, &Margin::default(), columns);
    if !dialog.must_be_read {
        text.truncate(if dialog.text.is_empty() { 0 } else { 8 });
    }
    let around_text = 2 + usize::from(!text.is_empty()) + dialog.choices.len();
    let height = (around_text + text.len()).min(room.height.into());
    let place = across.centered_vertically(Constraint::Max(height as u16));
    let pager = Pager { lines: text.len(), height: height.saturating_sub(around_text) };
    let top = dialog.scroll.top(pager);
    let below = pager.lines.saturating_sub(top + pager.height);
    let foot = if dialog.must_be_read && below > 0 {
        let key = canvas.app.settings.keymap.label(Verb::Down);
        Line::from(span(format!(" {key} {} below ", format::count(below, "line")), theme.warn)).right_aligned()
    } else {
        Line::default()
    };
    Clear.render(place, canvas.buffer);
    canvas.buffer.set_style(place, theme.text);
    let mut inner = frame(canvas, place, &dialog.title, foot, theme.accent);
    let rows = take_bottom(&mut inner, dialog.choices.len());
    let shown = if dialog.must_be_read { pager.height } else { text.len() };
    canvas.lines(inner, text.iter().skip(top).take(shown));
    canvas.drawn.dialog_text = Some(pager);
    canvas.drawn.dialog_end_shown = pager.height > 0 && below == 0;
    let first = (dialog.selected + 1).saturating_sub(rows.height.into());
    for ((index, choice), row) in dialog.choices.iter().enumerate().skip(first).zip(rows.rows()) {
        let selected = index == dialog.selected;
        let cells = Cells::new().left(format!("{}{}  ", if selected { "▌" } else { " " }, choice.key), theme.accent);
        let line = cells.left(&choice.label, ratatui::style::Style::new()).line(columns);
        canvas.lines(row, [&if selected { line.style(theme.selection) } else { line }]);
        canvas.spot(row, Spot::Choice(index));
    }
}
