//! What the keys do that act on the followed session. Each is a pure function, which gives a request or says why not.

use std::collections::HashSet;

use super::state::awaited::Awaited;
use super::state::composer::{Intent, Recipient};
use super::state::effect::{Effect, Rerun};
use super::state::request::{Attempt, Choice, Dialog, Request};
use super::state::shared::Shared;
use super::state::{broadcast, letters};
use super::widgets::key_table::Verb;
use super::{holding, steps, verifying};
use crate::api::log::{Direction, EffortMark};
use crate::api::socket::protocol::{Action, Live, PinScope};
use crate::api::socket::steering::HOW_TO_PERMIT;
use crate::session::changes::quote::Quote;
use crate::session::evidence::standing;
use crate::session::fleet::attention::Need;
use crate::session::fleet::{Card, Summary};
use crate::session::host::Status;
use crate::session::target::Found;
use crate::session::turns::state::State;
use crate::session::{Agent, Origin, Session, Source, Turn};
use crate::sys::config::{Method, Switch};
use crate::sys::level::Level;
use crate::sys::text::format;

const LEVEL_KEYS: [char; 5] = ['l', 'm', 'h', 'x', 'M'];

/// What a pane's selection stands for.
#[derive(Clone, Default)]
pub struct Aim<'a> {
    pub turn: Option<&'a Turn>,
    pub agent: Option<&'a Agent>,
    /// The text that its detail shows.
    pub body: Option<Source>,
    pub is_growing: bool,
    /// The lines that are selected in a diff, or the one under its cursor.
    pub quote: Option<Quote>,
    /// A changed file's absolute path.
    pub file: Option<&'a std::sync::Arc<str>>,
}

impl Aim<'_> {
    pub fn recipient(&self, shared: &Shared) -> Recipient {
        let agent_id = self.agent.and_then(|agent| agent.id.as_deref()).map(str::to_owned);
        Recipient { agent_id, ..shared.main_conversation() }
    }
}

/// `None` for a verb that is no command. `steps_shown` says whether the verdict's next steps are on screen, whole.
pub fn run(verb: Verb, aim: &Aim<'_>, shared: &Shared, steps_shown: bool) -> Option<Attempt> {
    Some(match verb {
        Verb::Send => send(aim, shared),
        Verb::Stop => stop(aim, shared),
        Verb::SendAll => broadcast::open(shared),
        Verb::NewAgent => shared.may_write().map(|()| Request::NewAgent),
        Verb::Effort => effort_menu(shared),
        Verb::TooHigh => mark_effort(Direction::TooHigh, aim, shared),
        Verb::TooLow => mark_effort(Direction::TooLow, aim, shared),
        Verb::Compact => compact_menu(shared),
        Verb::Pause => holding::pause(aim.agent, shared),
        Verb::Limits => holding::limits_menu(shared),
        Verb::Mods => mods_menu(shared),
        Verb::Rate => Ok(Request::intent(Intent::Rate)),
        Verb::ReloadRules => Ok(Request::Write(Action::ReloadRules)),
        Verb::EditRule => Err("select a rule, a hit or a changed file first".to_owned()),
        Verb::Reviewed => Err("select a changed file first".to_owned()),
        Verb::PreviousHunk | Verb::Select | Verb::Comment => Err("open a changed file first".to_owned()),
        Verb::SendComments => letters::ask_to_send(shared),
        Verb::Permission => review(shared),
        Verb::Release => release_queue(shared),
        Verb::Sooner | Verb::Later => Err("select a prompt in the queue first".to_owned()),
        Verb::FirstStep | Verb::SecondStep | Verb::BackOut => steps::take(verb, shared, steps_shown),
        Verb::EditFirstStep => steps::edit(Verb::FirstStep, shared),
        Verb::EditSecondStep => steps::edit(Verb::SecondStep, shared),
        Verb::Verify => verifying::run(shared),
        Verb::ChooseCheck => verifying::choose(shared),
        Verb::UntilGreen => verifying::until_green(shared),
        Verb::Dismiss => Ok(dismiss(shared)),
        Verb::Verdict => return ask_for_verdict(aim, shared),
        Verb::Wrong => Err("go to the verdict first".to_owned()),
        Verb::Jump => jump(aim),
        Verb::CatchUp => catch_up(shared),
        Verb::Copy | Verb::CopyAll => copy(aim, verb == Verb::CopyAll),
        Verb::NextNeed => Ok(next_need(shared)),
        Verb::Pane => Ok(own_pane(shared)),
        _ => return None,
    })
}

