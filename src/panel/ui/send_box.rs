//! The send box, and how far the messages sent from it have got.

use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::Line;
use ratatui::widgets::Widget;

use super::cells::{Cells, span};
use super::detail::{frame, inner_columns};
use super::wrap::{self, Margin};
use super::{Canvas, take_bottom};
use crate::panel::app::composer::{Errand, Recipient};
use crate::panel::app::keys::Verb;
use crate::panel::app::outbox::{Message, Stage};
use crate::panel::app::{App, Mode, Spot};
use crate::panel::theme::Theme;
use crate::session::AgentStatus;
use crate::sys::text::{excerpt, format};

const MESSAGES_SHOWN: usize = 3;

pub fn draw(canvas: &mut Canvas<'_>, area: &mut Rect) {
    let (app, theme, columns) = (canvas.app, canvas.theme, inner_columns(*area));
    let (recipient, tall) = (app.recipient(), area.height >= 18);
    if matches!(app.mode, Mode::Compose) {
        let needed = wrap::text(&(app.composer.text() + "_"), Style::new(), &Margin::default(), columns).len();
        let place = take_bottom(area, 2 + needed.clamp(1, usize::from(area.height / 3).max(1)));
        let (title, foot) = match recipient.errand {
            Some(Errand::Deny(_)) => ("deny, because".to_owned(), "the model reads this"),
            Some(Errand::Rate) => ("rate a prompt".to_owned(), "it will not be run"),
            Some(Errand::AgentModel) => ("model for new agents".to_owned(), "any id; empty unpins"),
            None => (format!("to: {}", app.name_of(&recipient)), delivery(app, &recipient)),
        };
        let inner = frame(canvas, place, &title, Line::from(span(format!(" {foot} "), theme.muted)), theme.accent);
        app.composer.editor.render(inner, canvas.buffer);
    } else if tall && !app.detail.reading && !app.sections.zoomed {
        let draft = Some(excerpt(&app.composer.draft(&recipient), 300)).filter(|draft| !draft.is_empty());
        let hint = app.write_block().or(draft.map(|draft| format!("draft: {draft}")));
        let hint = hint.unwrap_or_else(|| format!("{} to write", app.settings.keymap.label(Verb::Send)));
        let lines = wrap::text(&hint, theme.muted, &Margin::default(), columns);
        let place = take_bottom(area, 2 + lines.len().min(2));
        let inner = frame(canvas, place, &format!("to: {}", app.name_of(&recipient)), Line::default(), theme.border);
        canvas.lines(inner, &lines);
        canvas.spot(place, Spot::Button(Verb::Send));
    }
    let ours =
        app.outbox.messages.iter().filter(|message| Some(&message.recipient.session_id) == app.followed.id.as_ref());
    let is_fresh = app.outbox.receipt_ends() > Some(app.now);
    let open = ours
        .rev()
        .enumerate()
        .filter(|(age, message)| (*age == 0 && is_fresh) || !matches!(message.stage, Stage::Read(_)));
    for (_, message) in open.take(if tall { MESSAGES_SHOWN } else { 1 }) {
        let lines = status(message, app, theme, area.width.into());
        canvas.lines(take_bottom(area, lines.len().min(3)), &lines);
    }
}

/// When the message will reach its recipient.
fn delivery(app: &App, recipient: &Recipient) -> &'static str {
    let agent = recipient.agent_id.as_deref().map(|id| app.session().and_then(|session| session.agent(id)));
    match (agent, app.live().filter(|live| live.working)) {
        (Some(Some(agent)), _) if agent.status != AgentStatus::Running => "wakes it",
        (Some(_), _) => "at its next step",
        (None, None) => "starts a turn",
        (None, Some(live)) if app.composer.now && live.can_send_now => "now, into this turn",
        (None, Some(_)) if app.composer.now => "after the turn: no \"now\" in this version",
        (None, Some(_)) => "after the turn",
    }
}

fn status(message: &Message, app: &App, theme: &Theme, columns: usize) -> Vec<Line<'static>> {
    let (stage, style, note) = match &message.stage {
        Stage::Sending => ("… sending".to_owned(), theme.muted, None),
        Stage::Accepted(note) => ("· accepted".to_owned(), theme.accent, note.as_ref()),
        Stage::Read(time) => (format::local(*time, &app.zone, "✓ read %H:%M:%S"), theme.good, None),
        Stage::Failed { cause, .. } => ("✗ failed".to_owned(), theme.bad, Some(cause)),
    };
    let name = app.name_of(&message.recipient);
    let first = Cells::new()
        .left(format!(" {stage} "), style)
        .left(format!("{}: {}", crate::sys::text::fit(&name, columns / 3), excerpt(&message.text, 200)), theme.muted);
    let note = note.map(|note| wrap::text(note, style, &Margin::each("   ", style), columns));
    [first.line(columns)].into_iter().chain(note.unwrap_or_default()).collect()
}
