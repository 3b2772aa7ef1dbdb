//! What a running session needs the person for.

use serde::Serialize;

use super::holds::Holds;
use crate::api::log::{Entry, HoldCause, Payload, Solved};
use crate::session::call::ToolCall;
use crate::session::evidence::FindingKind;
use crate::session::evidence::standing::{self, Source, Standing};
use crate::session::host::{Host, Status};
use crate::session::turns::state::{self, Flag};
use crate::session::{Outcome, Session};
use crate::sys::clock;
use crate::sys::clock::Millis;
use crate::sys::prices::{Prices, share_of, short_name};
use crate::sys::text::{excerpt, fingerprint, format};

const NEARLY_FULL: f64 = 0.9;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Need {
    /// The same for as long as it is the same event.
    #[serde(skip)]
    pub key: u64,
    pub kind: Kind,
    /// For an agent that has not been silent for long enough yet, this is still to come.
    #[serde(serialize_with = "clock::serialize")]
    pub since: Millis,
    pub detail: String,
    /// The `key` of the agent that it is about.
    #[serde(skip)]
    pub agent: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Permission,
    Question,
    Verdict,
    StuckAgent,
    ApiError,
    Context,
    Limit,
    WorkWiped,
    Ci,
    Loop,
}

impl Kind {
    pub fn words(self) -> &'static str {
        match self {
            Self::Permission => "permission",
            Self::Question => "question",
            Self::Verdict => "not solved",
            Self::StuckAgent => "stuck agent",
            Self::ApiError => "API error",
            Self::Context => "context",
            Self::Limit => "limit",
            Self::WorkWiped => "work wiped",
            Self::Ci => "CI",
            Self::Loop => "loop",
        }
    }
}

