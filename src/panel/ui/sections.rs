//! Stacks the lists: shares the height out among them, and draws each one's title and the rows in view.

use ratatui::layout::Rect;
use ratatui::text::{Line, Span};

use super::cells::{Cells, span};
use super::wrap::{self, Margin};
use super::{Canvas, agents, decisions, fleet, kernel, rules, runs, take_top, turns};
use crate::api::log::{Entry, Payload};
use crate::panel::app::keys::Verb;
use crate::panel::app::sections::{Section, Subject};
use crate::panel::app::{App, Spot};
use crate::panel::theme::Theme;

/// What a row needs to draw itself.
#[derive(Clone, Copy)]
pub struct RowStyle<'a> {
    pub app: &'a App,
    pub theme: &'a Theme,
    pub columns: usize,
    /// There is room, or reason, for a second line.
    pub roomy: bool,
}

/// A list's own part of its title, and what it says while it is empty.
pub struct Heading {
    pub name: &'static str,
    pub key: Verb,
    pub summary: Vec<Span<'static>>,
    pub aside: String,
    pub advice: Option<String>,
}

fn heading(app: &App, theme: &Theme, section: Section, columns: usize) -> Heading {
    match section {
        Section::Turns => turns::heading(app, theme, columns),
        Section::Agents => agents::heading(app, theme),
        Section::Decisions => decisions::heading(app, theme),
        Section::Rules => rules::heading(app, theme),
        Section::Kernel => kernel::heading(app, theme),
        Section::Runs => runs::heading(app, theme),
        Section::Providers => runs::providers_heading(app),
        Section::Sessions | Section::Attention | Section::Search => fleet::heading(app, theme, section),
    }
}

fn row_lines(app: &App, theme: &Theme, section: Section, position: usize, area: Rect) -> Vec<Line<'static>> {
    let cursor = &app.sections[section];
    let selected = position == cursor.position && section == app.sections.focus;
    let rows_in_all: usize = Section::ALL.iter().map(|section| app.sections[*section].rows.len()).sum();
    let all_would_fit = 2 * rows_in_all + 18 <= usize::from(app.size.1);
    let roomy = area.height > 1 && (selected || app.sections.zoomed || all_would_fit);
    let style = RowStyle { app, theme, columns: usize::from(area.width).saturating_sub(2), roomy };
    let mut lines = match app.subject(section, cursor.rows[position]) {
        Some(Subject::Turn(turn)) => turns::row(turn, style),
        Some(Subject::Agent(agent)) => agents::row(agent, style),
        Some(Subject::Entry(entry @ Entry { payload: Payload::Rule(hit), .. })) => rules::hit_row(entry, hit, style),
        Some(Subject::Card(card)) => fleet::card_row(card, style),
        Some(Subject::Need(card, need)) => fleet::need_row(card, need, style),
        Some(Subject::Hit(hit)) => fleet::hit_row(hit, style),
        Some(Subject::Cell(cell)) => kernel::row(cell, style),
        Some(Subject::Run(run)) => runs::row(run, RowStyle { roomy: selected || app.sections.zoomed, ..style }),
        Some(Subject::Provider(found)) => runs::provider_row(found, style),
        Some(Subject::Variables(variables)) => kernel::variables_row(variables, style),
        Some(Subject::Rule(rule)) => rules::rule_row(rule, style),
        Some(Subject::Entry(entry)) => decisions::row(entry, style),
        None => vec![Line::default()],
    };
    for (index, line) in lines.iter_mut().enumerate() {
        line.spans.insert(0, span(if selected { "▌" } else { " " }, theme.accent));
        if selected {
            line.style = if index == 0 { theme.selection } else { theme.selection.not_bold() };
        }
    }
    lines.truncate(area.height.max(1).into());
    lines
}

