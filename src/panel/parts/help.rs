//! The help, and the screen for when there is no session.

use ratatui::layout::{Constraint, Rect};
use ratatui::text::Line;

use crate::panel::pane::Hint;
use crate::panel::widgets::canvas::{Canvas, inner_columns, pager};
use crate::panel::widgets::cells::span;
use crate::panel::widgets::key_table::Verb;
use crate::panel::widgets::keys::{Key, Keymap};
use crate::panel::widgets::markdown;
use crate::panel::widgets::scroll::Scroll;
use crate::panel::widgets::wrap::{self, Margin};
use crate::sys::text::{fit, pad};

const WELCOME: &str = "**No sessions in this folder yet.**

Start `claude` here, and this pane follows it.

- `claude-mods-tui launch` opens both side by side
- `claude-mods-tui install` lets the panel steer";

const MARKS: [&str; 8] = [
    "✓ passed or done",
    "✗ failed",
    "◐ partly solved",
    "? not known",
    "● running",
    "⚑ may be stuck",
    "◆ needs you",
    "⚠ agents overlapped",
];
const MARK_WIDTH: usize = 19;
const KEY_WIDTH: usize = 10;
/// What works on every screen.
const EVERYWHERE: [(&[Verb], &str); 5] = [
    (&[Verb::Up, Verb::Down], "Move"),
    (&[Verb::Back], "Go back"),
    (&[Verb::NextSection], "Next section, or press the key in its title"),
    (&[Verb::Palette], "Every other action, by its name"),
    (&[Verb::Quit], "Leave what is open, and then quit"),
];

pub fn welcome(canvas: &mut Canvas<'_>, area: Rect) {
    let place = area.centered_horizontally(Constraint::Max(area.width.saturating_sub(4).min(60)));
    let lines = markdown::render(WELCOME, canvas.theme, place.width.into());
    canvas.lines(place.centered_vertically(Constraint::Max(lines.len() as u16)), &lines);
}

/// One screen. `here` is the name of the focused pane, and `own` are the keys that work in it, the most useful first.
pub fn help(canvas: &mut Canvas<'_>, area: Rect, scroll: Scroll, here: &str, own: &[Hint], keymap: &Keymap) {
    let theme = canvas.theme;
    let columns = inner_columns(area);
    let row = |verbs: &[Verb], words: &str| {
        let keys = verbs.iter().filter_map(|verb| keymap.binding(*verb)).flat_map(|binding| &binding.keys);
        let keys = keys.map(Key::label).collect::<Vec<_>>().join(" ");
        let margin = Margin::hanging(pad(&fit(&keys, KEY_WIDTH - 1), KEY_WIDTH), theme.accent);
        if keys.is_empty() { Vec::new() } else { wrap::text(words, theme.text, &margin, columns) }
    };
    let mut everywhere = vec![Line::from(span("Everywhere", theme.heading))];
    everywhere.extend(EVERYWHERE.iter().flat_map(|(verbs, words)| row(verbs, words)));

    let room = usize::from(area.height).saturating_sub(2 + everywhere.len()).max(4);
    let mut lines = vec![Line::from(span(format!("In {here}"), theme.heading))];
    let is_own = |hint: &&Hint| hint.verb != Verb::Help && EVERYWHERE.iter().all(|(verbs, _)| verbs != &[hint.verb]);
    for binding in own.iter().filter(is_own).filter_map(|hint| keymap.binding(hint.verb)) {
        // After a semicolon comes what the key does elsewhere.
        let rows = row(&[binding.action], binding.help.split(';').next().unwrap_or_default());
        if lines.len() + rows.len() <= room {
            lines.extend(rows);
        }
    }
    let in_a_line =
        |marks: &[&str]| Line::styled(marks.iter().map(|it| pad(it, MARK_WIDTH)).collect::<String>(), theme.muted);
    let marks: Vec<Line<'static>> = MARKS.chunks((columns / MARK_WIDTH).clamp(1, 4)).map(in_a_line).collect();
    if lines.len() + marks.len() + 2 <= room {
        everywhere.insert(0, Line::default());
        everywhere.push(Line::default());
        everywhere.extend(marks);
    }
    pager(canvas, area, "Keys", &[&lines, &everywhere], scroll, true);
}
