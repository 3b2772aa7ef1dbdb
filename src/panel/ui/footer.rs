//! The last line: the keys that matter now, or the filter being typed, or a passing message.

use ratatui::layout::Rect;
use ratatui::text::Line;

use super::cells::{Cells, span};
use super::wrap::{self, Margin};
use super::{Canvas, take_bottom};
use crate::panel::app::keys::Verb;
use crate::panel::app::sections::Section;
use crate::panel::app::{App, Effect, Mode, Spot};
use crate::sys::text::width;

pub fn draw(canvas: &mut Canvas<'_>, area: &mut Rect) {
    let (app, theme, columns) = (canvas.app, canvas.theme, usize::from(area.width));
    if let Some(toast) = &app.toast {
        let (mark, style) = if toast.is_failure { (" ✗ ", theme.bad) } else { (" ✓ ", theme.good) };
        let lines = wrap::text(&toast.text, theme.text, &Margin::hanging(mark, style), columns);
        return canvas.lines(take_bottom(area, lines.len().min(3)), &lines);
    }
    let row = take_bottom(area, 1);
    // The key is answered at once, though its effect waits to see whether a word follows.
    if let Some(effect) = app.typing.held().first() {
        return canvas.lines(row, [&Line::from(span(format!(" … {}", doing(effect)), theme.accent))]);
    }
    if matches!(app.mode, Mode::Filter) {
        let typed = Cells::new().left(" /", theme.accent).left(&app.sections[app.sections.focus].filter, theme.text);
        return canvas
            .lines(row, [&typed.left("▏", theme.accent).right(" ⏎ done  esc clear ", theme.muted).line(columns)]);
    }
    let keymap = &app.settings.keymap;
    let word = |verb: Verb| match verb {
        Verb::Stop if app.sections.focus == Section::Rules => Some("on/off"),
        Verb::Stop if app.sections.focus == Section::Kernel => Some("reset"),
        _ => keymap.binding(verb).map(|binding| binding.short.as_str()),
    };
    let hint = |verb: Verb| Some((verb, keymap.label(verb), word(verb)?)).filter(|(_, key, _)| !key.is_empty());
    let mut hints: Vec<_> = verbs(app).into_iter().filter_map(hint).collect();
    let size = |(_, key, word): &(Verb, String, &str)| width(key) + width(word) + 3;
    // The last hint, which leads out or to the help, is the last to go.
    while hints.len() > 1 && hints.iter().map(size).sum::<usize>() > columns + 1 {
        hints.remove(hints.len() - 2);
    }
    let mut line = Line::default();
    for hint in &hints {
        canvas.spot(Rect { x: row.x + line.width() as u16, width: size(hint) as u16, ..row }, Spot::Button(hint.0));
        line.spans.extend([span(format!(" {}", hint.1), theme.accent), span(format!(" {} ", hint.2), theme.muted)]);
    }
    canvas.lines(row, [&line]);
}

fn doing(effect: &Effect) -> &'static str {
    match effect {
        Effect::Write(..) => "sending",
        Effect::Copy(_) | Effect::CopyBody { .. } => "copying",
        Effect::Quit | Effect::Suspend => "leaving",
        _ => "opening",
    }
}

/// The most useful first.
fn verbs(app: &App) -> Vec<Verb> {
    use Verb::*;
    let mut verbs = match (&app.mode, app.sections.focus) {
        (Mode::Compose, _) if app.composer.recipient.errand.is_some() => vec![Submit, Close],
        (Mode::Compose, _) if app.composer.recipient.agent_id.is_none() => vec![Submit, Timing, Newline, Close],
        (Mode::Compose, _) => vec![Submit, Newline, Close],
        (Mode::Dialog(_) | Mode::Help(_) | Mode::Stats(_) | Mode::Review(_), _) => vec![Back],
        (_, Section::Kernel) => vec![Open, Stop, Copy, Filter, Back, Help],
        (_, Section::Runs | Section::Providers) => vec![Open, Filter, Zoom, Copy, Back, Quit, Help],
        (_, screen) if screen.is_screen() => vec![Open, Filter, Pane, Attention, Search, Stats, Back, Quit, Help],
        _ if app.followed.id.is_none() => vec![Quit, Help],
        _ if app.detail.reading => vec![Back, Send, Expand, Copy, Stop, Jump, Help],
        (_, Section::Turns | Section::Agents) => {
            vec![NextNeed, Send, Stop, Effort, Open, Sessions, Filter, Zoom, Mods, Copy, Quit, Help]
        }
        (_, Section::Rules) => vec![Open, Zoom, Stop, EditRule, ReloadRules, Jump, Filter, Help],
        _ => vec![Open, Jump, Filter, Rate, Mods, Send, Zoom, Copy, Quit, Help],
    };
    verbs.retain(|verb| match verb {
        Send | Stop | Effort | Rate | Mods | EditRule | ReloadRules => !app.read_only,
        NextNeed => app.needs_elsewhere() > 0,
        Jump => app.sections.focus != Section::Turns,
        _ => true,
    });
    verbs
}