fn send(aim: &Aim<'_>, shared: &Shared) -> Attempt {
    if aim.agent.is_some_and(|agent| agent.id.is_none()) {
        return Err(holding::NO_ID.to_owned());
    }
    // What is typed now is meant as the answer. As a prompt it would wait, and run after the turn.
    if aim.agent.is_none()
        && let Some(questions @ Awaited::Questions { .. }) = Awaited::of(shared)
    {
        return Ok(Request::WriteAnswer(questions));
    }
    shared.may_write()?;
    Ok(Request::Compose(aim.recipient(shared), String::new()))
}

pub fn stop(aim: &Aim<'_>, shared: &Shared) -> Attempt {
    shared.may_write()?;
    if let Some(agent) = aim.agent {
        let action = Action::Stop { agent_id: holding::running_id(agent)? };
        return Ok(Request::Ask(Dialog::confirm("Stop this agent?", &agent.description, "Stop it", action)));
    }
    if shared.live().is_some_and(|live| !live.working && verifying::is_under_way(live)) {
        return Ok(Request::Write(Action::StopVerify));
    }
    let live = shared.live().filter(|live| live.working).ok_or("no turn is running")?;
    let turn = live.prompt_id.as_deref().and_then(|id| shared.session()?.turn_of_prompt(id));
    let action = Action::Interrupt { prompt_id: live.prompt_id.clone() };
    Ok(Request::Ask(Dialog::confirm(
        "Interrupt the turn?",
        turn.map_or("", |turn| &turn.prompt),
        "Interrupt it",
        action,
    )))
}

fn release_queue(shared: &Shared) -> Attempt {
    shared.may_write()?;
    shared.queue_held().ok_or("the queue is not held")?;
    Ok(Request::Write(Action::ReleaseQueue))
}

fn effort_menu(shared: &Shared) -> Attempt {
    shared.may_write()?;
    let live = shared.live().ok_or("not connected yet")?;
    let scope = |key, words: &str, scope, pin: Option<Level>| {
        let label = pin.map_or_else(|| words.to_owned(), |level| format!("{words} (now {level})"));
        Choice::new(key, label, Request::Ask(levels(words, scope, live)))
    };
    let model = live.pins.agent_model.as_ref().map(|model| format!(" (now {model})")).unwrap_or_default();
    let choices = vec![
        scope('n', "The next turn", PinScope::Next, live.pins.next),
        scope('s', "The session", PinScope::Session, live.pins.session),
        scope('a', "Agents from now on", PinScope::Agents, live.pins.agents),
        Choice::new('m', format!("The model of those agents{model}"), Request::intent(Intent::AgentModel)),
    ];
    Ok(Request::Ask(Dialog::new("Pin the effort of", "", choices)))
}

fn levels(title: &str, scope: PinScope, live: &Live) -> Dialog {
    // A new agent has no cache to lose.
    let warning = live.cache_risk.as_ref().filter(|_| scope != PinScope::Agents);
    let warning = warning.map(|risk| format!("! {risk}. The whole context is then paid for again."));
    let pin = |key, label: &str, level| Choice::new(key, label, Request::Write(Action::Pin { scope, level }));
    let choices = Level::ALL.into_iter().zip(LEVEL_KEYS).map(|(level, key)| pin(key, level.name(), Some(level)));
    Dialog::new(title, warning.unwrap_or_default(), choices.chain([pin('a', "auto: no pin", None)]).collect())
}

