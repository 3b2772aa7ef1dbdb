//! Follows each hit until it is clear whether the model complied or tried again, and logs which.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::api::log::{Payload, RuleEntry, RuleOutcomeEntry, Sequel};
use crate::companion::bridge::protocol::EndReason;
use crate::companion::framework::{Out, World};
use crate::sys::clock::Millis;

/// The hits that have no outcome yet. `None` as an agent's id is the main conversation.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Sequels(Vec<OpenHit>);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct OpenHit {
    rule: String,
    file: PathBuf,
    time: Millis,
    prompt_id: Option<String>,
    agent_id: Option<String>,
    /// A request has gone out since. Until then, what the model does was decided before it was told.
    is_heard: bool,
}

impl Sequels {
    pub fn open(
        &mut self,
        hit: &RuleEntry,
        prompt_id: Option<String>,
        agent_id: Option<&str>,
        world: &World,
        out: &mut Out,
    ) {
        // A question is put after the run, and as a rule only once, so nothing would tell that the model tried again.
        if hit.probability.is_some() {
            return;
        }
        self.matched(&hit.rule, agent_id, world, out);
        self.0.push(OpenHit {
            rule: hit.rule.clone(),
            file: hit.file.clone(),
            time: world.now,
            prompt_id,
            agent_id: agent_id.map(str::to_owned),
            is_heard: false,
        });
    }

    pub fn step_begun(&mut self, agent_id: Option<&str>) {
        for hit in self.0.iter_mut().filter(|hit| hit.agent_id.as_deref() == agent_id) {
            hit.is_heard = true;
        }
    }

    /// Whether or not the rule may fire again by now.
    pub fn matched(&mut self, rule: &str, agent_id: Option<&str>, world: &World, out: &mut Out) {
        for hit in self.0.extract_if(.., |hit| hit.is_heard && hit.rule == rule && hit.agent_id.as_deref() == agent_id)
        {
            hit.close(Sequel::TriedAgain, world, out);
        }
    }

    /// A reminder of the main conversation's last words is heard in its next turn, so that hit stays open.
    pub fn run_ended(&mut self, agent_id: Option<&str>, reason: &EndReason, world: &World, out: &mut Out) {
        let is_over = |hit: &mut OpenHit| hit.agent_id.as_deref() == agent_id && (hit.is_heard || agent_id.is_some());
        for hit in self.0.extract_if(.., is_over) {
            if hit.is_heard && *reason == EndReason::Answer {
                hit.close(Sequel::Complied, world, out);
            }
        }
    }

    /// A rule that is no longer matched cannot tell what the model does.
    pub fn keep_only(&mut self, is_in_force: impl Fn(&str) -> bool) {
        self.0.retain(|hit| is_in_force(&hit.rule));
    }
}

impl OpenHit {
    fn close(self, outcome: Sequel, world: &World, out: &mut Out) {
        let entry = RuleOutcomeEntry { rule: self.rule, file: self.file, hit_time_ms: self.time, outcome };
        out.log_under(world, self.prompt_id, self.agent_id.as_deref(), Payload::RuleOutcome(entry));
    }
}
