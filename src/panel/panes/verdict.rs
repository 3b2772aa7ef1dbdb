//! The band above the lists: what a turn's calls show, what the supervisor said, and the next steps.
//!
//! It says what was seen. A passing check is never called proof.

use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::Line;

use crate::api::log::{Solved, VerifyEntry};
use crate::api::socket::protocol::Action;
use crate::panel::commands::{self, Aim};
use crate::panel::pane::{About, Heading, Hint, Keys, Loads, Origin, Pane, Place, View, hints, reworded};
use crate::panel::parts::verdict as supervisor;
use crate::panel::parts::work;
use crate::panel::state::letters::in_a_sentence;
use crate::panel::state::request::{Attempt, Request};
use crate::panel::state::shared::Shared;
use crate::panel::steps::{self, Step};
use crate::panel::widgets::canvas::{Canvas, Spot, frame, inner_columns, take_bottom, take_top};
use crate::panel::widgets::cells::{Cells, span};
use crate::panel::widgets::facts::Facts;
use crate::panel::widgets::key_table::Verb;
use crate::panel::widgets::list::Row;
use crate::panel::widgets::theme::Theme;
use crate::panel::widgets::wrap::{self, Margin};
use crate::session::evidence::standing::{self, Failure, Source, Standing};
use crate::session::evidence::{Check, CheckOutcome, Finding, FindingKind};
use crate::sys::text::format::dotted;
use crate::sys::text::{fit, format, width};

#[derive(Default)]
pub struct Verdict {
    /// The `at` of the turn that the person asked about. It holds while the band has the focus.
    chosen: Option<u64>,
}

enum Item<'a> {
    Finding(&'a Finding),
    Failure(Failure<'a>),
    /// With whether it is stale.
    Check(&'a Check, bool),
    /// One of the supervisor's remarks, with the word for its kind.
    Remark(&'static str, &'a str),
}

impl Verdict {
    fn standing<'a>(&self, view: View<'a>) -> Option<Standing<'a>> {
        let shared = view.shared;
        match self.chosen {
            Some(at) if view.is_focused => shared.standing(shared.session()?.turn_at(at)?),
            _ => shared.open_standing(),
        }
    }

    fn items<'a>(&self, view: View<'a>) -> Vec<Item<'a>> {
        let Some(standing) = self.standing(view) else { return Vec::new() };
        let (alarms, facts): (Vec<&Finding>, _) = standing.findings.iter().partition(|finding| finding.is_grave);
        let mut items: Vec<Item<'a>> = alarms.into_iter().map(Item::Finding).collect();
        items.extend(standing.failures.iter().cloned().map(Item::Failure));
        // Under a failure, a pass of before would mislead.
        let is_shown = |check: &&&Check| match check.outcome {
            CheckOutcome::Failed => false,
            _ => standing.failures.iter().all(|failure| failure.time < check.time),
        };
        items.extend(standing.checks.iter().filter(is_shown).map(|check| Item::Check(check, standing.is_stale(check))));
        let is_verified = view.shared.verification().is_some_and(|it| !it.stale) && is_current(&standing, view.shared);
        items.extend(
            facts.into_iter().filter(|it| !(is_verified && it.kind == FindingKind::Unchecked)).map(Item::Finding),
        );
        if let Some((_, verdict)) = standing.verdict {
            items.push(Item::Remark("Goal", &verdict.goal));
            items.extend(verdict.findings().map(|(kind, text)| Item::Remark(kind, text)));
            if !is_current(&standing, view.shared) {
                items.extend(verdict.next.iter().map(|step| Item::Remark("Next", step)));
            }
        }
        items
    }
}

fn is_current(standing: &Standing<'_>, shared: &Shared) -> bool {
    shared.open_standing().is_some_and(|open| open.turn.at == standing.turn.at)
}

impl Pane for Verdict {
    fn about(&self) -> About {
        About { name: "Verdict", key: Verb::Verdict, place: Place::Band }
    }

