//! How a piece of work stands: its evidence, together with what the supervisor and the person have said of it.
//!
//! A piece of work is a turn, with the later turns in which its background work reported.

use super::{Check, Finding, FindingKind};
use crate::api::log::{Entry, NotedFinding, Payload, Solved, VerdictEntry};
use crate::session::changes::Wipe;
use crate::session::event::Origin;
use crate::session::turns::summary::{Session, Turn};
use crate::sys::text::{excerpt, loggable};

pub struct Standing<'a> {
    pub turn: &'a Turn,
    /// The gravest first, without those that the person marked as wrong.
    pub findings: Vec<&'a Finding>,
    /// The last run of each.
    pub checks: Vec<&'a Check>,
    /// With its entry's id. One that was marked as wrong is left out.
    pub verdict: Option<(i64, &'a VerdictEntry)>,
    pub is_dismissed: bool,
}

/// The last piece of work that the model did. A slash command such as `/cost` is none.
pub fn last_work(session: &Session) -> Option<&Turn> {
    let is_work = |turn: &&Turn| {
        turn.compaction.is_none()
            && (turn.work.model.is_some() || !matches!(turn.origin, Origin::Command | Origin::Shell))
    };
    let mut work = session.turns.iter().rev().map(AsRef::as_ref).filter(is_work);
    // A late report must not take the place of the work that came after its cause.
    work.clone().find(|turn| turn.origin != Origin::Notification).or_else(|| work.next())
}

/// A turn, and those in which its background work reported.
pub fn parts<'a>(turn: &'a Turn, session: &'a Session) -> Vec<&'a Turn> {
    let later = &session.turns[session.turns.partition_point(|other| other.at <= turn.at)..];
    let reports = later.iter().map(AsRef::as_ref).filter(|other| other.cause == Some(turn.at));
    [turn].into_iter().chain(reports.take(turn.reports)).collect()
}

/// Whether the person has neither hidden a wipe nor marked it as wrong.
pub fn is_open<'a>(wipe: &Wipe, session: &'a Session, log: impl IntoIterator<Item = &'a Entry>) -> bool {
    let Some(turn) = wipe.by.turn.and_then(|at| session.turn_at(session.leading_turn(at))) else { return true };
    let standing = Standing::of(turn, session, log);
    !standing.is_dismissed
        && standing.findings.iter().any(|it| it.kind == FindingKind::WorkWiped && it.call_id == wipe.by.call_id)
}

/// Whether an entry can change how work stands.
pub fn is_ruling(entry: &Entry) -> bool {
    matches!(entry.payload, Payload::Verdict(_) | Payload::Steer(_) | Payload::Wrong(_))
}

impl<'a> Standing<'a> {
    /// `log` is the session's entries, or at least those of this work.
    pub fn of(turn: &'a Turn, session: &'a Session, log: impl IntoIterator<Item = &'a Entry>) -> Self {
        let parts = parts(turn, session);
        let evidence = || parts.iter().filter_map(|part| part.evidence.as_deref());
        let mut standing = Self {
            turn,
            findings: evidence().flat_map(|evidence| &evidence.findings).collect(),
            checks: evidence().flat_map(|evidence| &evidence.checks).filter(|check| check.is_latest).collect(),
            verdict: None,
            is_dismissed: false,
        };
        standing.findings.sort_by_key(|finding| !spoils(finding));
        let is_its_own = |entry: &&Entry| {
            entry.prompt_id.is_some()
                && parts.iter().any(|part| part.prompt_id.as_deref() == entry.prompt_id.as_deref())
        };
        for entry in log.into_iter().filter(is_its_own) {
            standing.take(entry);
        }
        standing
    }

    fn take(&mut self, entry: &'a Entry) {
        match &entry.payload {
            Payload::Verdict(verdict) => {
                self.verdict = Some((entry.id, verdict));
                self.is_dismissed = false;
            }
            Payload::Steer(steer) if steer.action == "dismiss" => self.is_dismissed = true,
            Payload::Wrong(wrong) => match &wrong.finding {
                Some(marked) => self.findings.retain(|finding| !noted(finding).is(marked)),
                None => self.verdict = None,
            },
            _ => {}
        }
    }

    pub fn is_empty(&self) -> bool {
        self.findings.is_empty() && self.checks.is_empty() && self.verdict.is_none()
    }

    /// The worst finding that keeps the work from counting as done.
    pub fn spoiler(&self) -> Option<&'a Finding> {
        self.findings.first().copied().filter(|finding| spoils(finding))
    }

    /// What the supervisor's model itself said, before the evidence was held against it.
    pub fn judged(&self) -> Option<Solved> {
        self.verdict.map(|(_, verdict)| verdict.judged.unwrap_or(verdict.solved))
    }

    /// The supervisor's word, held against the evidence.
    pub fn solved(&self) -> Option<Solved> {
        match self.judged()? {
            Solved::Yes if self.spoiler().is_some() => Some(Solved::Partly),
            other => Some(other),
        }
    }
}

pub fn spoils(finding: &Finding) -> bool {
    finding.is_grave() || finding.kind == FindingKind::CheckFailed
}

/// A finding as the log and the socket name it.
pub fn noted(finding: &Finding) -> NotedFinding {
    let kind = serde_json::to_value(finding.kind).ok().and_then(|kind| kind.as_str().map(str::to_owned));
    NotedFinding {
        kind: kind.unwrap_or_default(),
        call_id: finding.call_id.to_string(),
        text: loggable(&finding.sentence()),
    }
}

/// A prompt that names the finding, in the person's voice.
pub fn next_step(finding: &Finding) -> String {
    let order = match finding.kind {
        FindingKind::WorkWiped => "Leave uncommitted work alone",
        FindingKind::TestWeakened => "Restore the test, and fix its cause",
        FindingKind::StubLeft => "Finish the stub",
        FindingKind::ClaimUnsupported => "Run the checks that your reply speaks of",
        FindingKind::CheckFailed => "Fix the failing check",
        FindingKind::Unchecked => "Run the checks",
        FindingKind::TaskOpen => "Finish the open tasks",
    };
    format!("{order}. {}", excerpt(&finding.sentence(), 180))
}
