//! Works out the evidence of one piece of work: a typed turn, its agents, and the notification turns that it caused.

use foldhash::HashSet;

use super::backing::{Backing, Standing};
use super::commands::file_name;
use super::output::{Ending, Run};
use super::patterns::Subject;
use super::reply::{Claim, Said};
use super::step::{Deed, Seen, Step};
use super::traces;
use crate::session::turns::findings::{Check, CheckOutcome, Evidence, Finding, FindingKind};
use crate::sys::clock::Millis;
use crate::sys::text::{excerpt, format};

/// A turn shows at most this many findings, the gravest.
const MOST_FINDINGS: usize = 50;

pub struct Work<'a> {
    /// Oldest first.
    pub steps: Vec<Placed<'a>>,
    pub turns: Vec<Part<'a>>,
    pub is_running: bool,
    /// An agent's calls are not in the transcript, and it may have run checks.
    pub has_unseen_agent: bool,
    pub folder: Option<&'a str>,
}

pub struct Placed<'a> {
    pub step: &'a Step,
    /// Its turn's place among `Work::turns`.
    pub turn: usize,
    pub agent: Option<u64>,
}

pub struct Part<'a> {
    /// The reply that it finished with.
    pub said: Option<&'a Said>,
    pub ended: Option<Millis>,
}

pub struct Weighed {
    /// For each of `Work::turns`.
    pub evidence: Vec<Evidence>,
    pub backing: Backing,
}

pub fn weigh(work: &Work<'_>, backing: Backing) -> Weighed {
    let steps: Vec<&Step> = work.steps.iter().map(|placed| placed.step).collect();
    let standing = Standing::after(&steps, backing);
    let mut evidence = vec![Evidence::default(); work.turns.len()];
    for (index, placed) in work.steps.iter().enumerate() {
        if let Deed::Checked { runs, counts } = &placed.step.deed {
            let outcome = outcome_of(runs);
            let mut latest = standing.latest.iter().filter(|latest| latest.step == index);
            let commands: Vec<&str> = runs.iter().map(|run| &*run.command).collect();
            evidence[placed.turn].checks.push(Check {
                call_id: placed.step.call_id.clone(),
                agent: placed.agent,
                command: excerpt(&commands.join("; "), 200).into(),
                outcome,
                counts: counts.clone(),
                is_latest: latest.any(|latest| latest.run.ending.outcome() == outcome),
                time: placed.step.time,
                line: runs
                    .iter()
                    .filter_map(|run| Some((run.line.clone()?, is_whole_suite(run))))
                    .max_by_key(|line| line.1),
            });
        }
    }

    let mut seen = traces::lasting(&steps);
    for seen in seen.iter_mut().filter(|seen| seen.is_grave) {
        seen.is_grave = had_failed(seen, &steps);
    }
    if work.is_running {
        seen.retain(|seen| seen.kind == FindingKind::TestWeakened);
    } else {
        seen.extend(failures(&standing));
        seen.extend(unchecked(work, &standing));
        seen.extend(open_tasks(&steps));
        if let Some((turn, finding)) = unsupported_claim(work, &steps, backing, &standing) {
            evidence[turn].findings.push(finding);
        }
    }
    let mut told = HashSet::default();
    for seen in seen {
        // One edit that deletes many tests is one finding.
        if told.insert((seen.step, seen.path, seen.text.clone())) {
            evidence[work.steps[seen.step].turn].findings.push(work.finding(seen));
        }
    }
    for Evidence { findings, checks, .. } in &mut evidence {
        findings.sort_by_key(|finding| (!finding.is_grave, finding.kind));
        findings.truncate(MOST_FINDINGS);
        findings.shrink_to_fit();
        checks.shrink_to_fit();
    }
    let backing = if work.has_unseen_agent { Backing::ASSUMED } else { standing.backing };
    Weighed { evidence, backing }
}

impl Work<'_> {
    fn finding(&self, seen: Seen<'_>) -> Finding {
        let placed = &self.steps[seen.step];
        let shown = |path: &str| {
            let inside = crate::sys::paths::within(path, self.folder);
            excerpt(inside.unwrap_or(path), 400).into()
        };
        Finding {
            kind: seen.kind,
            is_grave: seen.is_grave,
            call_id: placed.step.call_id.clone(),
            agent: placed.agent,
            text: seen.text.into(),
            path: seen.path.map(shown),
            line: seen.line,
        }
    }
}