    fn rows(&mut self, view: View<'_>) -> Vec<Row> {
        if !view.is_focused {
            self.chosen = None;
        }
        (0..self.items(view).len()).map(|index| Row { key: index as u64, index }).collect()
    }

    fn heading(&self, _: View<'_>) -> Heading {
        Heading::default()
    }

    fn row(&self, index: usize, view: View<'_>) -> Vec<Line<'static>> {
        self.items(view).get(index).map(|item| lines_of(item, view)).unwrap_or_default()
    }

    fn detail(&self, _: usize, view: View<'_>) -> Facts {
        let mut facts = Facts::titled("Verdict");
        if let Some(standing) = self.standing(view) {
            work::evidence_facts(&mut facts, &standing, view.theme);
            facts.more.extend(
                standing
                    .verdict
                    .iter()
                    .flat_map(|(_, verdict)| supervisor::in_detail(verdict, view.theme, view.columns)),
            );
        }
        facts
    }

    fn draw_band(&self, canvas: &mut Canvas<'_>, area: &mut Rect, view: View<'_>) {
        let Some(standing) = self.standing(view).filter(|standing| !standing.is_empty()) else { return };
        let view = View { columns: inner_columns(*area), ..view };
        let steps = if is_current(&standing, view.shared) { step_lines(view) } else { Vec::new() };
        let step_height: usize = steps.iter().map(|(_, lines)| lines.len()).sum();
        let lists_need = if view.is_focused {
            0
        } else if area.height > 20 {
            12
        } else {
            4
        };
        let room = usize::from(area.height).saturating_sub(lists_need);
        let is_quiet = standing.spoiler().is_none()
            && standing.verdict.is_none_or(|(_, verdict)| verdict.findings().next().is_none())
            && standing.solved().is_none_or(|solved| solved == Solved::Yes);
        let steps_fit = room >= step_height + 3;
        if !view.is_focused && (is_quiet || !steps_fit) {
            return in_brief(canvas, area, &standing, view);
        }

        let steps = if steps_fit { steps } else { Vec::new() };
        let step_height = if steps_fit { step_height } else { 0 };
        let rows: Vec<Vec<Line<'static>>> = self.items(view).iter().map(|item| lines_of(item, view)).collect();
        let wanted: usize = rows.iter().map(Vec::len).sum();
        let place = take_top(area, (2 + wanted + step_height).min(room));
        let mut inner = draw_frame(canvas, place, &standing, view);
        for (verb, lines) in steps.iter().rev() {
            let rows = take_bottom(&mut inner, lines.len());
            canvas.lines(rows, lines);
            canvas.spot(rows, Spot::Button(*verb));
        }
        canvas.drawn.steps_shown = !steps.is_empty();
        draw_rows(canvas, inner, &rows, view);
    }
}

impl Keys for Verdict {
    fn opened_from(&mut self, origin: Origin) {
        self.chosen = origin.turn;
    }

    fn hints(&self, _: View<'_>) -> Vec<Hint> {
        reworded(
            hints(&[Verb::Open, Verb::Wrong, Verb::Draft, Verb::Verdict, Verb::Jump, Verb::Back, Verb::Help]),
            Verb::Verdict,
            "check",
        )
    }

