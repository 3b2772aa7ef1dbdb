//! What every mod may know of the session. The companion keeps it up; mods only read it.

use std::collections::VecDeque;
use std::path::PathBuf;

use super::roster::Roster;
use crate::api::log::Source;
use crate::api::socket::protocol::Gauges;
use crate::companion::bridge::protocol::{CallResult, HostEvent, Origin, StepRequest, Ticket, TurnId};
use crate::sys::clock::{MINUTE, Millis};
use crate::sys::config::Config;
use crate::sys::prices::{Prices, short_name};
use crate::sys::process::ProcessId;
use crate::sys::text::{self, format};

/// The first version seen to let a plugin's prompt enter a running turn, and a fork name its effort.
const RECENT: [u32; 3] = [2, 1, 358];

/// Begins a prompt id that is not known yet. The rest is the `uuid` of the prompt's record in the transcript.
pub const PROMPT_ROW: &str = "row:";

/// How Claude Code was started.
#[derive(Debug, Default)]
pub struct Launch {
    /// By an editor or a program that has a person in front of it.
    pub is_attended: bool,
    /// The flag or variable with which the person set an effort of their own.
    pub own_effort: Option<&'static str>,
    /// The model sends summaries of its reasoning, by a flag.
    pub asks_for_summaries: bool,
    /// The person keeps this session's text off the disk.
    pub keeps_no_text: bool,
    /// The person has allowed the mode that bypasses permissions.
    pub may_bypass: bool,
    /// The same for sessions that are signed in alike, and so share a subscription.
    pub sign_in: String,
}

#[derive(Debug, Default)]
pub struct World {
    pub now: Millis,
    pub config: Config,
    pub config_has_mistake: bool,
    pub prices: Prices,
    pub socket: PathBuf,
    pub saved: PathBuf,
    pub host: ProcessId,
    pub session_id: String,
    pub cwd: String,
    pub interactive: bool,
    pub launch: Launch,
    /// Managed settings are in force, and no `classic.*` hook has been heard.
    pub is_managed: bool,
    /// Started by `auto claude`: a turn gets a level even where the decision model may not be asked.
    pub is_auto: bool,
    pub claude_version: String,
    pub model: String,
    pub gauges: Gauges,
    pub roster: Roster,
    /// The main conversation's running turn, or its last.
    pub turn: Option<Turn>,
    /// Dollars that the mods have spent in this session.
    pub spent: f64,
    /// The session was resumed, and the log cannot be read for what they spent before.
    pub spend_is_unknown: bool,
    /// The environment variable of a provider with which no model keeps its cache over a change of effort.
    pub provider_flag: Option<&'static str>,
    /// Models that were seen to lose it.
    pub cache_losers: Vec<String>,
    /// The queue has a prompt that will go without another word from the person.
    pub queue_moves: bool,
    /// A limit in percent is near, in words.
    pub near_limit: Option<String>,
    pub local_zone: Option<jiff::tz::TimeZone>,
    cached: Option<Cached>,
    expected: VecDeque<Expected>,
    next_prompt_id: Option<String>,
}

#[derive(Clone, Debug)]
pub struct Turn {
    pub id: TurnId,
    pub prompt_id: Option<String>,
    pub source: Source,
    pub text: String,
    pub running: bool,
    /// A write has asked to interrupt it. It may still end by itself first.
    pub is_interrupted: bool,
}

/// What the last main response left in the prompt cache.
#[derive(Debug)]
struct Cached {
    model: String,
    time: Millis,
    tokens: u64,
}

/// A text that was submitted and has not begun a turn.
#[derive(Debug)]
struct Expected {
    text: String,
    source: Source,
    /// The call with which a mod submitted it.
    call: Option<Ticket>,
    /// It may yet begin one.
    waiting: bool,
}

/// As much of a submitted text as it takes to know it again.
fn start_of(text: &str) -> &str {
    text::head(text.trim(), 1_000)
}

impl World {
    pub fn running_turn(&self) -> Option<&Turn> {
        self.turn.as_ref().filter(|turn| turn.running)
    }

