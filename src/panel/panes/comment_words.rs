//! How a comment is put into words, under its lines and in the list.

use ratatui::text::{Line, Span};

use crate::panel::pane::View;
use crate::panel::state::comments::{Comment, Progress};
use crate::panel::state::letters::name_of;
use crate::panel::widgets::cells::{Cells, span};
use crate::panel::widgets::wrap::{self, Margin};
use crate::session::changes::quote::Fate;
use crate::sys::text::{excerpt, fit, width};

/// Of a comment's text under its lines. The list has the whole.
const MOST_ROWS: usize = 4;

pub fn receipt(comment: &Comment, View { shared, theme, .. }: View<'_>) -> Span<'static> {
    match comment.progress() {
        _ if comment.is_settled => span("✓ settled", theme.muted),
        None => span("○ unsent", theme.warn),
        Some(Progress::Sending) => span("… sending", theme.muted),
        Some(Progress::Accepted) => span("· accepted", theme.accent),
        Some(Progress::Read(time)) => span(format!("✓ read {}", shared.clock_time(*time)), theme.good),
        Some(Progress::Failed(_)) => span("✗ failed", theme.bad),
        Some(Progress::Unconfirmed) => span("? unconfirmed", theme.warn),
    }
}

/// Nothing is said of lines that nobody has been asked to change, until they do.
pub fn fate(comment: &Comment, View { theme, .. }: View<'_>) -> Option<Span<'static>> {
    match comment.fate {
        Fate::Changed => Some(span("lines changed", theme.good)),
        Fate::Unsure => Some(span("lines may have changed", theme.muted)),
        _ if comment.is_unsent() => None,
        Fate::EditedElsewhere => Some(span("edited elsewhere", theme.muted)),
        Fate::Untouched => Some(span("lines unchanged", theme.muted)),
    }
}

/// The receipt, the recipient and the fate of the lines. The recipient's name gives way.
pub fn standing(comment: &Comment, margin: Span<'static>, view: View<'_>) -> Line<'static> {
    let View { shared, theme, columns, .. } = view;
    let receipt = receipt(comment, view);
    let fate = fate(comment, view).map(|fate| vec![span(" · ", theme.muted), fate]).unwrap_or_default();
    let taken: usize = [&margin, &receipt].into_iter().chain(&fate).map(|part| width(&part.content)).sum();
    let to = span(format!(" · to {}", name_of(comment.recipient(), shared)), theme.muted);
    let to = span(fit(&to.content, columns.saturating_sub(taken)), theme.muted);
    Cells::new().spans([margin, receipt, to]).spans(fate).line(columns)
}

/// What stands under a comment's last line in a diff.
pub fn note(comment: &Comment, view: View<'_>) -> Vec<Line<'static>> {
    let View { theme, columns, .. } = view;
    let label = comment.quote.numbers().map(|numbers| format!("#{numbers} ")).unwrap_or_else(|| "# ".to_owned());
    let margin = Margin { first: span(format!("┃ {label}"), theme.accent), rest: span("┃ ", theme.accent) };
    let mut lines = shortened(wrap::text(&comment.text, theme.text.bold(), &margin, columns), view);
    lines.push(standing(comment, margin.rest, view));
    if let Some(answer) = &comment.answer {
        let margin = Margin { first: span("┃ ↳ ", theme.accent), rest: span("┃   ", theme.accent) };
        lines.extend(shortened(wrap::text(&excerpt(answer, 1_000), theme.text, &margin, columns), view));
    }
    lines
}

fn shortened(mut lines: Vec<Line<'static>>, view: View<'_>) -> Vec<Line<'static>> {
    if lines.len() > MOST_ROWS {
        lines.truncate(MOST_ROWS - 1);
        lines.push(Line::from(span("┃ …", view.theme.accent)));
    }
    lines
}