    fn aim<'a>(&self, _: usize, view: View<'a>) -> Aim<'a> {
        Aim { turn: self.standing(view).map(|standing| standing.turn), ..Aim::default() }
    }

    fn act(&self, verb: Verb, view: View<'_>) -> Option<Attempt> {
        let standing = self.standing(view)?;
        let item = self.items(view).into_iter().nth(view.selected()?)?;
        let show = |agent: Option<u64>, call_id: &str| {
            Ok(Request::ShowCall { turn: Some(standing.turn.at), agent, call_id: call_id.to_owned() })
        };
        Some(match (verb, item) {
            (Verb::Open, Item::Finding(finding)) => show(finding.agent, &finding.call_id),
            (Verb::Draft, Item::Finding(finding)) => show(finding.agent, &finding.call_id)
                .map(|opening| Request::DraftFromCall(Box::new(opening), finding.line)),
            (Verb::Open, Item::Check(check, _)) => show(check.agent, &check.call_id),
            (Verb::Open, Item::Failure(Failure { finding, source: Source::Call(at), .. })) => {
                Ok(Request::ShowCall { turn: Some(at), agent: finding.agent, call_id: finding.call_id.to_string() })
            }
            (Verb::Open, Item::Failure(Failure { source: Source::Verify(_), .. })) => {
                Ok(Request::Open(Verb::CheckOutput))
            }
            (Verb::Wrong, Item::Check(..)) => {
                Err("a check is only what was run; select a finding or a remark".to_owned())
            }
            (Verb::Wrong, item) => mark_wrong(&standing, &item),
            (Verb::Verdict, _) if standing.verdict.is_some() => Err("this turn has its verdict".to_owned()),
            (Verb::Verdict, _) => commands::check(Some(standing.turn), view.shared),
            (Verb::Zoom | Verb::Filter, _) => Ok(Request::Nothing),
            _ => return None,
        })
    }
}

impl Loads for Verdict {}

fn mark_wrong(standing: &Standing<'_>, item: &Item<'_>) -> Attempt {
    let prompt_id =
        standing.turn.prompt_id.as_deref().ok_or("this turn is from a Claude Code that gave it no id")?.to_owned();
    let finding = match item {
        Item::Finding(finding) => Some(standing::noted(finding)),
        Item::Failure(failure) => Some(standing::noted(&failure.finding)),
        Item::Check(..) | Item::Remark(..) => None,
    };
    Ok(Request::Write(Action::MarkWrong { prompt_id, finding }))
}

fn lines_of(item: &Item<'_>, view: View<'_>) -> Vec<Line<'static>> {
    let View { theme, columns, .. } = view;
    match item {
        Item::Failure(failure) => failure_lines(failure, view),
        Item::Finding(finding) => {
            let (mark, style) = work::finding_look(finding, theme);
            wrap::text(&finding.sentence(), theme.text, &Margin::hanging(format!("{mark} "), style), columns)
        }
        Item::Check(check, is_stale) => {
            let (mark, style) = work::check_look(check, *is_stale, theme);
            let result = fit(&work::check_result(check, *is_stale), columns / 2).into_owned();
            vec![
                Cells::new()
                    .left(format!("{mark} "), style)
                    .left(&check.command, theme.text)
                    .right(format!(" {result}"), theme.muted)
                    .line(columns),
            ]
        }
        Item::Remark(kind, text) => {
            let style = if *kind == "Approve" { theme.warn } else { theme.text };
            wrap::text(text, style, &Margin::hanging(format!("{kind}  "), theme.muted), columns)
        }
    }
}

fn failure_lines(failure: &Failure<'_>, View { shared, theme, columns, .. }: View<'_>) -> Vec<Line<'static>> {
    let session = shared.session();
    let aside = match failure.source {
        Source::Call(at) => {
            let is_stale =
                session.and_then(|it| it.last_change.as_ref()).is_some_and(|it| Some(it.time) > failure.time);
            let turn = session.and_then(|it| it.turn_at(at)?.number);
            dotted([
                turn.map(|number| format!("In turn {number}")),
                is_stale.then(|| "the files have changed since".to_owned()),
            ])
        }
        Source::Verify(run) => since_pass(run, shared),
        Source::Ci => String::new(),
    };
    let mut lines = wrap::text(&failure.finding.sentence(), theme.text, &Margin::hanging("✗ ", theme.bad), columns);
    if !aside.is_empty() {
        lines.extend(wrap::text(&aside, theme.muted, &Margin::each("  ", theme.muted), columns));
    }
    lines
}

