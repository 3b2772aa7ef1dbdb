//! What fills the context: its parts, and below them the largest outputs.

use ratatui::text::Line;

use crate::panel::commands::Aim;
use crate::panel::pane::{About, Heading, Hint, Keys, Loads, Pane, Place, View, hints};
use crate::panel::state::job::{Job, News, Worker};
use crate::panel::state::request::{Attempt, Request};
use crate::panel::state::shared::Shared;
use crate::panel::widgets::cells::{Cells, bar, span};
use crate::panel::widgets::facts::Facts;
use crate::panel::widgets::key_table::Verb;
use crate::panel::widgets::list::Row;
use crate::panel::widgets::wrap::{self, Margin};
use crate::session::Turn;
use crate::session::reading::context_parts::{Content, ContextParts, Output, Portion};
use crate::sys::text::{fingerprint, fit, format, pad};

#[derive(Default)]
pub struct Context {
    found: Found,
}

#[derive(Default)]
struct Found {
    session_id: String,
    filling: ContextParts,
    trouble: Option<String>,
}

impl Pane for Context {
    fn about(&self) -> About {
        About { name: "Context", key: Verb::Context, place: Place::Screen(Verb::Context) }
    }

    fn rows(&mut self, view: View<'_>) -> Vec<Row> {
        if view.shared.session().is_none_or(|session| session.id != self.found.session_id) {
            self.found = Found::default();
        }
        let ContextParts { portions, largest, .. } = &self.found.filling;
        let mut rows: Vec<Row> = portions
            .iter()
            .enumerate()
            .map(|(index, portion)| Row { key: fingerprint(&portion.content), index })
            .collect();
        let outputs = view.cursor.rows_of(
            largest,
            |output| fingerprint(&output.call_id),
            |output| format!("{} {}", output.tool, output.subject),
        );
        rows.extend(outputs.into_iter().map(|row| Row { index: row.index + portions.len(), ..row }));
        rows
    }

    fn heading(&self, View { shared, theme, .. }: View<'_>) -> Heading {
        let is_compacted =
            shared.session().is_some_and(|session| session.turns.iter().any(|turn| turn.compaction.is_some()));
        let since = if is_compacted { "since the last compaction" } else { "of the main conversation" };
        let is_reading = shared.session().is_some() && self.found.session_id.is_empty();
        let usual = if is_reading { "Reading…" } else { "Nothing has been sent to the model yet." };
        let advice = self.found.trouble.as_deref().unwrap_or(usual);
        Heading { summary: vec![span(since, theme.muted)], advice: Some(advice.to_owned()), ..Heading::default() }
    }

    fn row(&self, index: usize, view: View<'_>) -> Vec<Line<'static>> {
        let portions = &self.found.filling.portions;
        let mut lines = Vec::new();
        if index == 0 {
            lines = self.gauge(view);
        } else if view.cursor.rows.get(portions.len()).is_some_and(|row| row.index == index) {
            lines = vec![Line::default(), Line::from(span("Largest outputs", view.theme.heading))];
        }
        let mut lines: Vec<_> = lines.into_iter().map(Line::left_aligned).collect();
        match self.output(index) {
            Some(output) => lines.push(output_row(output, view)),
            None => lines.push(self.portion_row(&portions[index], view)),
        }
        lines
    }

    fn detail(&self, index: usize, View { shared, theme, .. }: View<'_>) -> Facts {
        let size = |tokens| format!("about {} tokens, {} of the context", format::tokens(tokens), self.percent(tokens));
        if let Some(output) = self.output(index) {
            let mut facts = Facts::titled(&output.tool);
            facts.add("call", &output.subject, theme.code);
            facts.add("output", size(output.tokens), theme.text);
            facts.add("prompt", turn_of(output, shared).map_or("", |turn| &turn.prompt), theme.muted);
            return facts;
        }
        let portion = &self.found.filling.portions[index];
        let mut facts = Facts::titled(name(&portion.content));
        facts.add("size", size(portion.tokens), theme.text);
        facts.add("holds", meaning(&portion.content), theme.text);
        facts
    }
}

impl Keys for Context {
    fn hints(&self, _: View<'_>) -> Vec<Hint> {
        hints(&[Verb::Back, Verb::Open, Verb::Filter, Verb::Timeline, Verb::Help])
    }

    fn aim<'a>(&self, index: usize, view: View<'a>) -> Aim<'a> {
        Aim { turn: self.output(index).and_then(|output| turn_of(output, view.shared)), ..Aim::default() }
    }

    fn act(&self, verb: Verb, view: View<'_>) -> Option<Attempt> {
        if verb != Verb::Open {
            return None;
        }
        let output = self.output(view.selected()?)?;
        let turn = turn_of(output, view.shared).map(|turn| turn.at);
        Some(Ok(Request::ShowCall { turn, agent: None, call_id: output.call_id.clone() }))
    }
}

