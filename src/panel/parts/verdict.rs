//! A supervisor's verdict: the band under the header, and the same in a detail.

use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::Line;

use crate::api::log::{Solved, VerdictEntry};
use crate::panel::state::shared::Shared;
use crate::panel::widgets::canvas::{Canvas, Spot, frame, inner_columns, take_bottom, take_top};
use crate::panel::widgets::cells::{Cells, dotted, span};
use crate::panel::widgets::facts::Facts;
use crate::panel::widgets::key_table::Verb;
use crate::panel::widgets::theme::Theme;
use crate::panel::widgets::wrap::{self, Margin};
use crate::sys::text::{format, width};

pub fn style(verdict: &VerdictEntry, theme: &Theme) -> Style {
    match verdict.solved {
        Solved::Yes if verdict.is_clean() => theme.good,
        Solved::Yes | Solved::Partly => theme.warn,
        Solved::No => theme.bad,
    }
}

fn title(verdict: &VerdictEntry) -> String {
    format!("{} {}", verdict.solved.mark(), verdict.solved.words())
}

fn findings(verdict: &VerdictEntry, theme: &Theme) -> Facts {
    let mut facts = Facts::default();
    facts.add("Goal", &verdict.goal, theme.text);
    verdict
        .findings()
        .for_each(|(kind, text)| facts.add(kind, text, if kind == "Approve" { theme.warn } else { theme.text }));
    facts
}

fn cost(verdict: &VerdictEntry) -> String {
    dotted([verdict.cost_usd.map(format::dollars), verdict.usage.as_ref().map(format::usage)])
}

pub fn in_detail(verdict: &VerdictEntry, theme: &Theme, columns: usize) -> Vec<Line<'static>> {
    let mut facts = findings(verdict, theme);
    verdict.next.iter().for_each(|step| facts.add("Next", step, theme.text));
    facts.add("Cost", cost(verdict), theme.muted);
    let title = dotted([Some(title(verdict)), verdict.stale.then(|| "after the next turn began".to_owned())]);
    [Line::default(), Line::from(span(title, style(verdict, theme).bold()))]
        .into_iter()
        .chain(facts.lines(theme, columns))
        .collect()
}

pub fn band(canvas: &mut Canvas<'_>, area: &mut Rect, shared: &Shared) {
    let theme = canvas.theme;
    let columns = inner_columns(*area);
    let Some(offer) = shared.offer() else { return };
    let (verdict, keymap) = (&offer.verdict, &shared.settings.keymap);
    let key_style = if shared.offer_is_armed() { theme.accent.bold() } else { theme.accent.dim() };
    let step = |(text, verb): (&String, Verb)| {
        let margin = Margin::hanging(format!("[{}] ", keymap.label(verb)), key_style);
        (verb, wrap::text(text, theme.text, &margin, columns))
    };
    let steps: Vec<_> = verdict.next.iter().zip([Verb::FirstStep, Verb::SecondStep]).map(step).collect();
    let step_lines: usize = steps.iter().map(|(_, lines)| lines.len()).sum();
    let room = usize::from(area.height).saturating_sub(if area.height > 20 { 12 } else { 4 });
    if verdict.is_clean() || room < step_lines + 3 {
        let aside = if verdict.is_clean() {
            verdict.cost_usd.map(format::dollars)
        } else {
            Some(keymap.label(Verb::Verdict) + " opens")
        };
        let cells =
            Cells::new().left(format!(" {} ", title(verdict)), style(verdict, theme)).left(&verdict.goal, theme.muted);
        let row = take_top(area, 1);
        canvas
            .lines(row, [&cells.right(format!(" {} ", aside.unwrap_or_default()), theme.muted).line(row.width.into())]);
        return canvas.spot(row, Spot::Button(Verb::Verdict));
    }
    let mut lines = findings(verdict, theme).lines(theme, columns);
    if lines.len() > room - step_lines - 2 {
        lines.truncate(room - step_lines - 3);
        lines.push(Line::from(span(format!("… {} opens the rest", keymap.label(Verb::Verdict)), theme.muted)));
    }
    let place = take_top(area, 2 + lines.len() + step_lines);
    let turn = offer.prompt_id.as_deref().and_then(|id| shared.session()?.turn_of_prompt(id)?.number);
    let hide = format!(" [{}] Hide ", keymap.label(Verb::Dismiss));
    let cost = crate::sys::text::fit(&cost(verdict), columns.saturating_sub(width(&hide))).into_owned();
    let foot = Line::from(vec![span(&hide, key_style), span(format!("{cost} "), theme.muted)]);
    let mut inner = frame(
        canvas,
        place,
        &dotted([Some(title(verdict)), turn.map(|turn| format!("turn {turn}"))]),
        foot,
        style(verdict, theme),
    );
    canvas
        .spot(Rect { y: inner.bottom(), height: 1, width: width(&hide) as u16, ..inner }, Spot::Button(Verb::Dismiss));
    for (verb, lines) in steps.iter().rev() {
        let rows = take_bottom(&mut inner, lines.len());
        canvas.lines(rows, lines);
        canvas.spot(rows, Spot::Button(*verb));
    }
    canvas.lines(inner, &lines);
    canvas.drawn.steps_shown = true;
}
