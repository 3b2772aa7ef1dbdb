//! The last line: the keys that matter now, or the filter being typed, or a passing message.

use ratatui::layout::Rect;
use ratatui::text::Line;

use crate::panel::pane::Hint;
use crate::panel::state::effect::Effect;
use crate::panel::widgets::canvas::{Canvas, Spot, take_bottom};
use crate::panel::widgets::cells::{Cells, span};
use crate::panel::widgets::key_table::Verb;
use crate::panel::widgets::keys::Keymap;
use crate::panel::widgets::wrap::{self, Margin};
use crate::sys::clock::{Millis, SECOND};
use crate::sys::text::{excerpt, width};

const TOAST_LIFE: Millis = 5 * SECOND;

#[derive(Debug)]
pub struct Toast {
    text: String,
    is_failure: bool,
    pub until: Millis,
}

impl Toast {
    pub fn new(text: &str, is_failure: bool, now: Millis) -> Self {
        Self { text: excerpt(text, 400), is_failure, until: now + TOAST_LIFE }
    }

    pub fn draw(&self, canvas: &mut Canvas<'_>, area: &mut Rect) {
        let theme = canvas.theme;
        let margin =
            if self.is_failure { Margin::hanging(" ✗ ", theme.bad) } else { Margin::hanging(" ✓ ", theme.good) };
        let lines = wrap::text(&self.text, theme.text, &margin, area.width.into());
        canvas.lines(take_bottom(area, lines.len().min(3)), &lines);
    }
}

/// A key is answered at once, though its effect waits to see whether a word follows.
pub fn held(canvas: &mut Canvas<'_>, row: Rect, effect: &Effect) {
    canvas.lines(row, [&Line::from(span(format!(" … {}", doing(effect)), canvas.theme.accent))]);
}

pub fn doing(effect: &Effect) -> String {
    let words = match effect {
        Effect::Write(_, write) => return format!("sending `{}`", write.action.describe().0.replace('_', " ")),
        Effect::Rerun(_) | Effect::SendComments(..) | Effect::Submit => "sending",
        Effect::Copy(_) | Effect::CopyBody { .. } => "copying",
        Effect::KeepComment(_) => "keeping",
        Effect::DropComment(_) => "dropping",
        Effect::Quit | Effect::Suspend => "leaving",
        Effect::Edit(..) => "opening the editor",
        Effect::ApplyReversal(..) => "changing the files",
        Effect::Mark { .. } => "marking",
        Effect::PlanCommit(..) | Effect::Commit(_) => "committing",
        Effect::SaveRule(..) => "saving",
        _ => "opening",
    };
    words.to_owned()
}

pub fn filter(canvas: &mut Canvas<'_>, row: Rect, typed: &str) {
    let theme = canvas.theme;
    let cells = Cells::new().left(" /", theme.accent).left(typed, theme.text).left("▏", theme.accent);
    canvas.lines(row, [&cells.right(" ⏎ done  esc clear ", theme.muted).line(row.width.into())]);
}

struct Label {
    verb: Verb,
    key: String,
    word: &'static str,
}

impl Label {
    fn columns(&self) -> usize {
        width(&self.key) + width(self.word) + 3
    }
}

pub fn keys(canvas: &mut Canvas<'_>, row: Rect, hints: &[Hint], keymap: &Keymap) {
    let label = |hint: &Hint| {
        Some(Label {
            verb: hint.verb,
            key: keymap.label(hint.verb),
            word: hint.word.unwrap_or(keymap.binding(hint.verb)?.short),
        })
    };
    let mut labels: Vec<Label> = hints.iter().filter_map(label).filter(|label| !label.key.is_empty()).collect();
    // The last hint, which leads out or to the help, is the last to go.
    while labels.len() > 1 && labels.iter().map(Label::columns).sum::<usize>() > usize::from(row.width) + 1 {
        labels.remove(labels.len() - 2);
    }
    let mut line = Line::default();
    for label in &labels {
        canvas.spot(
            Rect { x: row.x + line.width() as u16, width: label.columns() as u16, ..row },
            Spot::Button(label.verb),
        );
        line.spans.push(span(format!(" {}", label.key), canvas.theme.accent));
        line.spans.push(span(format!(" {} ", label.word), canvas.theme.muted));
    }
    canvas.lines(row, [&line]);
}
