//! The Rules list: hits as they come, and when zoomed, every loaded rule.

use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::cells::{Cells, dotted, span};
use super::detail::Facts;
use super::sections::{Heading, RowStyle};
use super::wrap::{self, Margin};
use crate::api::log::{Entry, RuleEntry};
use crate::api::socket::protocol::RuleStatus;
use crate::panel::app::App;
use crate::panel::app::keys::Verb;
use crate::panel::theme::Theme;
use crate::rules::Action;
use crate::sys::text::{excerpt, format};

pub fn heading(app: &App, theme: &Theme) -> Heading {
    let rules = app.rules();
    let broken = rules.iter().filter(|rule| rule.enabled && rule.error.is_some()).count();
    let state = match rules.len() {
        _ if !app.settings.config.rules.enabled => "off".to_owned(),
        0 => match app.sections[crate::panel::app::sections::Section::Rules].rows.len() {
            0 => "none".to_owned(),
            hits => crate::sys::text::format::count(hits, "hit"),
        },
        count => format!("{} loaded", count - broken),
    };
    let summary = [span(state, theme.muted)]
        .into_iter()
        .chain((broken > 0).then(|| span(format!(" ✗ {broken} broken"), theme.bad)))
        .collect();
    let advice = app
        .lists_rules()
        .then(|| "Rules are Markdown files in .claude/ttsr; a session with the bridge loads them.".to_owned());
    let invites =
        !rules.is_empty() && !app.sections.zoomed && app.sections.focus == crate::panel::app::sections::Section::Rules;
    let aside = if invites { format!("{} lists them", app.settings.keymap.label(Verb::Zoom)) } else { String::new() };
    Heading { name: "Rules", key: Verb::Rules, summary, aside, advice }
}

fn mark(hit: &RuleEntry, theme: &Theme) -> (&'static str, Style) {
    if hit.action == Action::Deny { ("✗", theme.bad) } else { ("!", theme.warn) }
}

pub fn hit_row(
    entry: &Entry,
    hit: &RuleEntry,
    RowStyle { app, theme, columns, roomy }: RowStyle<'_>,
) -> Vec<Line<'static>> {
    let (mark, style) = mark(hit, theme);
    let agent = entry
        .agent_id
        .as_deref()
        .map(|id| app.session().and_then(|it| it.agent(id)).map_or(&*hit.agent, |agent| &agent.description));
    let first = Cells::new()
        .left(format::local(entry.time, &app.zone, " %H:%M "), theme.muted)
        .left(format!("{mark} {}  ", hit.rule), style)
        .left(
            format!("{} ", [Some(&*hit.tool), hit.path.as_deref()].into_iter().flatten().collect::<Vec<_>>().join(" ")),
            Style::new(),
        )
        .left(format!(" {}", excerpt(&hit.matched, 80)), theme.code)
        .column(agent.is_some(), agent.unwrap_or_default(), columns / 5, theme.muted);
    let outcome = if hit.action == Action::Deny { "denied" } else { "reminded" };
    let words =
        dotted([Some(outcome.to_owned()), Some(agent.unwrap_or("main").to_owned()), Some(excerpt(&hit.matched, 200))]);
    let second = roomy.then(|| Cells::new().left(format!("       {words}"), theme.muted));
    [first].into_iter().chain(second).map(|cells| cells.line(columns)).collect()
}

pub fn hit_facts(facts: &mut Facts, hit: &RuleEntry, theme: &Theme, columns: usize) {
    let odds = hit.probability.map(|yes| format!("the question's answer was {yes:.2}"));
    facts.add("rule", dotted([Some(hit.rule.clone()), Some(hit.action.name().to_owned()), odds]), mark(hit, theme).1);
    facts.add("on", dotted([Some(hit.tool.clone()), hit.path.clone(), Some(hit.agent.clone())]), theme.text);
    facts.add("file", hit.file.display().to_string(), theme.muted);
    let margin = Margin::each("│ ", theme.border);
    let context = [
        Span::styled(&hit.before, theme.muted),
        Span::styled(&hit.matched, theme.warn.reversed()),
        Span::styled(hit.after.trim_end(), theme.muted),
    ];
    let heading = |text: &str| [Line::default(), Line::from(span(text, theme.heading))];
    facts.more.extend(heading("The match").into_iter().chain(wrap::spans(&context, &margin, columns)));
    facts
        .more
        .extend(heading("The model was told").into_iter().chain(wrap::text(&hit.told, theme.text, &margin, columns)));
}

fn last_hit(rule: &RuleStatus, app: &App) -> Option<String> {
    rule.last_hit.map(|time| format::local(time, &app.zone, "%H:%M"))
}

pub fn rule_row(rule: &RuleStatus, RowStyle { app, theme, columns, .. }: RowStyle<'_>) -> Vec<Line<'static>> {
    let (mark, style) = match rule.error {
        _ if !rule.enabled => ("○", theme.muted),
        Some(_) => ("✗", theme.bad),
        None => ("●", theme.good),
    };
    let first = Cells::new()
        .left(format!(" {mark} "), style)
        .left(&rule.name, Style::new())
        .column(
            true,
            if rule.enabled { format::count(rule.hits as usize, "hit") } else { "off".to_owned() },
            8,
            theme.muted,
        )
        .column(true, last_hit(rule, app).unwrap_or_default(), 5, theme.muted);
    let cwd = app.followed.host.as_ref().and_then(|host| host.cwd.as_deref()).map(|cwd| format!("{cwd}/"));
    let local = |text: &str| cwd.as_ref().and_then(|cwd| text.strip_prefix(cwd)).unwrap_or(text).to_owned();
    let (text, style) = rule.error.as_ref().map_or((&rule.path, theme.muted), |error| (error, theme.bad));
    [first.line(columns)]
        .into_iter()
        .chain(wrap::text(&local(text), style, &Margin::each("   ", style), columns).into_iter().take(3))
        .collect()
}

pub fn rule_facts(rule: &RuleStatus, app: &App, theme: &Theme) -> Facts {
    let mut facts = Facts::titled(&rule.name);
    facts.add("about", rule.description.clone().unwrap_or_default(), theme.text);
    facts.add("state", if rule.enabled { "on" } else { "off" }, theme.text);
    facts.add(
        "hits",
        dotted([Some(rule.hits.to_string()), last_hit(rule, app).map(|time| format!("last at {time}"))]),
        theme.text,
    );
    facts.add("file", &rule.path, theme.text);
    facts.add("error", rule.error.clone().unwrap_or_default(), theme.bad);
    facts
}
