//! What the keys do that run the project's check, choose it and stop it.

use super::state::composer::{Intent, Recipient};
use super::state::effect::Effect;
use super::state::request::{Attempt, Choice, Dialog, Request};
use super::state::shared::Shared;
use super::widgets::key_table::Verb;
use crate::api::log::Stage;
use crate::api::socket::protocol::{Action, Live};

fn linked(shared: &Shared) -> Result<&Live, String> {
    shared.may_write()?;
    shared.live().ok_or_else(|| "not connected yet".to_owned())
}

pub fn is_under_way(live: &Live) -> bool {
    live.until_green.is_some() || live.verification.as_ref().is_some_and(|it| it.run.outcome == Stage::Running)
}

pub fn run(shared: &Shared) -> Attempt {
    let live = linked(shared)?;
    if is_under_way(live) {
        let choices = vec![
            Choice::new('o', "Show its output", Request::Open(Verb::CheckOutput)),
            Choice::new('x', "Stop it", Request::Write(Action::StopVerify)),
        ];
        return Ok(Request::Ask(Dialog::new("The check is under way", "", choices)));
    }
    match live.project_check {
        Some(_) => Ok(Request::Write(Action::Verify { command: None, automatic: None })),
        None => choose(shared),
    }
}

pub fn until_green(shared: &Shared) -> Attempt {
    linked(shared)?.project_check.as_ref().ok_or("this project has no check yet; verify first")?;
    Ok(Request::Write(Action::UntilGreen { attempts: None }))
}

/// `offer` follows, once the project's sessions have been read.
pub fn choose(shared: &Shared) -> Attempt {
    linked(shared)?;
    Ok(Request::Effect(Effect::FindChecks(shared.followed.session.clone())))
}

/// The lines are an agent's, so each is shown whole, and none is under Enter.
pub fn offer(lines: Vec<String>, shared: &Shared) -> Attempt {
    let known = linked(shared)?.project_check.as_ref();
    let recipient = Recipient { intent: Some(Intent::Verify), ..Recipient::default() };
    let mut choices = vec![Choice::new('t', "Type a command", Request::Compose(recipient, String::new()))];
    let mut text = "It runs code that the model wrote, in Claude Code's sandbox if that is on.\n".to_owned();
    if let Some(known) = known {
        text += &format!("\nNow: {}\n", known.command);
        let label = if known.automatic { "Stop running it by itself" } else { "Also run it after each piece of work" };
        choices.push(Choice::new(
            'a',
            label,
            Request::Write(Action::Verify { command: None, automatic: Some(!known.automatic) }),
        ));
    }
    for (line, key) in lines.into_iter().zip('1'..='5') {
        text += &format!("\n{key}  {line}");
        choices.push(Choice::new(
            key,
            format!("Run {line}"),
            Request::Write(Action::Verify { command: Some(line), automatic: None }),
        ));
    }
    Ok(Request::Ask(Dialog {
        must_be_read: true,
        ..Dialog::new("Which command checks this project?", text.trim_end(), choices)
    }))
}
