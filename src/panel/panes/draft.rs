//! A rule that is being drafted: its form, and below it where it would have fired in the project's past sessions.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::Line;
use ratatui::widgets::Widget;
use ratatui_textarea::WrapMode;

use crate::panel::pane::{About, Heading, Hint, Keys, Loads, Pane, Place, View, hints, reworded};
use crate::panel::state::job::{Job, News, Worker};
use crate::panel::state::request::{Attempt, Request};
use crate::panel::state::rule_form::{LABELS, RuleForm};
use crate::panel::widgets::canvas::{Canvas, frame, inner_columns, take_top};
use crate::panel::widgets::cells::{Cells, span};
use crate::panel::widgets::facts::Facts;
use crate::panel::widgets::key_table::Verb;
use crate::panel::widgets::list::Row;
use crate::panel::widgets::wrap::{self, Margin};
use crate::rules::draft::Draft;
use crate::rules::replay::{Firing, Tester};
use crate::rules::{RuleSet, replay};
use crate::session::SessionReader;
use crate::session::target::Found;
use crate::sys::text::format::dotted;
use crate::sys::text::{clean, fit, format, tail};

const MOST_SESSIONS: usize = 200;
const MOST_HITS: usize = 500;
/// The sessions are read only once the typing has paused for this long.
const CALM: Duration = Duration::from_millis(150);
const LABEL_COLUMNS: u16 = 9;

#[derive(Default)]
pub struct DraftPane {
    trial: Trial,
}

/// How far a draft has been tried.
#[derive(Clone, Default)]
struct Trial {
    /// The newest session's first.
    hits: Vec<Arc<PastHit>>,
    sessions_read: usize,
    sessions: usize,
    is_done: bool,
    trouble: Option<String>,
}

struct PastHit {
    firing: Firing,
    session: PathBuf,
    title: String,
}

impl Pane for DraftPane {
    fn about(&self) -> About {
        About { name: "Would have fired", key: Verb::Draft, place: Place::Screen(Verb::Draft) }
    }

    fn rows(&mut self, _: View<'_>) -> Vec<Row> {
        (0..self.trial.hits.len()).map(|index| Row { key: index as u64, index }).collect()
    }

    fn heading(&self, View { theme, .. }: View<'_>) -> Heading {
        let Trial { hits, sessions_read, sessions, is_done, trouble } = &self.trial;
        if let Some(cause) = trouble
            && hits.is_empty()
        {
            return Heading { advice: Some(format!("✗ {cause}")), ..Heading::default() };
        }
        if !is_done {
            return Heading { aside: format!("reading {sessions_read}/{sessions}"), ..Heading::default() };
        }
        let more = if hits.len() >= MOST_HITS { "over " } else { "" };
        let summary =
            format!("{more}{} in {}", format::count(hits.len(), "time"), format::count(*sessions_read, "session"));
        Heading {
            summary: vec![span(summary, theme.text)],
            aside: trouble.clone().unwrap_or_default(),
            advice: None,
            ..Heading::default()
        }
    }

    fn row(&self, index: usize, View { theme, columns, .. }: View<'_>) -> Vec<Line<'static>> {
        let PastHit { firing, title, .. } = &*self.trial.hits[index];
        let entry = &firing.entry;
        let before = tail(entry.before.rsplit('\n').next().unwrap_or_default().trim_start(), columns / 3);
        let after = entry.after.lines().next().unwrap_or_default();
        let text = Cells::new()
            .left(before, theme.text)
            .left(entry.matched.replace('\n', " "), theme.warn.bold())
            .left(after, theme.text);
        let turn = firing.turn.map(|turn| format!("turn {turn}"));
        let place = Cells::new().left(
            format!(
                "  {}",
                dotted([Some(entry.path.clone().unwrap_or(entry.tool.clone())), turn, Some(title.clone())])
            ),
            theme.muted,
        );
        vec![text.line(columns), place.line(columns)]
    }

    fn detail(&self, index: usize, View { theme, .. }: View<'_>) -> Facts {
        let PastHit { firing: Firing { entry, .. }, title, .. } = &*self.trial.hits[index];
        let mut facts = Facts::titled(title);
        facts.add(
            "call",
            dotted([Some(entry.tool.clone()), entry.path.clone(), Some(entry.agent.clone())]),
            theme.text,
        );
        facts.add("match", &entry.matched, theme.warn);
        facts.add("around", clean(&format!("{}{}{}", entry.before, entry.matched, entry.after)), theme.text);
        facts
    }

    fn draw_band(&self, canvas: &mut Canvas<'_>, area: &mut Rect, view: View<'_>) {
        if let Some(form) = &view.shared.rule_form {
            draw_form(canvas, area, form);
        }
    }
}

impl Keys for DraftPane {
    fn hints(&self, _: View<'_>) -> Vec<Hint> {
        reworded(hints(&[Verb::Draft, Verb::Open, Verb::Back, Verb::Help]), Verb::Draft, "go on writing")
    }

