//! The Rules list: hits as they come, and when zoomed, every loaded rule.

use std::path::PathBuf;

use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::entries;
use super::rule_list::{self, RuleList};
use crate::api::log::{Entry, Payload, RuleAction, RuleEntry};
use crate::api::socket::protocol::{Action, RuleStatus};
use crate::panel::commands::Aim;
use crate::panel::pane::{About, Heading, Hint, Keys, Loads, Pane, Place, View, hints, reworded};
use crate::panel::state::effect::Effect;
use crate::panel::state::job::{Job, News};
use crate::panel::state::request::{Attempt, Request};
use crate::panel::state::shared::Shared;
use crate::panel::widgets::cells::{Cells, span};
use crate::panel::widgets::facts::Facts;
use crate::panel::widgets::key_table::Verb;
use crate::panel::widgets::list::Row;
use crate::panel::widgets::theme::Theme;
use crate::panel::widgets::wrap::{self, Margin};
use crate::sys::text::format::dotted;
use crate::sys::text::{excerpt, fingerprint, format};

#[derive(Default)]
pub struct Rules {
    list: RuleList,
}

enum Item<'a> {
    Hit(&'a Entry, &'a RuleEntry),
    Rule(&'a RuleStatus),
}

impl Pane for Rules {
    fn about(&self) -> About {
        About { name: "Rules", key: Verb::Rules, place: Place::Overview { weight: 2 } }
    }

    fn rows(&mut self, view: View<'_>) -> Vec<Row> {
        if !lists_rules(view) {
            return entries::rows(view, |payload| matches!(payload, Payload::Rule(_)));
        }
        view.cursor.rows_of(
            rules(view.shared),
            |rule| fingerprint(&rule.name),
            |rule| format!("{} {}", rule.name, rule.path),
        )
    }

    fn heading(&self, view: View<'_>) -> Heading {
        let View { shared, theme, .. } = view;
        let rules = rules(shared);
        let faulty = rules.iter().filter(|rule| rule.enabled && rule.error.is_some());
        let flawed = faulty.clone().filter(|rule| rule.fires_in_part).count();
        let broken = faulty.count() - flawed;
        let state = match rules.len() {
            _ if !shared.settings.config.rules.enabled => "off".to_owned(),
            0 => match view.cursor.rows.len() {
                0 => "none".to_owned(),
                hits => format::count(hits, "hit"),
            },
            count => format!("{} loaded", count - broken),
        };
        let mut summary = vec![span(state, theme.muted)];
        if broken > 0 {
            summary.push(span(format!(" ✗ {broken} broken"), theme.bad));
        }
        if flawed > 0 {
            summary.push(span(format!(" ! {flawed} flawed"), theme.warn));
        }
        let advice = lists_rules(view)
            .then(|| "Rules are Markdown files in .claude/ttsr; a session with the bridge loads them.".to_owned());
        let invites = !rules.is_empty() && !view.is_zoomed && view.is_focused;
        let aside =
            if invites { format!("{} lists them", shared.settings.keymap.label(Verb::Zoom)) } else { String::new() };
        Heading { summary, aside, advice, ..Heading::default() }
    }

    fn row(&self, index: usize, view: View<'_>) -> Vec<Line<'static>> {
        match item(index, view) {
            Some(Item::Hit(entry, hit)) => hit_row(entry, hit, view),
            Some(Item::Rule(rule)) => self.list.row(rule, view),
            None => Vec::new(),
        }
    }

    fn detail(&self, index: usize, view: View<'_>) -> Facts {
        match item(index, view) {
            Some(Item::Hit(entry, hit)) => {
                let mut facts = entries::origin(entry, view);
                hit_facts(&mut facts, hit, view.theme, view.columns);
                if let Some(sequel) = rule_list::sequel_of(entry, hit, view.shared) {
                    facts.add("then", format!("the model {}", sequel.words()), view.theme.text);
                }
                next_words(&mut facts, hit, view);
                facts
            }
            Some(Item::Rule(rule)) => self.list.facts(rule, view),
            None => Facts::default(),
        }
    }

    fn holds_selection(&self, view: View<'_>) -> bool {
        view.is_reading || lists_rules(view)
    }
}

impl Keys for Rules {
    fn hints(&self, _: View<'_>) -> Vec<Hint> {
        reworded(
            hints(&[
                Verb::Open,
                Verb::Zoom,
                Verb::Stop,
                Verb::EditRule,
                Verb::ReloadRules,
                Verb::Jump,
                Verb::Filter,
                Verb::Help,
            ]),
            Verb::Stop,
            "on/off",
        )
    }

    fn act(&self, verb: Verb, view: View<'_>) -> Option<Attempt> {
        let shared = view.shared;
        let item = view.selected().and_then(|index| item(index, view));
        let rule = match item {
            Some(Item::Hit(_, hit)) => Ok((hit.rule.clone(), hit.file.clone())),
            Some(Item::Rule(rule)) => Ok((rule.name.clone(), PathBuf::from(&rule.path))),
            None => Err("select a rule or a hit first".to_owned()),
        };
        Some(match (verb, item) {
            (Verb::Stop, _) => rule.map(|(rule, _)| {
                let is_off = rules(shared).iter().any(|known| known.name == rule && !known.enabled);
                Request::Write(Action::SwitchRule { rule, enabled: is_off })
            }),
            (Verb::EditRule, _)
                if (shared.read_only || shared.is_demo)
                    && let Err(cause) = shared.may_write() =>
            {
                Err(cause)
            }
            (Verb::EditRule, _) => rule.map(|(_, file)| Request::Effect(Effect::Edit(file, None))),
            (Verb::Copy | Verb::CopyAll, Some(Item::Hit(entry, _))) => Ok(entries::copy(entry)),
            _ => return None,
        })
    }

