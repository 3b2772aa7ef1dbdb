//! The steps that a mod keeps waiting before their request. The log gets the beginning and the end of each wait.

use std::collections::BTreeMap;

use super::costs::Loop;
use super::{Out, World};
use crate::api::log::{HoldCause, HoldEntry, Payload, Phase};
use crate::companion::bridge::hold::{Ask, Hold};
use crate::companion::bridge::protocol::ClearanceAnswer;
use crate::sys::clock::{DAY, Millis};

/// Only the person ends such a wait.
const UNENDING: Millis = 365 * DAY;

#[derive(Default)]
pub struct HeldSteps(BTreeMap<Loop, Held>);

struct Held {
    _hook: Hold<ClearanceAnswer>,
    entry: HoldEntry,
}

/// Once it is let go the step asks anew, since another mod may have found a reason meanwhile.
pub fn keep_waiting(ask: &Ask<ClearanceAnswer>) -> Hold<ClearanceAnswer> {
    ask.answer(|answer| answer.ask_again = true);
    ask.hold(UNENDING)
}

impl HeldSteps {
    pub fn has(&self, whose: &Loop) -> bool {
        self.0.contains_key(whose)
    }

    pub fn hold(
        &mut self,
        whose: &Loop,
        ask: &Ask<ClearanceAnswer>,
        cause: HoldCause,
        reason: String,
        world: &World,
        out: &mut Out,
    ) {
        let entry = HoldEntry { event: Phase::Started, cause, reason };
        if !self.0.contains_key(whose) {
            out.log(world, whose.as_deref(), Payload::Hold(entry.clone()));
        }
        self.0.insert(whose.clone(), Held { _hook: keep_waiting(ask), entry });
    }

    /// `may_go` is given each loop, and the reason that it is held for.
    pub fn release(&mut self, may_go: impl Fn(&Loop, &str) -> bool, world: &World, out: &mut Out) {
        for (whose, held) in self.0.extract_if(.., |whose, held| may_go(whose, &held.entry.reason)) {
            out.log(world, whose.as_deref(), Payload::Hold(HoldEntry { event: Phase::Ended, ..held.entry }));
        }
    }

    pub fn reasons(&self) -> impl Iterator<Item = &str> {
        self.0.values().map(|held| held.entry.reason.as_str())
    }
}
