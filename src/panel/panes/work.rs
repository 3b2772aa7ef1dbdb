//! What turns and agents show alike.

use ratatui::style::Style;

use crate::api::log::{Chooser, EffortEntry};
use crate::panel::pane::{self, Hint, View};
use crate::panel::widgets::cells::dotted;
use crate::panel::widgets::facts::Facts;
use crate::panel::widgets::key_table::Verb;
use crate::panel::widgets::theme::Theme;
use crate::session::Work;
use crate::sys::level::Effort;
use crate::sys::prices::short_name;
use crate::sys::text::{fit, format};
use crate::sys::usage::Tally;

pub fn badge(work: &Work, theme: &Theme) -> (String, Style) {
    let name = work.effort.as_ref().map_or("–", Effort::name);
    (fit(name, 6).into_owned(), theme.effort(work.effort.as_ref().and_then(Effort::level)))
}

pub fn tokens(tally: &Tally) -> String {
    tally.known_usage().map(|usage| format::tokens(usage.fresh())).unwrap_or_default()
}

pub fn work_facts(facts: &mut Facts, work: &Work, theme: &Theme) {
    let effort = work.effort.as_ref().map(|effort| format!("{} effort", effort.name()));
    facts.add("model", dotted([work.model.as_deref().map(|model| short_name(model).to_owned()), effort]), theme.text);
    let Some(usage) = work.usage() else { return };
    let counts = [(work.tally.responses, "step"), (work.tools, "call"), (work.errors, "error")];
    let counts = counts.map(|(number, noun)| (number > 0).then(|| format::count(number as usize, noun)));
    facts.add("work", dotted(counts.into_iter().chain([Some(format::cost(&work.tally))])), theme.text);
    facts.add("tokens", format::usage(&usage), theme.text);
}

/// For the filter.
pub fn words_of(work: &Work) -> String {
    let words = [
        work.effort.as_ref().map(|effort| effort.name()),
        work.model.as_deref(),
        work.activity.as_deref(),
        work.answer.as_deref(),
    ];
    words.into_iter().flatten().collect::<Vec<_>>().join(" ")
}

pub fn hints(view: View<'_>) -> Vec<Hint> {
    if view.is_reading {
        return pane::hints(&[
            Verb::Back,
            Verb::Filter,
            Verb::NextError,
            Verb::NextEdit,
            Verb::Send,
            Verb::Expand,
            Verb::Copy,
            Verb::Stop,
            Verb::Jump,
            Verb::Help,
        ]);
    }
    pane::hints(&[
        Verb::NextNeed,
        Verb::CatchUp,
        Verb::Send,
        Verb::Stop,
        Verb::Open,
        Verb::Palette,
        Verb::Effort,
        Verb::Sessions,
        Verb::Filter,
        Verb::Zoom,
        Verb::Mods,
        Verb::Copy,
        Verb::Quit,
        Verb::Help,
    ])
}

/// The reason without the level, and with a probability as how sure the rater was.
pub fn why_this_effort(effort: &EffortEntry) -> String {
    if effort.chosen_by != Chooser::Rating {
        return effort.reason.clone();
    }
    let (rating, rest) = effort.reason.split_at(effort.reason.find(';').unwrap_or(effort.reason.len()));
    match rating.rsplit(' ').next().and_then(|word| word.parse::<f64>().ok()) {
        Some(share) => format!("{:.0}% sure{rest}", share * 100.0),
        None => format!("by rating{rest}"),
    }
}
