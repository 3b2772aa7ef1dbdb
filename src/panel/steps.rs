//! The steps that the band offers, and what their keys do.

use super::state::letters::in_a_sentence;
use super::state::request::{Attempt, Dialog, Request};
use super::state::shared::Shared;
use super::widgets::key_table::Verb;
use crate::api::log::{Stage, VerifyEntry};
use crate::api::socket::protocol::Action;
use crate::api::socket::undo::{Reversal, Undo};
use crate::session::evidence::standing::{self, Source};

#[derive(Debug, PartialEq)]
pub struct Step {
    pub key: Verb,
    pub words: String,
    deed: Deed,
}

#[derive(Debug, PartialEq)]
enum Deed {
    /// The words go out as the person's own prompt.
    Prompt(Action),
    Write(Action),
    Undo(Undo),
}

fn step(key: Verb, words: impl Into<String>, deed: Deed) -> Step {
    Step { key, words: words.into(), deed }
}

/// A wipe comes first, then a failure that we measured, then the supervisor's offer, and then any other alarm.
pub fn offered(shared: &Shared) -> Vec<Step> {
    if let Some(wipe) = shared.open_wipe() {
        let undo = Undo { call_id: Some(wipe.by.call_id.to_string()), wiped: true, uncertain: true, ..Undo::default() };
        return vec![step(Verb::FirstStep, "Restore it", Deed::Undo(undo))];
    }
    let standing = shared.open_standing();
    let live = shared.live();
    let is_verifying =
        live.is_some_and(|live| live.verification.as_ref().is_some_and(|it| it.run.outcome == Stage::Running));
    if is_verifying || live.is_some_and(|live| live.until_green.is_some()) {
        return Vec::new();
    }
    match standing.as_ref().and_then(|standing| standing.failures.first()).map(|failure| failure.source) {
        Some(Source::Verify(run)) if shared.may_write().is_ok() || shared.is_demo => return after_failure(run, shared),
        Some(Source::Ci) if let Some(ci) = live.and_then(|live| live.ci.as_ref()) => {
            return vec![step(Verb::FirstStep, "Send its log to main", Deed::Write(send(None, ci.plea())))];
        }
        _ => {}
    }
    if let Some(offer) = shared.offer() {
        let keys = [Verb::FirstStep, Verb::SecondStep].into_iter().enumerate();
        let taken = |index| Deed::Prompt(Action::TakeStep { offer: offer.id, step: index });
        return keys.zip(&offer.verdict.next).map(|((index, key), words)| step(key, words, taken(index))).collect();
    }
    let standing = standing.filter(|standing| shared.may_write().is_ok() && !shared.is_running(standing.turn));
    let words = standing.as_ref().and_then(|standing| standing.spoiler()).map(standing::next_step);
    Vec::from_iter(words.map(|words| step(Verb::FirstStep, &words, Deed::Prompt(send(None, words.clone())))))
}

fn send(agent_id: Option<&str>, text: String) -> Action {
    Action::Send { agent_id: agent_id.map(str::to_owned), text, now: false }
}

fn after_failure(run: &VerifyEntry, shared: &Shared) -> Vec<Step> {
    let Some(verification) = shared.verification() else { return Vec::new() };
    let suspect = run.suspects.first();
    let agent_id = suspect.map(String::as_str).filter(|id| shared.session().is_some_and(|it| it.agent(id).is_some()));
    let name = in_a_sentence(agent_id, shared);
    let mut steps =
        vec![step(Verb::FirstStep, format!("Send it to {name}"), Deed::Write(send(agent_id, verification.plea())))];
    if shared.live().is_some_and(|live| !live.working) {
        steps.push(step(
            Verb::SecondStep,
            "Keep going until it passes",
            Deed::Write(Action::UntilGreen { attempts: None }),
        ));
    }
    if let Some(suspect) = suspect.filter(|_| run.passed_at.is_some()) {
        let undo = Undo { agent_id: Some(suspect.clone()), since: run.passed_at, ..Undo::default() };
        steps.push(step(Verb::BackOut, format!("Undo what {name} changed since"), Deed::Undo(undo)));
    }
    steps
}

fn find(key: Verb, shared: &Shared) -> Result<Step, String> {
    let found = offered(shared).into_iter().find(|step| step.key == key);
    found.ok_or_else(|| shared.may_write().err().unwrap_or_else(|| "there is no such next step".to_owned()))
}

/// `is_shown` says whether the steps are on screen, whole.
pub fn take(key: Verb, shared: &Shared, is_shown: bool) -> Attempt {
    let Step { words, deed, .. } = find(key, shared)?;
    let action = match deed {
        Deed::Undo(undo) => return Ok(Request::Reverse(Reversal::Undo(undo))),
        Deed::Prompt(action) | Deed::Write(action) => action,
    };
    shared.may_write()?;
    if !shared.offer_is_armed() {
        return Ok(Request::Nothing);
    }
    if is_shown {
        return Ok(Request::Write(action));
    }
    // It goes out in the person's name, so they must have been able to read all of it.
    Ok(Request::Ask(Dialog {
        must_be_read: true,
        ..Dialog::confirm("Send this next step?", &words, "Send it", action)
    }))
}

pub fn edit(key: Verb, shared: &Shared) -> Attempt {
    let Step { words, deed: Deed::Prompt(_), .. } = find(key, shared)? else {
        return Err("this step is no prompt".to_owned());
    };
    shared.may_write()?;
    Ok(if shared.offer_is_armed() { Request::Compose(shared.main_conversation(), words) } else { Request::Nothing })
}
