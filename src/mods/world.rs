//! What every mod may know of the session. The companion keeps it up; mods only read it.

use std::collections::VecDeque;
use std::path::PathBuf;

use crate::bridge::protocol::HostEvent;
use crate::clock::Millis;
use crate::config::Config;
use crate::control::protocol::Gauges;
use crate::log::Source;
use crate::process::ProcessId;

/// The first version seen to let a plugin's prompt enter a running turn.
const SENDS_NOW: [u32; 3] = [2, 1, 358];

#[derive(Debug, Default)]
pub struct World {
    pub now: Millis,
    pub config: Config,
    pub socket: PathBuf,
    pub host: ProcessId,
    pub session_id: String,
    pub cwd: String,
    pub interactive: bool,
    pub claude_version: String,
    pub model: String,
    pub gauges: Gauges,
    /// The main conversation's running turn, or its last.
    pub turn: Option<Turn>,
    /// Submitted texts that have not begun a turn yet, and who they came from.
    expected: VecDeque<(String, Source)>,
    next_prompt_id: Option<String>,
}

#[derive(Clone, Debug)]
pub struct Turn {
    pub id: String,
    pub prompt_id: Option<String>,
    pub source: Source,
    pub running: bool,
}

impl World {
    pub fn running_turn(&self) -> Option<&Turn> {
        self.turn.as_ref().filter(|turn| turn.running)
    }

    pub fn prompt_id(&self) -> Option<String> {
        self.turn.as_ref()?.prompt_id.clone()
    }

    pub fn is_at_least(&self, version: [u32; 3]) -> bool {
        crate::text::version_is_at_least(&self.claude_version, version)
    }

    pub fn can_send_now(&self) -> bool {
        self.is_at_least(SENDS_NOW)
    }

    pub fn enter_session(&mut self, session_id: &str) {
        if !self.session_id.is_empty() {
            self.turn = None;
        }
        self.session_id = session_id.to_owned();
        self.gauges = Gauges::default();
    }

    pub fn expect(&mut self, text: &str, source: Source) {
        self.expected.push_back((text.trim().to_owned(), source));
        // Some never begin a turn: they enter a running one, or are taken back.
        if self.expected.len() > 16 {
            self.expected.pop_front();
        }
    }

    pub fn observe(&mut self, event: &HostEvent) {
        match event {
            HostEvent::Hello { cwd, interactive, version, model, turn_id, prompt_id } => {
                (self.cwd, self.claude_version, self.model) = (cwd.clone(), version.clone(), model.clone());
                self.interactive = *interactive;
                self.turn = turn_id.clone().map(|id| Turn {
                    id,
                    prompt_id: prompt_id.clone(),
                    source: Source::Other,
                    running: true,
                });
            }
            HostEvent::Submitted { text, origin } => self.expect(
                text,
                match origin.as_str() {
                    "composer" | "sdk" | "bridge" => Source::Typed,
                    "task-notification" => Source::Notification,
                    _ => Source::Other,
                },
            ),
            HostEvent::Prompt { prompt_id } => self.next_prompt_id.clone_from(prompt_id),
            HostEvent::TurnStarted { turn_id, text } => {
                let source = self.take_source(text.trim());
                self.turn =
                    Some(Turn { id: turn_id.clone(), prompt_id: self.next_prompt_id.take(), source, running: true });
            }
            HostEvent::TurnEnded { turn_id, .. } => {
                self.turn.iter_mut().filter(|turn| turn.id == *turn_id).for_each(|turn| turn.running = false);
            }
            HostEvent::Measured { model, gauges } => (self.model, self.gauges) = (model.clone(), gauges.clone()),
            _ => {}
        }
    }

    fn take_source(&mut self, text: &str) -> Source {
        let same = self.expected.iter().rposition(|(expected, _)| expected == text);
        // Claude Code, or another plugin, may have put something around it.
        let within = || self.expected.iter().rposition(|(expected, _)| !expected.is_empty() && text.contains(expected));
        same.or_else(within).and_then(|index| self.expected.remove(index)).map_or(Source::Other, |(_, source)| source)
    }
}