fn mark_effort(direction: Direction, aim: &Aim<'_>, shared: &Shared) -> Attempt {
    let turn = aim.turn.ok_or("select a turn first")?;
    let level = turn.work.effort.as_ref().and_then(|effort| effort.level()).ok_or("this turn has no effort level")?;
    let prompt_id = turn.prompt_id.as_deref().ok_or("this turn's prompt has no id")?.to_owned();
    shared.may_write()?;
    let action = Action::MarkEffort { prompt_id, mark: EffortMark { level, direction } };
    Ok(match offer_to_rerun(turn, level.up(), shared) {
        Some(dialog) if direction == Direction::TooLow && level < Level::Max => Request::WriteAndAsk(action, dialog),
        _ => Request::Write(action),
    })
}

/// Not while a turn runs: a prompt that waits behind it would take the pin.
fn offer_to_rerun(turn: &Turn, level: Level, shared: &Shared) -> Option<Dialog> {
    let live = shared.live()?;
    if live.working || !matches!(turn.origin, Origin::Human | Origin::Plugin) {
        return None;
    }
    let session = shared.session()?;
    let rerun = Rerun {
        socket: shared.history.socket()?.into(),
        session_id: session.id.clone(),
        source: session.source_of(turn),
        level,
    };
    let choices = vec![
        Choice::new('y', format!("Send it again at {level}"), Request::Effect(Effect::Rerun(rerun))),
        Choice::new('n', "Leave it", Request::Nothing),
    ];
    let text = match &live.cache_risk {
        Some(risk) => format!("! {risk}.\n{}", turn.prompt),
        None => turn.prompt.to_string(),
    };
    Some(Dialog::new("Run it again one level up?", text, choices))
}

fn compact_menu(shared: &Shared) -> Attempt {
    shared.may_write()?;
    if shared.live().is_some_and(|live| live.working) {
        return Err("the session is busy; compact it when it is idle".to_owned());
    }
    let choice = |key, label, method| Choice::new(key, label, Request::Write(Action::Compact { method, focus: None }));
    let choices = vec![
        choice('s', "Shake: move old outputs to files; free", Method::Shake),
        choice('h', "Handoff: go on from a document", Method::Handoff),
        choice('n', "Native: Claude Code's own summary", Method::Native),
    ];
    Ok(Request::Ask(Dialog::new("Compact", "", choices)))
}

fn mods_menu(shared: &Shared) -> Attempt {
    shared.may_write()?;
    let choice = |(name, key): (Switch, char)| {
        let on = name.is_on(&shared.settings.config);
        let label = format!("{}  {}", if on { "● on " } else { "○ off" }, name.about().title);
        Choice::new(key, label, Request::Write(Action::Switch { name, enabled: !on }))
    };
    let choices = Switch::ALL.into_iter().zip('1'..='9').map(choice).collect();
    Ok(Request::Ask(Dialog::new("Mods", "A change holds for all sessions, and is saved.", choices)))
}

fn review(shared: &Shared) -> Attempt {
    match Awaited::of(shared) {
        Some(permission @ Awaited::Permission(_)) => {
            shared.may_write()?;
            return Ok(Request::Review(permission));
        }
        Some(readable) => return Ok(Request::Review(readable)),
        None if let Some(need) = holding::own_loop(shared) => return break_loop(need, shared),
        None => {}
    }
    if let Some(policy) = shared.policy() {
        return Err(policy);
    }
    if let Some(Status::Waiting(_)) = shared.followed.host.as_ref().map(|host| &host.status)
        && let Err(cause) = shared.may_write()
    {
        return Err(format!("read and answer it in Claude Code: {cause}"));
    }
    let is_waiting = matches!(shared.state().0, State::Waiting(_));
    if is_waiting && !shared.settings.config.permissions.answer_from_panel {
        return Err(HOW_TO_PERMIT.to_owned());
    }
    shared.may_write()?;
    Err("no permission prompt, question or plan is open".to_owned())
}

fn dismiss(shared: &Shared) -> Request {
    let work = shared.open_standing().filter(|standing| !standing.is_empty()).map(|standing| standing.turn.at);
    if shared.offer_is_armed() && (work.is_some() || shared.offer().is_some()) {
        Request::Hide(work)
    } else {
        Request::Nothing
    }
}