impl Loads for Context {
    fn job(&self, view: View<'_>) -> Option<Job> {
        let session = view.shared.followed.session.clone()?;
        if !view.is_in_view || session.loading.is_some() {
            return None;
        }
        let key = (session.path.clone(), session.turns.len(), session.last_turn().map(|turn| turn.work.last));
        Some(Job::new(key, move |worker: &mut Worker| {
            let mut found = Found { session_id: session.id.clone(), ..Found::default() };
            match ContextParts::of(&session) {
                Ok(filling) => found.filling = filling,
                Err(error) => found.trouble = Some(format!("Cannot read the transcript: {error}")),
            }
            worker.report(found);
        }))
    }

    fn take_news(&mut self, news: News) {
        if let Ok(found) = news.downcast() {
            self.found = *found;
        }
    }
}

impl Context {
    fn output(&self, index: usize) -> Option<&Output> {
        let filling = &self.found.filling;
        filling.largest.get(index.checked_sub(filling.portions.len())?)
    }

    fn percent(&self, tokens: u64) -> String {
        match 100.0 * tokens as f64 / self.found.filling.total().max(1) as f64 {
            ..1.0 => "<1%".to_owned(),
            percent => format!("{percent:.0}%"),
        }
    }

    /// The whole against the point of compaction.
    fn gauge(&self, View { shared, theme, columns, .. }: View<'_>) -> Vec<Line<'static>> {
        let filling = &self.found.filling;
        let used = filling.total();
        let point = shared.context().and_then(|(_, point)| point);
        let (sign, how) = if filling.measured.is_some() { ("", "measured") } else { ("~", "estimated") };
        let figures = Cells::new()
            .left(format!("{sign}{} tokens", format::tokens(used)), theme.heading)
            .left(format!(" {how}"), theme.muted)
            .right(
                point.map(|point| format!("compacts at {}", format::tokens(point))).unwrap_or_default(),
                theme.muted,
            );
        let mut lines = vec![Line::default(), figures.line(columns)];
        if let Some(point) = point {
            let share = used as f64 / point.max(1) as f64;
            let (filled, empty) = bar(share, columns);
            let style = if share >= 0.8 { theme.warn } else { theme.good };
            lines.push(Line::from(vec![span(filled, style), span(empty, theme.border)]));
        }
        lines.extend(wrap::text(
            "The parts (~) are estimates from the length of texts.",
            theme.muted,
            &Margin::default(),
            columns,
        ));
        lines.push(Line::default());
        lines
    }

    fn portion_row(&self, portion: &Portion, View { theme, columns, .. }: View<'_>) -> Line<'static> {
        let room = (columns / 2).min(22);
        let largest = self.found.filling.portions.first().map_or(1, |first| first.tokens);
        let (filled, _) = bar(portion.tokens as f64 / largest as f64, columns.saturating_sub(room + 13));
        let is_fixed = matches!(portion.content, Content::Start | Content::Rest);
        Cells::new()
            .left(pad(&fit(&name(&portion.content), room), room + 1), theme.text)
            .left(filled, if is_fixed { theme.muted } else { theme.accent })
            .column(true, format!("~{}", format::tokens(portion.tokens)), 6, theme.text)
            .column(true, self.percent(portion.tokens), 4, theme.muted)
            .line(columns)
    }
}

fn output_row(output: &Output, View { shared, theme, columns, .. }: View<'_>) -> Line<'static> {
    let turn = turn_of(output, shared).and_then(|turn| turn.number).map(|number| format!("turn {number}"));
    Cells::new()
        .left(format!("{} ", output.tool), theme.text)
        .left(short_subject(&output.subject), theme.muted)
        .column(columns >= 50, turn.unwrap_or_default(), 8, theme.muted)
        .column(true, format!("~{}", format::tokens(output.tokens)), 6, theme.text)
        .line(columns)
}

/// A path's end says most.
fn short_subject(subject: &str) -> String {
    match subject.rmatch_indices('/').nth(1) {
        Some((start, _)) if !subject.contains(' ') && !subject.contains("://") => format!("…{}", &subject[start..]),
        _ => subject.to_owned(),
    }
}

fn turn_of<'a>(output: &Output, shared: &'a Shared) -> Option<&'a Turn> {
    shared.session()?.turn_at(output.at)
}

fn name(content: &Content) -> String {
    let name = match content {
        Content::Start => "System prompt, tools",
        Content::Summary => "Summary",
        Content::Prompts => "Prompts",
        Content::Replies => "Replies",
        Content::Thinking => "Thinking",
        Content::Inputs => "Calls' inputs",
        Content::Outputs(tool) => return format!("{tool} output"),
        Content::Rest => "Other",
    };
    name.to_owned()
}

fn meaning(content: &Content) -> &'static str {
    match content {
        Content::Start => {
            "What the first request held besides the conversation: the system prompt, tools and memory files."
        }
        Content::Summary => "What the last compaction left in place of the conversation.",
        Content::Prompts => "Your prompts, commands and their output, and the reports of background tasks.",
        Content::Replies => "The text of the model's answers.",
        Content::Thinking => "The model's output that is neither a reply nor a call.",
        Content::Inputs => "Commands, edits, and the content of files that the model wrote.",
        Content::Outputs(_) => "The text that this tool gave back to the model.",
        Content::Rest => {
            "The rest of the measured total: reminders, attached files, images, and the error of the estimates."
        }
    }
}