    fn aim<'a>(&self, index: usize, view: View<'a>) -> Aim<'a> {
        if lists_rules(view) { Aim::default() } else { entries::aim(index, view.shared) }
    }
}

impl Loads for Rules {
    fn job(&self, view: View<'_>) -> Option<Job> {
        if lists_rules(view) { Some(RuleList::job(view.shared)) } else { None }
    }

    fn take_news(&mut self, news: News) {
        self.list.take_news(news);
    }
}

fn mark(hit: &RuleEntry, theme: &Theme) -> (&'static str, Style) {
    if hit.interrupted {
        ("✂", theme.warn)
    } else if hit.action == RuleAction::Deny {
        ("✗", theme.bad)
    } else {
        ("!", theme.warn)
    }
}

fn hit_row(entry: &Entry, hit: &RuleEntry, View { shared, theme, columns, roomy, .. }: View<'_>) -> Vec<Line<'static>> {
    let (mark, style) = mark(hit, theme);
    let agent = entry
        .agent_id
        .as_deref()
        .map(|id| shared.session().and_then(|it| it.agent(id)).map_or(&*hit.agent, |agent| &agent.description));
    let first = Cells::new()
        .left(format::local(entry.time, &shared.zone, " %H:%M "), theme.muted)
        .left(format!("{mark} {}  ", hit.rule), style)
        .left(
            format!("{} ", [Some(&*hit.tool), hit.path.as_deref()].into_iter().flatten().collect::<Vec<_>>().join(" ")),
            Style::new(),
        )
        .left(format!(" {}", excerpt(&hit.matched, 80)), theme.code)
        .column(agent.is_some(), agent.unwrap_or_default(), columns / 5, theme.muted);
    let outcome = if hit.interrupted {
        "cut"
    } else if hit.action == RuleAction::Deny {
        "denied"
    } else {
        "reminded"
    };
    let words =
        dotted([Some(outcome.to_owned()), Some(agent.unwrap_or("main").to_owned()), Some(excerpt(&hit.matched, 200))]);
    let second = roomy.then(|| Cells::new().left(format!("       {words}"), theme.muted));
    [first].into_iter().chain(second).map(|cells| cells.line(columns)).collect()
}

fn hit_facts(facts: &mut Facts, hit: &RuleEntry, theme: &Theme, columns: usize) {
    let odds = hit.probability.map(|yes| format!("the question's answer was {yes:.2}"));
    facts.add(
        "rule",
        dotted([
            Some(hit.rule.clone()),
            Some(if hit.interrupted { "cut" } else { hit.action.name() }.to_owned()),
            odds,
        ]),
        mark(hit, theme).1,
    );
    facts.add("on", dotted([Some(hit.tool.clone()), hit.path.clone(), Some(hit.agent.clone())]), theme.text);
    facts.add("file", hit.file.display().to_string(), theme.muted);
    let margin = Margin::each("│ ", theme.border);
    let context = [
        Span::styled(&hit.before, theme.muted),
        Span::styled(&hit.matched, theme.warn.reversed()),
        Span::styled(hit.after.trim_end(), theme.muted),
    ];
    let heading = |text: &str| [Line::default(), Line::from(span(text, theme.heading))];
    facts.more.extend(
        heading(if hit.interrupted { "Where it was cut" } else { "The match" })
            .into_iter()
            .chain(wrap::spans(&context, &margin, columns)),
    );
    facts
        .more
        .extend(heading("The model was told").into_iter().chain(wrap::text(&hit.told, theme.text, &margin, columns)));
}

/// What followed a cut, once the transcript has it.
fn next_words(facts: &mut Facts, hit: &RuleEntry, View { shared, theme, columns, .. }: View<'_>) {
    let known = shared.session().map_or(&[][..], |session| &session.after_cuts);
    let Some(next) = known.iter().find(|next| Some(&*next.cut_id) == hit.cut_id.as_deref()) else { return };
    facts.more.extend([Line::default(), Line::from(span("The model said next", theme.heading))]);
    facts.more.extend(wrap::text(&next.text, theme.text, &Margin::each("│ ", theme.border), columns));
}

/// Zoomed, the pane lists the rules rather than their hits.
fn lists_rules(view: View<'_>) -> bool {
    view.is_zoomed && view.is_focused
}

fn rules(shared: &Shared) -> &[RuleStatus] {
    shared.live().map_or(&[], |live| &live.rules)
}

fn item(index: usize, view: View<'_>) -> Option<Item<'_>> {
    if lists_rules(view) {
        return rules(view.shared).get(index).map(Item::Rule);
    }
    let entry = view.shared.history.entries.get(index)?;
    if let Payload::Rule(hit) = &entry.payload { Some(Item::Hit(entry, hit)) } else { None }
}