/// `log` is the session's newest entries.
pub fn needs(host: &Host, session: Option<&Session>, log: &[Entry], prices: &Prices, patience: Millis) -> Vec<Need> {
    let need = |kind, event: u64, since: Option<Millis>, detail: &str| Need {
        key: fingerprint((&host.session_id, kind, event)),
        kind,
        since: since.unwrap_or(host.started),
        detail: detail.to_owned(),
        agent: None,
    };
    let turn = session.and_then(Session::last_turn);
    let mut needs = Vec::new();
    if let Status::Waiting(what) = &host.status {
        let call = turn.and_then(|turn| turn.work.activity.as_deref());
        let asking = session.and_then(|session| session.asking.as_deref());
        let asks = matches!(asking, Some(ToolCall::Questions(_)))
            || !(what.contains("permission") || what.contains("approve"));
        let kind = if asks { Kind::Question } else { Kind::Permission };
        let detail = call.unwrap_or(if what == "permission prompt" { "asked in Claude Code" } else { what });
        let detail = match asking {
            Some(ToolCall::Questions(questions)) if let Some(first) = questions.first() => &excerpt(&first.text, 200),
            Some(ToolCall::Plan { .. }) => "a plan to approve",
            _ => detail,
        };
        needs.push(Need { kind, ..need(Kind::Permission, fingerprint(host.status_since), host.status_since, detail) });
    }
    let holds = Holds::of(log);
    for wait in holds.open(session).filter(|wait| wait.cause == HoldCause::Limit) {
        // The session's limit holds all its loops, and is one need.
        if !needs.iter().any(|need| need.detail == wait.reason) {
            needs.push(need(Kind::Limit, fingerprint((&wait.reason, wait.since)), Some(wait.since), &wait.reason));
        }
    }
    let Some(session) = session else { return needs };
    for wipe in session.changes.wipes.iter().filter(|wipe| standing::is_open(wipe, session, log)) {
        needs.push(need(
            Kind::WorkWiped,
            fingerprint(&wipe.by.call_id),
            Some(wipe.time),
            &format::some_of(&wipe.paths, 5),
        ));
    }
    let is_at_rest = turn.is_none_or(|turn| !state::is_running(turn, Some(host)));
    if let Some(work) = standing::last_work(session) {
        let standing = Standing::of(work, session, log);
        let is_over = !state::is_running(work, Some(host));
        for failure in standing.failures.iter().filter(|it| matches!(it.source, Source::Ci) && !standing.is_dismissed) {
            needs.push(need(Kind::Ci, fingerprint(&failure.finding.call_id), failure.time, &failure.finding.text));
        }
        if let Some((event, detail)) = open_matter(&standing).filter(|_| is_over) {
            let failed_at = standing.failures.first().and_then(|failure| failure.time);
            needs.push(need(Kind::Verdict, event, work.work.last.max(failed_at), &detail));
        }
    }
    if let Some(turn) = turn
        && let Some(question) = &turn.question
        && is_at_rest
        && !matches!(host.status, Status::Waiting(_))
    {
        needs.push(need(Kind::Question, turn.at, turn.work.last, question));
    }
    if let Some(turn) = turn.filter(|turn| turn.work.outcome == Outcome::Error) {
        needs.push(need(Kind::ApiError, turn.at, turn.work.last, turn.work.answer.as_deref().unwrap_or_default()));
    }
    if let Some(looping) = turn.filter(|_| !is_at_rest).and_then(|turn| state::looping(session, None, &turn.work)) {
        needs.push(need(Kind::Loop, fingerprint(looping.since), looping.since, &format!("main {}", looping.words())));
    }
    // An agent that waits for a permission is silent for a reason that is listed already.
    for agent in session.agents.iter().filter(|_| !matches!(host.status, Status::Waiting(_))) {
        let Some((flag, since)) = holds.flag(session, agent, patience) else { continue };
        let (kind, event, words) = match flag {
            Flag::Quiet(last) => (Kind::StuckAgent, Some(last), "is quiet".to_owned()),
            Flag::Repeating(_) => (Kind::StuckAgent, None, "repeats a failing call".to_owned()),
            Flag::Looping(looping) => (Kind::Loop, looping.since, looping.words()),
        };
        let detail = format!("{} {words}", agent.description);
        needs
            .push(Need { agent: Some(agent.key), ..need(kind, fingerprint((agent.key, event)), Some(since), &detail) });
    }
    let used = session.latest.as_ref().map(|latest| latest.context);
    let share = used.zip(compaction_point(session, log, prices)).map(|(used, point)| share_of(used, point));
    if let Some(share) = share.filter(|share| *share >= NEARLY_FULL) {
        let compactions = session.turns.iter().filter(|turn| turn.compaction.is_some()).count() as u64;
        needs.push(need(
            Kind::Context,
            compactions,
            turn.and_then(|turn| turn.work.started),
            &format!("{:.0}% full; it is compacted soon", share * 100.0),
        ));
    }
    needs
}

/// Claude Code's own figure where a companion has logged one for this model, and else the table's.
pub fn compaction_point(session: &Session, log: &[Entry], prices: &Prices) -> Option<u64> {
    let latest = session.latest.as_ref()?;
    let logged = log.iter().rev().find_map(|entry| match &entry.payload {
        Payload::Context(context) if short_name(&context.model) == short_name(&latest.model) => {
            Some(context.compacts_at)
        }
        _ => None,
    });
    logged.or_else(|| prices.compaction_point(&latest.model, session.about.version.as_deref(), latest.context))
}

/// What keeps a piece of work from counting as done, unless the person has put it aside.
fn open_matter(standing: &Standing<'_>) -> Option<(u64, String)> {
    if standing.is_dismissed {
        return None;
    }
    // A wipe and a red CI are needs of their own.
    let failures = standing.failures.iter().filter(|it| !matches!(it.source, Source::Ci)).map(|it| &it.finding);
    let mut alarms = standing.findings.iter().copied().chain(failures).filter(|finding| finding.is_grave);
    if let Some(finding) = alarms.find(|finding| finding.kind != FindingKind::WorkWiped) {
        return Some((fingerprint(&finding.call_id), finding.sentence()));
    }
    let (_, verdict) = standing.verdict.filter(|_| standing.spoiler().is_none())?;
    (standing.judged() != Some(Solved::Yes) && !verdict.stale).then(|| (standing.turn.at, verdict.goal.clone()))
}
