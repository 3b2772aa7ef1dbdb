//! What the mods add to Claude Code's screen: commands, a status, a band and a pane.

use serde::Serialize;

#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Command {
    pub name: &'static str,
    pub description: &'static str,
    pub hint: &'static str,
}

/// What the mods show inside Claude Code, as rows of parts.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Surfaces {
    status: Option<String>,
    #[serde(skip)]
    urgency: Urgency,
    /// Above the prompt.
    pub band: Vec<Vec<Part>>,
    pub pane: Vec<Vec<Part>>,
    /// Some mod wants to hear the text of each step.
    pub wants_prose: bool,
    /// Some rule can cut a text or a thought while it streams.
    pub cuts_prose: bool,
    /// The same for a call's arguments.
    pub cuts_calls: bool,
    /// Some rule is about edits or writes.
    pub wants_shell_edits: bool,
    pub wants_permissions: bool,
    /// Checkpoints are off.
    pub spares_writes: bool,
    /// No rule is in force, so a `ToolCall` is needed only for a new agent, or with `wants_permissions`.
    pub spares_calls: bool,
    /// The same, for only these tools.
    pub spared_tools: Vec<&'static str>,
    /// Something is paused or a spending limit is set, so each step needs a `Clearance`. `None` until that is known.
    pub holds_steps: Option<bool>,
}

/// The status line has room for one mod. The later here wins.
#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd)]
pub enum Urgency {
    #[default]
    Fact,
    Paused,
    AtLimit,
}

/// These give the same result in whichever order the mods draw.
impl Surfaces {
    pub fn offer_status(&mut self, urgency: Urgency, text: String) {
        if urgency >= self.urgency {
            self.urgency = urgency;
            self.status = Some(text);
        }
    }

    pub fn hold_steps(&mut self, is_needed: bool) {
        self.holds_steps = Some(is_needed || self.holds_steps == Some(true));
    }
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Part {
    Text { text: String, color: Option<&'static str>, dim: bool },
    Button { key: String, label: String },
    Field { key: String, placeholder: String },
}

impl Part {
    pub fn plain(text: impl Into<String>) -> Self {
        Self::Text { text: text.into(), color: None, dim: false }
    }

    pub fn dim(text: impl Into<String>) -> Self {
        Self::Text { text: text.into(), color: None, dim: true }
    }
}