/// Such as `Passed at 14:02. Since then: a.rs by retry; b.rs by main`.
fn since_pass(run: &VerifyEntry, shared: &Shared) -> String {
    let authors = run.suspects.iter().map(Some).take(3).chain([None]);
    let of_author = |author: Option<&String>| {
        let theirs = run.changed.iter().filter(|it| it.by.as_ref() == author);
        let paths: Vec<String> =
            theirs.map(|it| if it.uncertain { format!("perhaps {}", it.path) } else { it.path.clone() }).collect();
        let name = author
            .map_or_else(|| "no call".to_owned(), |id| in_a_sentence(Some(&**id).filter(|id| *id != "main"), shared));
        (!paths.is_empty()).then(|| format!("{} by {name}", format::some_of(&paths, 3)))
    };
    let changed = authors.filter_map(of_author).collect::<Vec<_>>().join("; ");
    let history = match (run.passed_at.map(|time| shared.clock_time(time)), changed.is_empty()) {
        (Some(when), true) => format!("Passed at {when}, on the same files."),
        (Some(when), false) => format!("Passed at {when}. Since then: {changed}."),
        (None, true) => String::new(),
        (None, false) => format!("Changed in this session: {changed}."),
    };
    let is_stale = shared.verification().is_some_and(|it| it.stale);
    format!("{history}{}", if is_stale { " The files have changed since this run." } else { "" }).trim().to_owned()
}

fn step_lines(View { shared, theme, columns, .. }: View<'_>) -> Vec<(Verb, Vec<Line<'static>>)> {
    let lines = |step: Step| {
        let margin =
            Margin::hanging(format!("[{}] ", shared.settings.keymap.label(step.key)), key_style(shared, theme));
        (step.key, wrap::text(&step.words, theme.text, &margin, columns))
    };
    steps::offered(shared).into_iter().map(lines).collect()
}

fn key_style(shared: &Shared, theme: &Theme) -> Style {
    if shared.offer_is_armed() { theme.accent.bold() } else { theme.accent.dim() }
}

fn title(standing: &Standing<'_>, theme: &Theme) -> (String, Style) {
    match (standing.verdict, standing.spoiler()) {
        (_, Some(finding)) if finding.kind == FindingKind::WorkWiped => ("✗ Work was wiped".to_owned(), theme.bad),
        _ if let Some(Failure { source: Source::Verify(_), .. }) = standing.failures.first() => {
            ("✗ The check fails".to_owned(), theme.bad)
        }
        _ if let Some(Failure { source: Source::Ci, .. }) = standing.failures.first() => {
            ("✗ CI fails".to_owned(), theme.bad)
        }
        (_, Some(_)) if standing.judged() == Some(Solved::Yes) => ("◐ Says done, but".to_owned(), theme.warn),
        (Some(_), None) if standing.judged() == Some(Solved::Yes) => ("✓ Solved".to_owned(), theme.good),
        (Some((_, verdict)), _) => (supervisor::title(verdict), supervisor::style(verdict, theme)),
        (None, Some(finding)) if finding.kind != FindingKind::CheckFailed => ("◐ Ended, but".to_owned(), theme.warn),
        (None, Some(_)) => ("✗ A check fails".to_owned(), theme.bad),
        (None, None) => ("Seen".to_owned(), theme.border),
    }
}