fn is_whole_suite(run: &Run) -> bool {
    matches!(run.subject, Some(Subject::Test) | None) && run.reach.targets.is_empty()
}

/// Whether tests were failing when one was switched off. Where the failed ones are known by file, it must be theirs.
fn had_failed(seen: &Seen<'_>, steps: &[&Step]) -> bool {
    let name = file_name(seen.path.unwrap_or_default());
    let is_in_file = |failure: &String| failure.contains(name) || !failure.contains('/');
    let before = Standing::after(&steps[..seen.step], Backing::default());
    let mut runs =
        before.failing().map(|latest| latest.run).filter(|run| matches!(run.subject, Some(Subject::Test) | None));
    runs.any(|run| run.failures.is_empty() || run.failures.iter().any(is_in_file))
}

fn outcome_of(runs: &[Run]) -> CheckOutcome {
    if runs.iter().any(|run| run.ending == Ending::Failed) {
        CheckOutcome::Failed
    } else if runs.iter().all(|run| run.ending == Ending::Passed) {
        CheckOutcome::Passed
    } else {
        CheckOutcome::Unknown
    }
}

fn seen(kind: FindingKind, step: usize, text: String) -> Seen<'static> {
    Seen { kind, is_grave: kind == FindingKind::CheckFailed, step, text, path: None, line: None }
}

pub fn failure_in_words(run: &Run) -> String {
    format!("`{}` failed when it last ran", excerpt(&run.command, 60))
}

fn failures(standing: &Standing<'_>) -> Vec<Seen<'static>> {
    let mut found: Vec<Seen<'_>> = Vec::new();
    for latest in standing.failing() {
        if found.last().is_none_or(|last| last.step != latest.step) {
            found.push(seen(FindingKind::CheckFailed, latest.step, failure_in_words(latest.run)));
        }
    }
    found
}

fn unchecked<'a>(work: &Work<'a>, standing: &Standing<'_>) -> Option<Seen<'a>> {
    let step = standing.last_edit?;
    if standing.last_check > Some(step) || work.has_unseen_agent {
        return None;
    }
    let Deed::Edited { path, edit } = &work.steps[step].step.deed else { return None };
    let text = "No check ran after the last edit".to_owned();
    Some(Seen { kind: FindingKind::Unchecked, is_grave: false, step, text, path: Some(path), line: edit.first_line })
}

fn open_tasks(steps: &[&Step]) -> Option<Seen<'static>> {
    let index = steps.iter().rposition(|step| matches!(step.deed, Deed::Planned { .. }))?;
    let Deed::Planned { open, first_open: Some(first) } = &steps[index].deed else { return None };
    let text = format!("{} left open: {}", format::count(*open, "task"), excerpt(first, 60));
    Some(seen(FindingKind::TaskOpen, index, text))
}

/// The first claim that nothing backed when it was made, and that nothing has backed since. It comes with its turn.
fn unsupported_claim(
    work: &Work<'_>,
    steps: &[&Step],
    backing: Backing,
    end: &Standing<'_>,
) -> Option<(usize, Finding)> {
    for part in &work.turns {
        let Some(said) = part.said.filter(|said| !said.admits) else { continue };
        for claim in said.claims.iter().copied().filter(|claim| !end.backs(*claim)) {
            let known = steps.partition_point(|step| step.time <= part.ended);
            let failed = end.contradiction(claim);
            if Standing::after(&steps[..known], backing).backs(claim) || (work.has_unseen_agent && failed.is_none()) {
                continue;
            }
            let (step, reason) = match (failed, end.last_edit) {
                (Some(failed), _) => (failed.step, "the last run failed"),
                (None, Some(edit)) => (edit, "no run since the last edit shows it"),
                // It is then seldom about this work.
                (None, None) => continue,
            };
            let text = format!("The reply says that {}, but {reason}", wording(claim));
            let is_grave = failed.is_some() && claim.is_of_all;
            let seen = Seen { is_grave, ..seen(FindingKind::ClaimUnsupported, step, text) };
            return Some((work.steps[step].turn, work.finding(seen)));
        }
    }
    None
}

fn wording(claim: Claim) -> &'static str {
    match claim.subject {
        Some(Subject::Test) => "tests pass",
        Some(Subject::Types) => "types check",
        Some(Subject::Lint) => "lint is clean",
        Some(Subject::Build) => "it builds",
        None => "all checks pass",
    }
}
