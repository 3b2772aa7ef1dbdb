//! The help, and the screen for when there is no session.

use ratatui::layout::{Constraint, Rect};
use ratatui::text::Line;

use crate::panel::pane::Hint;
use crate::panel::widgets::canvas::{Canvas, inner_columns, pager};
use crate::panel::widgets::cells::span;
use crate::panel::widgets::keys::{Binding, Key};
use crate::panel::widgets::markdown;
use crate::panel::widgets::scroll::Scroll;
use crate::panel::widgets::wrap::{self, Margin};
use crate::sys::text::{fit, pad};

const WELCOME: &str = "**No sessions in this folder yet.**

Start `claude` here, and this pane follows it.

- `claude-mods-tui launch` opens both side by side
- `claude-mods-tui install` lets the panel steer";

const MARKS: &str = "● running   ✓ done   ✗ failed   ■ stopped   ? unknown   ⚑ quiet or looping   \
» sent by the panel or a mod   ↩2 reports from the turn's background work   ↶ rewound   ↯ cache miss   ok: ✓ checks passed, ✗ failed or spoilt, ◐ partly, ! a finding   +1 a prompt entered the turn";

pub fn welcome(canvas: &mut Canvas<'_>, area: Rect) {
    let place = area.centered_horizontally(Constraint::Max(area.width.saturating_sub(4).min(60)));
    let lines = markdown::render(WELCOME, canvas.theme, place.width.into());
    canvas.lines(place.centered_vertically(Constraint::Max(lines.len() as u16)), &lines);
}

/// An action, and why it can do nothing now, if it cannot.
pub struct Offered<'a> {
    pub binding: &'a Binding,
    pub off: Option<String>,
}

/// `here` is the name of the focused pane, and `own` are the keys that matter most in it.
pub fn help(canvas: &mut Canvas<'_>, area: Rect, scroll: Scroll, here: &str, own: &[Hint], actions: &[Offered<'_>]) {
    let theme = canvas.theme;
    let columns = inner_columns(area);
    let row = |Offered { binding, off }: &Offered<'_>| {
        let keys = binding.keys.iter().take(2).map(Key::label).collect::<Vec<_>>().join(" ");
        let (key_style, style) = if off.is_some() { (theme.muted, theme.muted) } else { (theme.accent, theme.text) };
        let cause = off.as_ref().map(|cause| format!(" · off: {cause}")).unwrap_or_default();
        let margin = Margin::hanging(pad(&fit(&keys, 12), 13), key_style);
        wrap::spans(&[span(binding.help, style), span(cause, theme.muted.italic())], &margin, columns)
    };
    let heading = |text: &str| [Line::default(), Line::from(span(text, theme.heading))];

    let mut lines = vec![Line::from(span(format!("In {here}"), theme.heading))];
    for hint in own {
        lines.extend(actions.iter().filter(|action| action.binding.action == hint.verb).flat_map(row));
    }
    for group in actions.chunk_by(|one, next| one.binding.group == next.binding.group) {
        lines.extend(heading(group[0].binding.group));
        lines.extend(group.iter().flat_map(row));
    }
    lines.extend(heading("Marks"));
    lines.extend(MARKS.split("   ").map(|mark| Line::from(span(mark, theme.text))));
    pager(canvas, area, "Keys", &[&lines], scroll, true);
}
