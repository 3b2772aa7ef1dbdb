//! What the checkpoints add to the findings, and what they take away.

use std::sync::Arc;

use crate::session::changes::{Author, Changes, Scope, Wipe};
use crate::session::turns::findings::{Finding, FindingKind};
use crate::session::turns::summary::Turn;
use crate::sys::paths::absolute;
use crate::sys::text::format;

/// Adds each wipe that stands, and drops the findings in files whose changes have all been taken back.
pub fn hold_against_files(turns: &mut [Arc<Turn>], changes: &Changes, folder: Option<&str>) {
    if changes.histories.is_empty() {
        return;
    }
    for turn in turns {
        let is_void = |finding: &Finding| {
            let Some(path) = finding.path.as_deref().map(|path| absolute(path, folder)) else { return false };
            changes.histories.contains_key(&*path)
                && changes.files(Scope::Turn(turn.cause.unwrap_or(turn.at))).iter().all(|file| *file.absolute != path)
        };
        let wipes = changes.wipes.iter().filter(|wipe| wipe.by.turn == Some(turn.at));
        let mut findings: Vec<Finding> = wipes.map(finding_of).collect();
        let known = turn.evidence.as_ref().map_or(&[][..], |evidence| &evidence.findings);
        findings.extend(known.iter().filter(|finding| !is_void(finding)).cloned());
        if findings != known {
            Arc::make_mut(Arc::make_mut(turn).evidence.get_or_insert_default()).findings = findings;
        }
    }
}

/// Safe to print.
pub fn wipe_in_words(paths: &[impl AsRef<str>]) -> String {
    format!("Uncommitted work was wiped: {}", format::some_of(paths, 5))
}

fn finding_of(wipe: &Wipe) -> Finding {
    Finding {
        kind: FindingKind::WorkWiped,
        is_grave: true,
        call_id: wipe.by.call_id.clone(),
        agent: if let Author::Agent(key) = wipe.by.author { Some(key) } else { None },
        text: wipe_in_words(&wipe.paths).into(),
        path: None,
        line: None,
    }
}
