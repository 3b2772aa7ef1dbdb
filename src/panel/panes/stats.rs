//! The statistics screen: the table of effort levels, and bars by day, project, model and agent.

use ratatui::text::Line;

use super::cards;
use crate::api::log::Reader;
use crate::panel::pane::{About, Heading, Hint, Keys, Loads, Pane, Place, View, hints};
use crate::panel::state::job::{Job, News, Worker};
use crate::panel::widgets::cells::{Cells, bar, span};
use crate::panel::widgets::facts::Facts;
use crate::panel::widgets::key_table::Verb;
use crate::panel::widgets::list::Row;
use crate::panel::widgets::theme::Theme;
use crate::panel::widgets::wrap::{self, Margin};
use crate::session::fleet::catalog::Catalog;
use crate::session::fleet::stats::{CAVEAT, EffortRow, Named, Stats, gather};
use crate::sys::text::format::{self, dotted};

#[derive(Default)]
pub enum Statistics {
    #[default]
    Unread,
    Reading {
        done: usize,
        all: usize,
    },
    Read(Box<Stats>),
}

impl Pane for Statistics {
    fn about(&self) -> About {
        About { name: "Stats", key: Verb::Stats, place: Place::Page }
    }

    fn rows(&mut self, _: View<'_>) -> Vec<Row> {
        Vec::new()
    }

    fn heading(&self, _: View<'_>) -> Heading {
        Heading::default()
    }

    fn row(&self, _: usize, _: View<'_>) -> Vec<Line<'static>> {
        Vec::new()
    }

    fn detail(&self, _: usize, View { theme, columns, .. }: View<'_>) -> Facts {
        let mut facts = Facts::titled("Stats");
        facts.more = match self {
            Self::Unread => Vec::new(),
            Self::Reading { done, all } => vec![Line::from(span(format!("reading {done}/{all} sessions"), theme.warn))],
            Self::Read(stats) => lines(stats, theme, columns.min(90)),
        };
        facts
    }
}

impl Keys for Statistics {
    fn hints(&self, _: View<'_>) -> Vec<Hint> {
        hints(&[Verb::Back])
    }
}

impl Loads for Statistics {
    fn job(&self, view: View<'_>) -> Option<Job> {
        let prices = view.shared.settings.prices.clone();
        let zone = view.shared.zone.clone();
        let bounds = view.shared.settings.config.effort.clone();
        let add_up = move |worker: &mut Worker| {
            let mut catalog = Catalog::list(&worker.paths, prices);
            if cards::fill(&mut catalog, worker, |catalog| Self::Reading {
                done: catalog.done,
                all: catalog.cards.len(),
            }) {
                let spend = Reader::new(&worker.paths.log()).spend_by_prompt().unwrap_or_default();
                worker.report(Self::Read(Box::new(gather(&mut catalog, &spend, &zone).with_suggestion(&bounds))));
            }
        };
        view.is_in_view.then(|| Job::new(cards::disk_state(view.shared), add_up))
    }

    fn take_news(&mut self, news: News) {
        if let Ok(state) = news.downcast() {
            *self = *state;
        }
    }
}

fn lines(stats: &Stats, theme: &Theme, columns: usize) -> Vec<Line<'static>> {
    let heading = |text: &str| [Line::default(), Line::from(span(text, theme.heading))];
    let figures = [
        format::count(stats.sessions, "session"),
        stats.total.cost(),
        format!("mods {}", format::dollars(stats.mods_cost_usd)),
    ];
    let mut lines = wrap::text(&dotted(figures.map(Some)), theme.text, &Margin::default(), columns);
    lines.extend(heading("By effort: the median turn"));
    let row = |[effort, rest @ ..]: [String; 7], name_style, style| {
        let shown = [(5, true), (5, true), (6, columns >= 54), (6, true), (11, true), (6, columns >= 47)];
        let column = |cells: Cells, (text, (width, shown))| {
            cells.column(shown, text, if columns < 40 && width > 9 { 10 } else { width }, style)
        };
        rest.into_iter().zip(shown).fold(Cells::new().left(effort, name_style), column).line(columns.min(62))
    };
    lines.push(row(EffortRow::HEADS.map(String::from), theme.muted, theme.muted));
    lines.extend(
        stats.by_effort.iter().map(|it| {
            row(it.cells(), theme.effort(it.effort.as_deref().and_then(|word| word.parse().ok())), theme.text)
        }),
    );
    for line in stats.marks_in_words() {
        lines.extend(wrap::text(&line, theme.text, &Margin::default(), columns));
    }
    lines.extend(wrap::text(CAVEAT, theme.muted, &Margin::default(), columns));
    let days: Vec<Named> = stats.by_day.iter().rev().cloned().collect();
    for (title, rows) in [
        ("By day", &days),
        ("By project", &stats.by_project),
        ("By model", &stats.by_model),
        ("By agent", &stats.by_agent),
    ] {
        let shown = &rows[..rows.len().min(14)];
        let highest = shown.iter().filter_map(|row| row.sum.cost_usd).fold(f64::MIN_POSITIVE, f64::max);
        lines.extend(heading(title).into_iter().chain(shown.iter().map(|row| {
            let (filled, empty) = bar(row.sum.cost_usd.unwrap_or(0.0) / highest, columns.saturating_sub(26) * 2 / 3);
            let cells =
                Cells::new().left(name_among(&row.name, shown), theme.text).right(format!(" {filled}"), theme.accent);
            cells
                .right(" ".repeat(empty.chars().count()), theme.text)
                .column(true, row.sum.tokens(), 5, theme.muted)
                .column(true, row.sum.cost(), 7, theme.text)
                .line(columns)
        })));
        lines.extend((rows.len() > shown.len()).then(|| {
            Line::from(span(format!("{} more in `claude-mods-tui stats`", rows.len() - shown.len()), theme.muted))
        }));
    }
    lines
}

/// A project's name, with as many folders above it as tell it from the others.
fn name_among<'a>(path: &'a str, rows: &[Named]) -> &'a str {
    let endings = path.rmatch_indices(['/', '\\']).map(|(at, _)| &path[at..]).filter(|ending| ending.len() > 1);
    let mut unique = endings.filter(|ending| rows.iter().filter(|row| row.name.ends_with(ending)).count() == 1);
    unique.next().map_or(path, |ending| &ending[1..])
}