pub fn draw(canvas: &mut Canvas<'_>, mut area: Rect) {
    let (app, theme, columns) = (canvas.app, canvas.theme, usize::from(area.width));
    let focus = &app.sections.focus;
    let shown = if app.sections.zoomed { std::slice::from_ref(focus) } else { focus.company() }.iter().copied();
    let parts: Vec<(Section, Heading, Vec<Line<'static>>)> = shown
        .map(|section| {
            let heading = heading(app, theme, section, columns);
            let advice = heading.advice.as_ref().filter(|_| app.sections[section].rows.is_empty());
            let advice =
                advice.map(|advice| wrap::text(advice, theme.muted, &Margin::each("   ", theme.muted), columns));
            (section, heading, advice.unwrap_or_default())
        })
        .collect();
    let wanted: Vec<usize> = parts
        .iter()
        .map(|(section, _, advice)| {
            let newest = (0..app.sections[*section].rows.len()).rev().take(area.height.into());
            advice.len() + newest.map(|position| row_lines(app, theme, *section, position, area).len()).sum::<usize>()
        })
        .collect();
    let weights: Vec<usize> = parts.iter().map(|(section, ..)| weight(app, *section)).collect();
    let gap = usize::from(area.height >= 24 && focus.company().len() > 1);
    let room = usize::from(area.height).saturating_sub(parts.len() * (1 + gap));
    for ((section, heading, advice), height) in parts.into_iter().zip(share(room, &wanted, &weights)) {
        take_top(&mut area, gap);
        let mut place = take_top(&mut area, 1 + height);
        canvas.spot(place, Spot::Section(section));
        let title = take_top(&mut place, 1);
        canvas.lines(place, &advice);
        let hidden = rows(canvas, section, place);
        canvas.lines(title, [&title_line(app, theme, section, heading, hidden, columns)]);
    }
}

fn weight(app: &App, section: Section) -> usize {
    let usual = if matches!(section, Section::Turns | Section::Agents) { 3 } else { 2 };
    if section == app.sections.focus { usual + 2 } else { usual }
}

/// Hands out lines one at a time, each to the list that has least for its weight and still wants more.
fn share(room: usize, wanted: &[usize], weights: &[usize]) -> Vec<usize> {
    let mut given = vec![0; wanted.len()];
    for _ in 0..room {
        let needy = (0..wanted.len()).filter(|index| given[*index] < wanted[*index]);
        let Some(next) = needy.min_by_key(|index| (given[*index] * 60 + 30) / weights[*index]) else { break };
        given[next] += 1;
    }
    given
}

/// Draws the rows around the selection, moving the window as little as it can. Returns how many are out of view.
fn rows(canvas: &mut Canvas<'_>, section: Section, mut area: Rect) -> usize {
    let (app, theme, cursor, whole) = (canvas.app, canvas.theme, &canvas.app.sections[section], area);
    if cursor.rows.is_empty() || area.height == 0 {
        return cursor.rows.len();
    }
    let lines_of = |position| row_lines(app, theme, section, position, whole);
    let highest_top = |last: usize| {
        let mut used = 0;
        let fits = |position: &usize| {
            used += lines_of(*position).len();
            used <= usize::from(whole.height)
        };
        (0..=last).rev().take_while(fits).last().unwrap_or(last)
    };
    let earlier = app.drawn.windows[section as usize].0;
    let top = earlier.min(highest_top(cursor.last())).clamp(highest_top(cursor.position), cursor.position);
    let mut count = 0;
    for position in top..cursor.rows.len() {
        let lines = lines_of(position);
        let place = take_top(&mut area, lines.len());
        if place.is_empty() {
            break;
        }
        canvas.lines(place, &lines);
        canvas.spot(place, Spot::Row(section, cursor.rows[position].key));
        count += 1;
    }
    canvas.drawn.windows[section as usize] = (top, count);
    cursor.rows.len() - count
}

fn title_line(
    app: &App,
    theme: &Theme,
    section: Section,
    heading: Heading,
    hidden: usize,
    columns: usize,
) -> Line<'static> {
    let cursor = &app.sections[section];
    let name_style = if section == app.sections.focus { theme.heading.patch(theme.accent) } else { theme.heading };
    let mut cells = Cells::new()
        .left(format!(" {} ", app.settings.keymap.label(heading.key)), theme.muted)
        .left(format!("{} ", heading.name), name_style);
    if cursor.filter.is_empty() {
        cells = cells.spans(heading.summary);
    } else {
        cells = cells
            .left(format!("/{} ", cursor.filter), theme.warn)
            .left(format!("{} found", cursor.rows.len()), theme.muted);
    }
    let place = match cursor.paused && !section.is_screen() {
        true => Some(format!("paused {}/{}", cursor.position + 1, cursor.rows.len())),
        false => (hidden > 0 && (heading.aside.is_empty() || columns >= 70)).then(|| format!("+{hidden}")),
    };
    cells.right(format!(" {} ", super::cells::dotted([Some(heading.aside), place])), theme.muted).line(columns)
}
