//! Takes all of a conversation's text out of an entry, for a session that the person keeps off the disk.

use super::{AgentEntry, Chooser, Payload, TurnEntry};
use crate::api::reply::Status;

const NOT_KEPT: &str = "(not kept)";

impl Payload {
    /// Every kind is named, so that a new one has to be thought about.
    pub fn remove_text(&mut self) {
        let mut texts: Vec<&mut String> = Vec::new();
        match self {
            Self::Turn(TurnEntry::Started { excerpt, .. }) => texts.push(excerpt),
            Self::Agent(AgentEntry::Started { description, .. }) => texts.push(description),
            Self::Agent(AgentEntry::Ended { description, .. }) => texts.extend(description),
            Self::Steer(steer) => {
                texts.push(&mut steer.excerpt);
                // A refusal can quote what it refused, and a rating the prompt.
                if steer.reply.status == Status::Failed || steer.action == "rate" {
                    texts.extend(&mut steer.reply.note);
                }
            }
            Self::Decision(decision) => {
                texts.push(&mut decision.excerpt);
                texts.extend(decision.questions.values_mut());
                texts.extend(&mut decision.error);
            }
            // The local rater gives the prompt's words as its reasons.
            Self::Effort(effort) if effort.chosen_by == Chooser::LocalRating => texts.push(&mut effort.reason),
            Self::Verdict(verdict) => {
                let lists = [&mut verdict.gaps, &mut verdict.shortcuts, &mut verdict.needs_approval, &mut verdict.next];
                texts.extend(lists.into_iter().flatten());
                texts.extend(verdict.evidence.iter_mut().map(|finding| &mut finding.text));
                texts.push(&mut verdict.goal);
            }
            Self::Wrong(wrong) => texts.extend(wrong.finding.as_mut().map(|finding| &mut finding.text)),
            Self::Rule(hit) => {
                hit.before.clear();
                hit.after.clear();
                texts.push(&mut hit.matched);
                texts.extend(&mut hit.path);
            }
            Self::Eval(cell) => {
                texts.push(&mut cell.excerpt);
                texts.extend(&mut cell.error);
            }
            Self::Verify(run) => {
                texts.push(&mut run.command);
                texts.extend(run.failed_tests.iter_mut().chain(&mut run.cause));
                texts.extend(run.changed.iter_mut().map(|file| &mut file.path));
            }
            Self::Ci(ci) => texts.extend(&mut ci.failed),
            // These hold figures and our own words.
            Self::Session(_)
            | Self::Turn(TurnEntry::Ended { .. })
            | Self::Notice(_)
            | Self::Effort(_)
            | Self::EffortMark(_)
            | Self::RuleOutcome(_)
            | Self::RulesLoaded(_)
            | Self::Compact(_)
            | Self::Context(_)
            | Self::Hold(_)
            | Self::UntilGreen(_)
            | Self::Resume(_)
            | Self::Skip(_)
            | Self::Failure(_) => {}
            // No companion logs these.
            Self::Run(_) | Self::Unknown { .. } => {}
        }
        for text in texts.into_iter().filter(|text| !text.is_empty()) {
            NOT_KEPT.clone_into(text);
        }
    }
}