/// A line for the worst finding or else for a check, and one for a fact beside the check.
fn in_brief(canvas: &mut Canvas<'_>, area: &mut Rect, standing: &Standing<'_>, View { shared, theme, .. }: View<'_>) {
    let columns = usize::from(area.width);
    let is_verified = shared.verification().is_some_and(|it| !it.stale);
    // The header has a line for the tasks.
    let is_news =
        |it: &&Finding| it.kind != FindingKind::TaskOpen && !(is_verified && it.kind == FindingKind::Unchecked);
    let finding = standing.spoiler().or(standing.findings.iter().copied().find(is_news));
    let check = work::best_pass(standing.checks.iter().copied(), standing);
    let mut lines = Vec::new();
    if let Some(check) = check.or(standing.checks.last().copied().filter(|_| finding.is_none()))
        && standing.spoiler().is_none()
    {
        lines.push(work::check_in_a_line(check, standing.is_stale(check), theme, columns));
    }
    if let Some(finding) = finding {
        let (mark, style) = work::finding_look(finding, theme);
        lines.push(Cells::new().left(format!(" {mark} "), style).left(finding.sentence(), theme.text));
    }
    if let Some((_, verdict)) = standing.verdict {
        let (words, style) = title(standing, theme);
        lines.push(Cells::new().left(format!(" {words} "), style).left(&verdict.goal, theme.muted));
    }
    let Some(last) = lines.pop() else { return };
    lines.push(last.right(format!(" [{}] more ", shared.settings.keymap.label(Verb::Verdict)), theme.muted));
    let lines: Vec<Line<'static>> = lines.into_iter().map(|cells| cells.line(columns)).collect();
    let rows = take_top(area, lines.len());
    canvas.lines(rows, &lines);
    canvas.spot(rows, Spot::Button(Verb::Verdict));
}

fn draw_frame(canvas: &mut Canvas<'_>, place: Rect, standing: &Standing<'_>, view: View<'_>) -> Rect {
    let View { shared, theme, .. } = view;
    let keymap = &shared.settings.keymap;
    let hide = format!(" [{}] Hide ", keymap.label(Verb::Dismiss));
    let mut foot = Line::default();
    if !view.is_focused {
        foot.spans.extend([
            span(&hide, key_style(shared, theme)),
            span(format!("[{}] Details ", keymap.label(Verb::Verdict)), theme.accent),
        ]);
    }
    let cost = standing.verdict.and_then(|(_, verdict)| verdict.cost_usd);
    foot.spans.extend(cost.map(|cost| span(format!(" {} ", format::dollars(cost)), theme.muted)));
    let (words, style) = title(standing, theme);
    let name = dotted([Some(words), standing.turn.number.map(|number| format!("turn {number}"))]);
    let inner = frame(canvas, place, &name, foot, if view.is_focused { theme.accent } else { style });
    if !view.is_focused {
        canvas.spot(
            Rect { y: inner.bottom(), height: 1, width: width(&hide) as u16, ..inner },
            Spot::Button(Verb::Dismiss),
        );
    }
    inner
}

fn draw_rows(canvas: &mut Canvas<'_>, mut area: Rect, rows: &[Vec<Line<'static>>], view: View<'_>) {
    let selected = view.is_focused.then_some(view.cursor.position.min(rows.len().saturating_sub(1)));
    let height_of = |rows: &[Vec<Line<'static>>]| rows.iter().map(Vec::len).sum::<usize>();
    if selected.is_none() && height_of(rows) > area.height.into() && area.height > 1 {
        let more = format!("… {} opens the rest", view.shared.settings.keymap.label(Verb::Verdict));
        canvas.lines(take_bottom(&mut area, 1), [&Line::from(span(more, view.theme.muted))]);
    }
    let last = selected.unwrap_or(0);
    let first = (0..last).find(|first| height_of(&rows[*first..=last]) <= area.height.into()).unwrap_or(last);
    for (index, lines) in rows.iter().enumerate().skip(first) {
        let place = take_top(&mut area, lines.len());
        canvas.lines(place, lines);
        canvas.spot(place, Spot::Row(Verb::Verdict, index as u64));
        if selected == Some(index) && !place.is_empty() {
            canvas.buffer.set_style(place, view.theme.selection);
            canvas.buffer.set_string(place.x - 1, place.y, "▌", view.theme.accent);
        }
    }
}
