//! The coding agents on this machine, and what each can do.

use ratatui::style::Style;
use ratatui::text::Line;

use crate::effort::runs::probe;
use crate::panel::pane::{About, Heading, Hint, Keys, Loads, Pane, Place, View, hints};
use crate::panel::state::job::{Job, News};
use crate::panel::widgets::cells::Cells;
use crate::panel::widgets::facts::Facts;
use crate::panel::widgets::key_table::Verb;
use crate::panel::widgets::list::Row;
use crate::panel::widgets::theme::Theme;
use crate::sys::provider::Capabilities;
use crate::sys::text::format;

#[derive(Default)]
pub struct Providers {
    /// Empty until they have answered.
    found: Vec<Capabilities>,
}

impl Pane for Providers {
    fn about(&self) -> About {
        About { name: "Providers", key: Verb::Providers, place: Place::Screen(Verb::Runs) }
    }

    fn rows(&mut self, view: View<'_>) -> Vec<Row> {
        view.cursor.rows_of(&self.found, |found| found.provider as u64, |found| found.provider.title().to_owned())
    }

    fn heading(&self, view: View<'_>) -> Heading {
        let advice = if view.shared.is_demo { "A demo does not ask them." } else { "Asking them…" };
        Heading { advice: self.found.is_empty().then(|| advice.to_owned()), ..Heading::default() }
    }

    fn row(&self, index: usize, view: View<'_>) -> Vec<Line<'static>> {
        provider_row(&self.found[index], view)
    }

    fn detail(&self, index: usize, view: View<'_>) -> Facts {
        provider_facts(&self.found[index], view.theme, view.columns)
    }
}

impl Keys for Providers {
    fn hints(&self, _: View<'_>) -> Vec<Hint> {
        hints(&[Verb::Open, Verb::Filter, Verb::Zoom, Verb::Copy, Verb::Back, Verb::Quit, Verb::Help])
    }
}

impl Loads for Providers {
    fn job(&self, view: View<'_>) -> Option<Job> {
        // Asking a provider starts it in the person's own home folder.
        if !view.is_in_view || view.shared.is_demo || !self.found.is_empty() {
            return None;
        }
        Some(Job::new((), |worker| {
            if let Ok(runtime) = tokio::runtime::Builder::new_current_thread().enable_all().build() {
                worker.report(runtime.block_on(probe::all()));
            }
        }))
    }

    fn take_news(&mut self, news: News) {
        if let Ok(found) = news.downcast() {
            self.found = *found;
        }
    }
}

fn provider_row(found: &Capabilities, View { theme, columns, .. }: View<'_>) -> Vec<Line<'static>> {
    let (mark, colour, about) = match (&found.path, &found.trouble) {
        (None, _) => ("–", theme.muted, None),
        (_, Some(trouble)) => ("!", theme.warn, Some(trouble.clone())),
        _ => {
            let usual = found.models.iter().find(|model| model.is_default);
            let count = format::count(found.models.len(), "model");
            ("✓", theme.good, usual.map(|model| format!("{count} · {} takes {}", model.id, model.range())))
        }
    };
    let features =
        if found.path.is_some() { found.provider.features().join(" · ") } else { "not installed".to_owned() };
    let first = Cells::new()
        .left(format!(" {mark} "), colour)
        .left(format!("{} ", found.provider.title()), Style::new())
        .left(found.version.as_deref().unwrap_or_default(), theme.muted)
        .right(format!(" {features}"), theme.muted);
    let second = about.map(|about| Cells::new().left(format!("   {about}"), theme.muted));
    [first].into_iter().chain(second).map(|cells| cells.line(columns)).collect()
}

fn provider_facts(found: &Capabilities, theme: &Theme, columns: usize) -> Facts {
    let mut facts = Facts::titled(found.provider.title());
    facts.add(
        "program",
        found.path.as_ref().map_or("not on the PATH".into(), |path| path.to_string_lossy()),
        theme.text,
    );
    facts.add("version", found.version.clone().unwrap_or_default(), theme.text);
    facts.add("works with", found.provider.features().join(", "), theme.text);
    facts.add("trouble", found.trouble.clone().unwrap_or_default(), theme.warn);
    let models = found.models.iter().map(|model| {
        let name =
            Cells::new().left(&model.id, theme.text).left(if model.is_default { " default" } else { "" }, theme.accent);
        name.right(format!(" {}", model.range()), theme.muted).line(columns.min(60))
    });
    facts.more.extend([Line::default()].into_iter().chain(models));
    facts
}
