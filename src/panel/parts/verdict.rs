//! A supervisor's verdict, as a detail shows it.

use ratatui::style::Style;
use ratatui::text::Line;

use crate::api::log::{Solved, VerdictEntry};
use crate::panel::widgets::cells::span;
use crate::panel::widgets::facts::Facts;
use crate::panel::widgets::theme::Theme;
use crate::sys::text::format::{self, dotted};

pub fn style(verdict: &VerdictEntry, theme: &Theme) -> Style {
    match verdict.solved {
        Solved::Yes if verdict.is_clean() => theme.good,
        Solved::Yes | Solved::Partly => theme.warn,
        Solved::No => theme.bad,
    }
}

pub fn title(verdict: &VerdictEntry) -> String {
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

pub fn cost(verdict: &VerdictEntry) -> String {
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