    /// The turn that an interrupt means. Without a prompt id, that is whichever runs.
    pub fn turn_to_interrupt(&self, prompt_id: Option<&str>) -> Result<&Turn, &'static str> {
        let turn = self.running_turn().ok_or("no turn is running")?;
        if prompt_id.is_some() && prompt_id != turn.prompt_id.as_deref() {
            return Err("that turn has ended, and another is running");
        }
        Ok(turn)
    }

    pub fn note_interrupt(&mut self, prompt_id: Option<&str>) {
        if self.turn_to_interrupt(prompt_id).is_ok()
            && let Some(turn) = &mut self.turn
        {
            turn.is_interrupted = true;
        }
    }

    /// Whether a write has asked to interrupt the running turn, or the last.
    pub fn is_interrupted(&self) -> bool {
        self.turn.as_ref().is_some_and(|turn| turn.is_interrupted)
    }

    pub fn zone(&self) -> jiff::tz::TimeZone {
        self.local_zone.clone().unwrap_or(jiff::tz::TimeZone::UTC)
    }

    pub fn prompt_id(&self) -> Option<String> {
        self.turn.as_ref()?.prompt_id.clone()
    }

    pub fn is_at_least(&self, version: [u32; 3]) -> bool {
        text::version_is_at_least(&self.claude_version, version)
    }

    pub fn is_recent(&self) -> bool {
        self.is_at_least(RECENT)
    }

    pub fn can_send_now(&self) -> bool {
        self.is_recent()
    }

    pub fn has_waiting_prompt(&self) -> bool {
        self.queue_moves || self.expects_prompt()
    }

    /// Whether Claude Code itself seems to hold a prompt of the person's.
    pub fn expects_prompt(&self) -> bool {
        self.expected.iter().any(|expected| expected.waiting && expected.source.is_persons())
    }

    pub fn is_attended(&self) -> bool {
        self.interactive || self.launch.is_attended
    }

    /// Whether mods may call a model or start a turn of their own accord here.
    pub fn may_run_unasked(&self) -> bool {
        self.is_attended() || self.config.spending.headless
    }

    pub fn spend_in_words(&self) -> String {
        format!(
            "The mods have spent {} of {}",
            format::dollars(self.spent),
            format::dollars(self.config.spending.budget_usd)
        )
    }

    pub fn over_budget(&self) -> Option<String> {
        if self.spend_is_unknown {
            return Some("the log cannot be read for what the mods have spent".to_owned());
        }
        let budget = self.config.spending.budget_usd;
        (self.spent >= budget)
            .then(|| format!("the mods' budget of {} for this session is spent", format::dollars(budget)))
    }

    /// Why a mod may not put a question to the decision model of its own accord, if it may not.
    pub fn decision_block(&self) -> Option<String> {
        if !self.may_run_unasked() {
            Some("the session is not interactive".to_owned())
        } else if !self.config.decision.enabled {
            Some("the decision model is off".to_owned())
        } else {
            self.near_limit.clone().or_else(|| self.over_budget())
        }
    }

    /// Why a change of effort would lose the prompt cache, if it would.
    pub fn cache_risk(&self) -> Option<String> {
        let model = short_name(&self.model);
        match self.provider_flag {
            Some(flag) => Some(format!("with {flag} a change of effort loses the prompt cache")),
            None if self.cache_losers.iter().any(|loser| loser == model) => {
                Some(format!("{model} lost its prompt cache after a change of effort"))
            }
            None if self.config.effort.cache_safe_models.iter().any(|safe| short_name(safe) == model) => None,
            None => Some(format!("{model} would lose its prompt cache on a change of effort")),
        }
    }

    /// Whether a fork can run at a low effort and still read the cache.
    pub fn cheap_fork(&self) -> bool {
        self.is_recent() && self.cache_risk().is_none()
    }

    pub fn cache_is_cold(&self) -> bool {
        let estimated = self.cached.as_ref().map(|cached| cached.time + 5 * MINUTE);
        estimated.max(self.gauges.cache_expires).is_some_and(|expires| expires <= self.now)
    }

    /// How much the next main request should find cached.
    pub fn cached_tokens(&self) -> Option<u64> {
        let cached = self.cached.as_ref()?;
        if cached.model == self.model && !self.cache_is_cold() { Some(cached.tokens) } else { None }
    }

    pub fn enter_session(&mut self, session_id: &str) {
        self.session_id = session_id.to_owned();
        self.turn = None;
        self.cached = None;
        self.gauges = Gauges::default();
        self.spent = 0.0;
    }

    pub fn expect(&mut self, text: &str, source: Source, call: Option<Ticket>) {
        self.expected.push_back(Expected { text: start_of(text).to_owned(), source, call, waiting: true });
        // Some never begin a turn: they enter a running one, or are taken back.
        if self.expected.len() > 16 {
            self.expected.pop_front();
        }
    }

    pub fn observe(&mut self, event: &HostEvent) {
        self.roster.observe(event, self.launch.keeps_no_text);
        match event {
            HostEvent::Hello { cwd, interactive, version, model, turn_id, prompt_id, managed, .. } => {
                self.is_managed |= managed;
                self.cwd.clone_from(cwd);
                self.claude_version.clone_from(version);
                self.model.clone_from(model);
                self.interactive = *interactive;
                let turn = |id| Turn {
                    id,
                    prompt_id: prompt_id.clone(),
                    source: Source::Other,
                    text: String::new(),
                    running: true,
                    is_interrupted: false,
                };
                self.turn = turn_id.clone().map(turn);
            }
            HostEvent::Submitted { text, origin: Origin::Other } if self.has_submitted(text) => {}
            HostEvent::Submitted { text, origin } => {
                let source = match origin {
                    Origin::Composer | Origin::Sdk | Origin::Bridge => Source::Typed,
                    Origin::TaskNotification => Source::Notification,
                    Origin::Other => Source::Other,
                };
                self.expect(text, source, None);
            }
            HostEvent::Done { ticket, result: CallResult::Failed { .. } } => {
                self.expected.retain(|expected| expected.call != Some(*ticket));
            }
            HostEvent::Prompt { prompt_id, text, .. } => {
                self.is_managed = false;
                self.next_prompt_id.clone_from(prompt_id);
                if let Some(index) = self.find_expected(text) {
                    self.expected[index].waiting = false;
                }
            }
            HostEvent::TurnStarted { turn_id, text, prompt_id, row_id } => {
                let announced = self.next_prompt_id.take();
                let prompt_id =
                    prompt_id.clone().or(announced).or(row_id.as_ref().map(|row| format!("{PROMPT_ROW}{row}")));
                let source = self.take_expected(text);
                self.turn = Some(Turn {
                    id: turn_id.clone(),
                    prompt_id,
                    source,
                    text: text.clone(),
                    running: true,
                    is_interrupted: false,
                });
            }
            HostEvent::TurnEnded { turn_id, .. } => {
                if let Some(turn) = &mut self.turn
                    && turn.id == *turn_id
                {
                    turn.running = false;
                }
            }
            HostEvent::Step(StepRequest { agent_id: None, model, .. }) => self.model.clone_from(model),
            HostEvent::StepDone { agent_id: None, usage: Some(usage), .. } => {
                self.cached =
                    Some(Cached { model: self.model.clone(), time: self.now, tokens: usage.prompt() - usage.input });
            }
            HostEvent::Measured { model, gauges, cwd } => {
                self.model.clone_from(model);
                self.gauges = gauges.clone();
                if let Some(cwd) = cwd {
                    self.cwd.clone_from(cwd);
                }
            }
            _ => {}
        }
    }

    /// The transcript has given the id that a stand-in stood for.
    pub fn learn_prompt_id(&mut self, stand_in: &str, prompt_id: Option<String>) {
        if let Some(turn) = &mut self.turn
            && turn.prompt_id.as_deref() == Some(stand_in)
        {
            turn.prompt_id = prompt_id;
        }
    }

    /// Whether a mod has submitted this text, and it has not entered the conversation yet.
    fn has_submitted(&self, text: &str) -> bool {
        self.expected
            .iter()
            .any(|expected| expected.call.is_some() && expected.waiting && expected.text == start_of(text))
    }

    /// Who submitted the text that now begins a turn.
    fn take_expected(&mut self, text: &str) -> Source {
        let Some(expected) = self.find_expected(text).and_then(|index| self.expected.remove(index)) else {
            return Source::Other;
        };
        if expected.source == Source::Typed {
            // The person's other texts were taken back.
            for other in self.expected.iter_mut().filter(|other| other.source == Source::Typed) {
                other.waiting = false;
            }
        }
        expected.source
    }

    fn find_expected(&self, text: &str) -> Option<usize> {
        let same = self.expected.iter().rposition(|expected| expected.text == text.trim());
        // Claude Code, or another plugin, may have put something around it.
        same.or_else(|| {
            self.expected.iter().rposition(|expected| !expected.text.is_empty() && text.contains(&expected.text))
        })
    }
}
