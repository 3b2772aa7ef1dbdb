//! The send box: the text being written, a draft for each recipient, and earlier messages.

use std::collections::HashMap;

use ratatui_textarea::{TextArea, WrapMode};

use crate::sys::config::Limit;
use crate::sys::text;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Recipient {
    pub session_id: String,
    /// The main conversation, without one.
    pub agent_id: Option<String>,
    /// The text is no message, but for this.
    pub intent: Option<Intent>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Intent {
    Rate,
    /// The command of the project's check.
    Verify,
    AgentModel,
    Limit(Limit),
    /// The reason for denying this permission prompt.
    Deny(u64),
    /// The new text of the queued prompt whose id has this fingerprint.
    EditQueued(u64),
    /// The comment on lines that has this id.
    Comment(u64),
    /// The reason for sending this plan back.
    Revise(u64),
    /// A message to every agent that runs when it is sent.
    AllAgents,
}

#[derive(Clone, Debug)]
pub struct Composer {
    pub editor: TextArea<'static>,
    /// Whose draft is in the editor.
    pub recipient: Recipient,
    /// To the main conversation: enter the running turn rather than wait for its end.
    pub now: bool,
    drafts: HashMap<Recipient, String>,
    sent: Vec<String>,
    /// While an earlier message is shown: which, and the text that it displaced.
    recalled: Option<(usize, String)>,
}

impl Default for Composer {
    fn default() -> Self {
        let (recipient, now, drafts, sent, recalled) = Default::default();
        Self { editor: editor(""), recipient, now, drafts, sent, recalled }
    }
}

fn editor(text: &str) -> TextArea<'static> {
    let mut editor = TextArea::default();
    editor.set_wrap_mode(WrapMode::WordOrGlyph);
    editor.set_cursor_line_style(ratatui::style::Style::new());
    editor.insert_str(text);
    editor
}

impl Composer {
    pub fn text(&self) -> String {
        self.editor.lines().join("\n")
    }

    pub fn line_to_cursor(&self) -> String {
        let cursor = self.editor.cursor();
        self.editor.lines().get(cursor.0).map(|line| line.chars().take(cursor.1).collect()).unwrap_or_default()
    }

    /// Whether the text is for a model that can read the files named in it.
    pub fn takes_prompt(&self) -> bool {
        matches!(self.recipient.intent, None | Some(Intent::AllAgents | Intent::EditQueued(_)))
    }

    pub fn draft(&self, recipient: &Recipient) -> String {
        if *recipient == self.recipient { self.text() } else { self.drafts.get(recipient).cloned().unwrap_or_default() }
    }

    pub fn address(&mut self, recipient: Recipient) {
        if recipient != self.recipient {
            let text = self.text();
            self.editor = editor(&self.drafts.remove(&recipient).unwrap_or_default());
            self.drafts.insert(std::mem::replace(&mut self.recipient, recipient), text);
            self.recalled = None;
        }
    }

    /// Tabs stay, since they may matter in what is sent. The editor draws them as spaces.
    pub fn paste(&mut self, text: &str) {
        let pieces: Vec<_> = text.split('\t').map(text::clean).collect();
        self.editor.insert_str(pieces.join("\t"));
    }

    /// Empties the box into the history.
    pub fn take(&mut self) -> String {
        let text = self.text();
        self.sent.retain(|earlier| *earlier != text);
        self.sent.push(text.clone());
        self.editor = editor("");
        self.recalled = None;
        text
    }

    /// Puts text that could not be sent back, in front of whatever has been written since.
    pub fn restore(&mut self, recipient: &Recipient, text: &str) {
        let since = self.draft(recipient);
        let draft = if since.is_empty() || since == text { text.to_owned() } else { format!("{text}\n{since}") };
        if *recipient == self.recipient {
            self.editor = editor(&draft);
        } else {
            self.drafts.insert(recipient.clone(), draft);
        }
    }

    pub fn recall(&mut self, by: isize) {
        let (shown, displaced) = self.recalled.take().unwrap_or_else(|| (self.sent.len(), self.text()));
        let wanted = shown.saturating_add_signed(by).min(self.sent.len());
        if wanted != shown {
            self.editor = editor(self.sent.get(wanted).unwrap_or(&displaced));
        }
        self.recalled = (wanted < self.sent.len()).then_some((wanted, displaced));
    }
}