    fn act(&self, verb: Verb, view: View<'_>) -> Option<Attempt> {
        let hit = &self.trial.hits[view.selected()?];
        (verb == Verb::Open).then(|| Ok(Request::GoTo(Found::at(hit.session.clone()), hit.firing.turn_at)))
    }
}

impl Loads for DraftPane {
    fn job(&self, view: View<'_>) -> Option<Job> {
        let form = view.shared.rule_form.as_ref().filter(|_| view.is_in_view)?;
        // Neither the name nor the body changes where it fires.
        let draft = Draft { name: String::new(), body: String::new(), ..form.draft() };
        let project = form.project.clone();
        let followed = view.shared.session().map(|session| session.path.clone());
        Some(Job::new((draft.clone(), project.clone()), move |worker| try_out(&draft, &project, followed, worker)))
    }

    fn take_news(&mut self, news: News) {
        if let Ok(trial) = news.downcast::<Trial>() {
            self.trial = *trial;
        }
    }
}

fn draw_form(canvas: &mut Canvas<'_>, area: &mut Rect, form: &RuleForm) {
    let theme = canvas.theme;
    let columns = inner_columns(*area).saturating_sub(LABEL_COLUMNS.into());
    let most = if area.height < 16 { 1 } else { usize::from(area.height / 6) };
    let lines_of = |index: usize| {
        wrap::text(&(form.fields[index].lines().join("\n") + "_"), theme.text, &Margin::default(), columns)
    };
    let heights: Vec<usize> = (0..LABELS.len()).map(|index| lines_of(index).len().clamp(1, most)).collect();
    let place = take_top(area, 2 + heights.iter().sum::<usize>());
    let foot = Line::from(span(" a matching call is refused ", theme.muted));
    let mut inner = frame(canvas, place, "New rule", foot, if form.is_editing { theme.accent } else { theme.border });
    for (index, height) in heights.into_iter().enumerate() {
        let row = take_top(&mut inner, height);
        let has_cursor = form.is_editing && index == form.current;
        canvas
            .lines(row, [&Line::from(span(LABELS[index], if has_cursor { theme.accent.bold() } else { theme.muted }))]);
        let value = Rect { x: row.x + LABEL_COLUMNS, width: columns as u16, ..row }.intersection(row);
        if has_cursor {
            let mut editor = form.fields[index].clone();
            if most == 1 {
                editor.set_wrap_mode(WrapMode::None);
            }
            editor.render(value, canvas.buffer);
            continue;
        }
        let text = form.fields[index].lines().join("\n");
        let shown = fit(&text, if height == 1 { columns } else { columns * (height - 1) + columns / 2 });
        let is_whole = lines_of(index).len() <= height;
        canvas.lines(
            value,
            &wrap::text(if is_whole { &text } else { &shown }, Style::new(), &Margin::default(), columns),
        );
    }
}

fn try_out(draft: &Draft, project: &Path, followed: Option<PathBuf>, worker: &mut Worker) {
    let rule = match draft.rule() {
        Ok(rule) => rule,
        Err(cause) => return worker.report(Trial { trouble: Some(cause), ..Trial::default() }),
    };
    std::thread::sleep(CALM);
    let sessions = replay::past_sessions(&worker.paths, project, followed, MOST_SESSIONS);
    let mut trial = Trial { sessions: sessions.len(), ..Trial::default() };
    let mut tester = Tester::new(RuleSet { project: project.to_owned(), rules: vec![rule] });
    for path in sessions {
        if worker.report_now_and_then(|| trial.clone()).is_break() || trial.hits.len() >= MOST_HITS {
            break;
        }
        let session = SessionReader::snapshot(&path, &Arc::default(), None);
        let title = session.about.title().unwrap_or(&session.id);
        match tester.replay(&session, || worker.is_wanted()) {
            Ok(firings) => {
                let past = |firing| Arc::new(PastHit { firing, session: path.clone(), title: title.to_owned() });
                trial.hits.extend(firings.into_iter().rev().map(past).take(MOST_HITS - trial.hits.len()));
            }
            Err(cause) => trial.trouble = Some(cause),
        }
        trial.sessions_read += 1;
        if !tester.warnings.is_empty() {
            trial.trouble = Some("the pattern is too slow, and was cut off".to_owned());
            break;
        }
    }
    worker.report(Trial { is_done: true, ..trial });
}
