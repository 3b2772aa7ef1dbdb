//! How a piece of work stands: its evidence, together with what the supervisor and the person have said of it.

use super::{Check, CheckOutcome, Finding, FindingKind, lines};
use crate::api::log::{CiEntry, Entry, NotedFinding, Payload, Solved, Stage, VerdictEntry, VerifyEntry, WrongEntry};
use crate::session::changes::{Scope, Wipe};
use crate::session::event::Origin;
use crate::session::turns::findings::LastChange;
use crate::session::turns::piece::Piece;
use crate::session::turns::summary::{Session, Turn};
use crate::sys::clock::Millis;
use crate::sys::text::{excerpt, loggable};

pub struct Standing<'a> {
    pub turn: &'a Turn,
    /// The gravest first, without those that the person marked as wrong.
    pub findings: Vec<&'a Finding>,
    /// For the newest work, the failures of all turns that still stand, in place of its own. The first matters most.
    pub failures: Vec<Failure<'a>>,
    /// The last run of each.
    pub checks: Vec<&'a Check>,
    /// With its entry's id. One that was marked as wrong is left out.
    pub verdict: Option<(i64, &'a VerdictEntry)>,
    pub is_dismissed: bool,
    /// For the newest work. Older work shows how it stood when it ended.
    last_change: Option<LastChange>,
}

#[derive(Clone)]
pub struct Failure<'a> {
    pub finding: Finding,
    pub time: Option<Millis>,
    pub source: Source<'a>,
}

#[derive(Clone, Copy)]
pub enum Source<'a> {
    /// A call in the turn with this `at`.
    Call(u64),
    Verify(&'a VerifyEntry),
    Ci,
}

/// The last piece of work that the model did. A slash command such as `/cost` is none.
pub fn last_work(session: &Session) -> Option<&Turn> {
    let is_work = |turn: &&Turn| {
        turn.compaction.is_none()
            && (turn.work.model.is_some() || !matches!(turn.origin, Origin::Command | Origin::Shell))
    };
    let mut work = session.turns.iter().rev().map(AsRef::as_ref).filter(is_work);
    // A late report must not take the place of the work that came after its cause.
    work.clone().find(|turn| turn.cause.is_none()).or_else(|| work.next())
}

/// Whether the person has neither hidden a wipe nor marked it as wrong.
pub fn is_open<'a>(wipe: &Wipe, session: &'a Session, log: impl IntoIterator<Item = &'a Entry>) -> bool {
    let Some(turn) = wipe.by.turn.and_then(|at| session.turn_at(at)) else { return true };
    let standing = Standing::of(turn, session, log);
    !standing.is_dismissed
        && standing.findings.iter().any(|it| it.kind == FindingKind::WorkWiped && it.call_id == wipe.by.call_id)
}

/// Whether an entry bears on the failures that stand, whatever its turn.
pub fn is_result(entry: &Entry) -> bool {
    matches!(entry.payload, Payload::Verify(_) | Payload::Ci(_) | Payload::Wrong(WrongEntry { finding: Some(_) }))
}

