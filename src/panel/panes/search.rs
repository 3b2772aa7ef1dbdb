//! Search over all sessions.

use std::ops::ControlFlow;

use ratatui::style::Style;
use ratatui::text::Line;

use super::cards::{self, age};
use crate::panel::pane::{About, Heading, Hint, Keys, Loads, Pane, Place, View};
use crate::panel::state::job::{Job, News, Worker};
use crate::panel::state::request::{Attempt, Request};
use crate::panel::widgets::cells::Cells;
use crate::panel::widgets::facts::Facts;
use crate::panel::widgets::key_table::Verb;
use crate::panel::widgets::list::Row;
use crate::panel::widgets::theme::Theme;
use crate::session::fleet::search::{self, Hit};
use crate::session::target;
use crate::sys::text::format::dotted;

const MOST_HITS: usize = 1_000;

#[derive(Default)]
pub struct Search {
    query: Option<String>,
    hits: Vec<Hit>,
    /// The share of sessions that has been searched.
    searched: f64,
    /// The hits are a first few, which the next news replaces.
    is_glimpse: bool,
}

struct Found {
    hits: Vec<Hit>,
    searched: f64,
    is_glimpse: bool,
}

impl Pane for Search {
    fn about(&self) -> About {
        About { name: "Search", key: Verb::Search, place: Place::Fleet }
    }

    fn rows(&mut self, _: View<'_>) -> Vec<Row> {
        (0..self.hits.len()).map(|index| Row { key: index as u64, index }).collect()
    }

    fn heading(&self, _: View<'_>) -> Heading {
        let advice = match self.query {
            Some(_) if self.searched < 1.0 => {
                return Heading { aside: format!("searching {:.0}%", self.searched * 100.0), ..Heading::default() };
            }
            Some(_) => "Nothing found.",
            None => {
                "Type words and press Enter. Prompts, answers, commands, paths and edits of all sessions are searched."
            }
        };
        Heading { advice: Some(advice.to_owned()), ..Heading::default() }
    }

    fn row(&self, index: usize, view: View<'_>) -> Vec<Line<'static>> {
        hit_row(&self.hits[index], view)
    }

    fn detail(&self, index: usize, view: View<'_>) -> Facts {
        hit_facts(&self.hits[index], view.theme)
    }
}

impl Keys for Search {
    fn hints(&self, _: View<'_>) -> Vec<Hint> {
        cards::hints()
    }

    fn act(&self, verb: Verb, view: View<'_>) -> Option<Attempt> {
        let hit = &self.hits[view.selected()?];
        let session = target::Found { id: hit.session_id.clone(), path: Some(hit.path.clone()) };
        (verb == Verb::Open).then(|| Ok(Request::GoTo(session, hit.turn_at)))
    }

    fn filter_entered(&mut self, filter: &str) {
        let query = Some(filter.trim().to_owned()).filter(|query| !query.is_empty());
        if query != self.query {
            *self = Self { query, ..Self::default() };
        }
    }
}

impl Loads for Search {
    fn job(&self, _: View<'_>) -> Option<Job> {
        let query = self.query.clone()?;
        Some(Job::new(query.clone(), move |worker| run(&query, worker)))
    }

    fn take_news(&mut self, news: News) {
        if let Ok(found) = news.downcast::<Found>() {
            if self.is_glimpse {
                self.hits.clear();
            }
            self.is_glimpse = found.is_glimpse;
            self.hits.extend(found.hits);
            self.searched = found.searched;
        }
    }
}

fn hit_row(hit: &Hit, View { shared, theme, columns, .. }: View<'_>) -> Vec<Line<'static>> {
    let first = Cells::new().left(format!("{} ", hit.kind), theme.muted).left(&hit.text, Style::new());
    let second = Cells::new()
        .left(format!("  {} ", hit.project.as_deref().unwrap_or_default()), theme.accent)
        .left(hit.title.as_deref().unwrap_or_default(), theme.muted)
        .right(
            format!(" {}", dotted([hit.turn.map(|turn| format!("turn {turn}")), Some(age(shared, hit.time))])),
            theme.muted,
        );
    vec![first.line(columns), second.line(columns)]
}

fn hit_facts(hit: &Hit, theme: &Theme) -> Facts {
    let mut facts = Facts::titled(hit.title.as_deref().unwrap_or(&hit.session_id));
    facts.add(&hit.kind, &hit.text, theme.text);
    facts
}

fn run(query: &str, worker: &mut Worker) {
    let search = search::Search::new(&worker.paths, query);
    let mut glimpse = search.glimpse();
    glimpse.truncate(MOST_HITS);
    worker.report(Found { hits: glimpse, searched: 0.0, is_glimpse: true });

    let mut unsent = Vec::new();
    let mut room = MOST_HITS;
    search.run(|mut hits, searched| {
        let are_first = room == MOST_HITS && !hits.is_empty();
        hits.truncate(room);
        room -= hits.len();
        unsent.extend(hits);
        let mut news = || Found { hits: std::mem::take(&mut unsent), searched, is_glimpse: false };
        if are_first {
            worker.report(news());
        }
        worker.report_now_and_then(news)?;
        if room == 0 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    });
    worker.report(Found { hits: unsent, searched: 1.0, is_glimpse: false });
}