/// `None` where the turn has something to show, so that the key goes to the band.
fn ask_for_verdict(aim: &Aim<'_>, shared: &Shared) -> Option<Attempt> {
    let turn = aim.turn.or_else(|| standing::last_work(shared.session()?));
    let has_something = turn.and_then(|turn| shared.standing(turn)).is_some_and(|standing| !standing.is_empty());
    (!has_something).then(|| check(turn, shared))
}

pub fn check(turn: Option<&Turn>, shared: &Shared) -> Attempt {
    if turn.is_none() || turn != shared.session().and_then(standing::last_work) {
        return Err("this turn has no verdict".to_owned());
    }
    shared.may_write()?;
    let excess = shared.live().and_then(|live| live.check_over_budget_usd).map(format::dollars);
    let text = match &excess {
        Some(cost) => format!("A check would cost about {cost}, and take the mods past their budget."),
        None => "It has no verdict. A check costs one call of the session's model.".to_owned(),
    };
    Ok(Request::Ask(Dialog::confirm(
        "Check this turn?",
        &text,
        "Check it",
        Action::Check { over_budget: excess.is_some() },
    )))
}

fn catch_up(shared: &Shared) -> Attempt {
    let first =
        shared.unseen().and_then(|unseen| unseen.turns.first()).ok_or("nothing is new since you last looked")?;
    Ok(Request::Show { pane: Verb::Turns, row: first.at, opened: false })
}

fn jump(aim: &Aim<'_>) -> Attempt {
    let turn = aim.turn.ok_or("this belongs to no turn in the transcript")?;
    Ok(Request::Show { pane: Verb::Turns, row: turn.at, opened: false })
}

fn copy(aim: &Aim<'_>, whole: bool) -> Attempt {
    if let Some(quote) = &aim.quote {
        return Ok(Request::copy(quote.text()));
    }
    let source = aim.body.clone().ok_or("there is nothing to copy")?;
    Ok(Request::Effect(Effect::CopyBody { source, whole }))
}

pub fn follow(card: &Card) -> Request {
    Request::GoTo(Found { id: card.id.clone(), path: card.path.clone() }, None)
}

/// Goes round the sessions in the queue's order.
fn next_need(shared: &Shared) -> Request {
    let mut seen = HashSet::new();
    let cards = shared.fleet.queue.iter().map(|waiting| &*waiting.card);
    let sessions: Vec<&Card> = cards.filter(|card| seen.insert(&card.id)).collect();
    let own_place = sessions.iter().position(|card| Some(&card.id) == shared.followed.id.as_ref());
    match sessions.get(own_place.map_or(0, |place| place + 1)).or(sessions.first()) {
        Some(card) => follow(card),
        None => Request::Say("no session needs you".to_owned()),
    }
}

fn own_pane(shared: &Shared) -> Request {
    let ended = |session: &Session| Card { id: session.id.clone(), summary: Summary::of(session), ..Card::default() };
    shared.own_card().or(shared.session().map(ended)).map_or(Request::Nothing, |card| go_to_pane(&card))
}

pub fn go_to_pane(card: &Card) -> Request {
    if let Some(host) = &card.host {
        return Request::Effect(Effect::ShowPane(host.terminal().pid));
    }
    let command = card.resume_command();
    let copy = Choice::new('y', "Copy it", Request::copy(&command));
    Request::Ask(Dialog::new("It has ended. To resume it", command, vec![copy]))
}

fn break_loop(need: &Need, shared: &Shared) -> Attempt {
    let aim = Aim { agent: need.agent.and_then(|key| shared.session()?.agent_with_key(key)), ..Aim::default() };
    let choices = vec![
        Choice::new('s', "Write to it", Request::Compose(aim.recipient(shared), String::new())),
        Choice::new('P', "Pause it, or let it go on", holding::pause(aim.agent, shared)?),
        Choice::new('x', "Stop it", stop(&aim, shared)?),
    ];
    Ok(Request::Ask(Dialog::new("It is in a loop", &*need.detail, choices)))
}