/// Our own run comes first, then the forge's, then the agents', newest first.
fn failures<'a>(session: &'a Session, log: &[&'a Entry]) -> Vec<Failure<'a>> {
    let own = |entry: &Entry, text: String, source| {
        let call_id = format!("{}-{}", entry.payload.kind(), entry.id).into();
        let (kind, text) = (FindingKind::CheckFailed, excerpt(&text, 300).into());
        let finding = Finding { kind, is_grave: true, call_id, agent: None, text, path: None, line: None };
        Failure { finding, time: Some(entry.time), source }
    };
    let newest_first = || log.iter().rev();
    let verified =
        newest_first().find_map(|it| if let Payload::Verify(run) = &it.payload { Some((it, run)) } else { None });
    let pushed = newest_first().find_map(|it| if let Payload::Ci(ci) = &it.payload { Some((it, ci)) } else { None });
    let mut failures = Vec::new();
    if let Some((entry, run)) =
        verified.filter(|(entry, run)| run.outcome == Stage::Failed && !has_passed_since(run, entry.time, session))
    {
        failures.push(own(entry, run.in_words(), Source::Verify(run)));
    }
    if let Some((entry, ci)) = pushed.filter(|(_, ci)| ci.outcome == Some(Stage::Failed)) {
        failures.push(own(entry, ci.in_words(), Source::Ci));
    }
    for failure in session.failures.iter().rev() {
        // The person has called it the project's check, so one that the patterns do not know speaks for all.
        let is_covered =
            |run: &VerifyEntry| !lines::holds_check(&run.command) || lines::settles(&run.command, &failure.command);
        let is_local = !failure.command.starts_with("gh ");
        if !verified.is_some_and(|(_, run)| is_local && Some(run.started) > failure.time && is_covered(run)) {
            failures.push(Failure {
                finding: failure.finding.clone(),
                time: failure.time,
                source: Source::Call(failure.turn_at),
            });
        }
    }
    for entry in log {
        if let Payload::Wrong(WrongEntry { finding: Some(marked) }) = &entry.payload {
            failures.retain(|failure| !noted(&failure.finding).is(marked));
        }
    }
    failures
}

/// Whether an agent has since seen the same checks pass. A pass that a weakened test bought is none.
fn has_passed_since(run: &VerifyEntry, time: Millis, session: &Session) -> bool {
    let later = session.turns.iter().rev().take_while(|turn| turn.work.last >= Some(time));
    let mut checks = later.filter_map(|turn| turn.evidence.as_deref()).flat_map(|evidence| &evidence.checks);
    let is_pass = |check: &Check| check.outcome == CheckOutcome::Passed && check.time > Some(time);
    run.cause.is_none()
        && checks.any(|check| is_pass(check) && check.command.split("; ").any(|it| lines::settles(it, &run.command)))
}

/// Whether an entry can change how work stands.
pub fn is_ruling(entry: &Entry) -> bool {
    matches!(entry.payload, Payload::Verdict(_) | Payload::Steer(_) | Payload::Wrong(_))
}

impl<'a> Standing<'a> {
    /// `log` is the session's entries, or at least those of this work.
    pub fn of(turn: &'a Turn, session: &'a Session, log: impl IntoIterator<Item = &'a Entry>) -> Self {
        let piece = Piece::of(turn, session);
        let mut standing = Self {
            turn,
            findings: piece.evidence().flat_map(|evidence| &evidence.findings).collect(),
            checks: piece.evidence().flat_map(|evidence| &evidence.checks).filter(|check| check.is_latest).collect(),
            failures: Vec::new(),
            verdict: None,
            is_dismissed: false,
            last_change: None,
        };
        let log: Vec<&Entry> = log.into_iter().collect();
        if last_work(session).is_none_or(|last| last.at <= turn.at) {
            standing.findings.retain(|finding| finding.kind != FindingKind::CheckFailed);
            standing.failures = failures(session, &log);
            standing.last_change = session.last_change.clone();
        } else {
            let edits = session.changes.files(Scope::Turn(turn.at)).iter().filter(|it| it.is_inside());
            let last = edits.filter_map(|file| file.edits.last()).max_by_key(|edit| edit.time);
            standing.last_change =
                last.and_then(|it| Some(LastChange { time: it.time?, call_id: Some(it.call_id.clone()) }));
        }
        standing.findings.sort_by_key(|finding| !finding.is_grave);
        let is_its_own = |entry: &&Entry| {
            entry.prompt_id.is_some()
                && piece.parts().any(|part| part.prompt_id.as_deref() == entry.prompt_id.as_deref())
        };
        for entry in log.into_iter().filter(|entry| is_its_own(entry) || is_result(entry)) {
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
            Payload::Verify(_) | Payload::Ci(CiEntry { outcome: Some(Stage::Failed), .. }) => self.is_dismissed = false,
            Payload::Wrong(wrong) => match &wrong.finding {
                Some(marked) => self.findings.retain(|finding| !noted(finding).is(marked)),
                None => self.verdict = None,
            },
            _ => {}
        }
    }

    pub fn is_stale(&self, check: &Check) -> bool {
        check.is_stale(self.last_change.as_ref())
    }

    pub fn is_empty(&self) -> bool {
        self.findings.is_empty() && self.failures.is_empty() && self.checks.is_empty() && self.verdict.is_none()
    }

    /// The worst finding that keeps the work from counting as done.
    pub fn spoiler(&self) -> Option<&Finding> {
        let grave = self.findings.first().copied().filter(|finding| finding.is_grave);
        grave.or(self.failures.first().map(|failure| &failure.finding))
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
