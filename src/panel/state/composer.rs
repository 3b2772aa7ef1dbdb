//! The send box: the text being written, a draft for each recipient, and earlier messages.

use std::collections::HashMap;
use std::sync::Arc;

use ratatui_textarea::{TextArea, WrapMode};

use crate::api::socket::protocol::BODY_LIMIT;
use crate::sys::config::Limit;
use crate::sys::text::{self, format};

/// The editor lays all of its text out anew for each key, so a paste that would take it past this many bytes is folded.
const EDITOR_SIZE: usize = 32 << 10;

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
    /// The drafts and the earlier messages are kept as they are shown.
    folded: Folded,
}

impl Default for Composer {
    fn default() -> Self {
        let (recipient, now, drafts, sent, recalled, folded) = Default::default();
        Self { editor: editor(""), recipient, now, drafts, sent, recalled, folded }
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
        self.folded.unfold(&self.shown())
    }

    /// With a label for each long paste.
    pub fn shown(&self) -> String {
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

    /// As it is shown.
    pub fn draft(&self, recipient: &Recipient) -> String {
        if *recipient == self.recipient {
            self.shown()
        } else {
            self.drafts.get(recipient).cloned().unwrap_or_default()
        }
    }

    pub fn address(&mut self, recipient: Recipient) {
        if recipient != self.recipient {
            let text = self.shown();
            self.editor = editor(&self.drafts.remove(&recipient).unwrap_or_default());
            self.drafts.insert(std::mem::replace(&mut self.recipient, recipient), text);
            self.recalled = None;
        }
    }

    /// Tabs stay, since they may matter in what is sent. The editor draws them as spaces.
    pub fn paste(&mut self, text: &str) {
        let pieces: Vec<_> = text.split('\t').map(text::clean).collect();
        let room = EDITOR_SIZE.saturating_sub(self.shown().len());
        self.editor.insert_str(self.folded.fold(&pieces.join("\t"), room));
    }

    /// A paste's label is one piece: deleting any of it deletes the paste, and nothing can be typed into it.
    pub fn keep_labels_whole(&mut self, before: &str) {
        let after = self.shown();
        let is_broken = |label: &&String| after.matches(*label).count() < before.matches(*label).count();
        let Some(label) = self.folded.0.iter().map(|(label, _)| label).find(is_broken) else { return };
        if after.len() >= before.len() {
            self.editor.undo();
        } else if after.len() + label.len() > before.len() {
            self.editor = editor(&before.replacen(label, "", 1));
        }
    }

    /// Empties the box into the history.
    pub fn take(&mut self) -> String {
        let text = self.text();
        let shown = self.shown();
        self.sent.retain(|earlier| *earlier != shown);
        self.sent.push(shown);
        self.editor = editor("");
        self.recalled = None;
        text
    }

    /// Puts text that could not be sent back, in front of whatever has been written since.
    pub fn restore(&mut self, recipient: &Recipient, text: &str) {
        let since = self.draft(recipient);
        let text = self.folded.fold(text, EDITOR_SIZE);
        let draft = if since.is_empty() || since == text { text } else { format!("{text}\n{since}") };
        if *recipient == self.recipient {
            self.editor = editor(&draft);
        } else {
            self.drafts.insert(recipient.clone(), draft);
        }
    }

    pub fn recall(&mut self, by: isize) {
        let (shown, displaced) = self.recalled.take().unwrap_or_else(|| (self.sent.len(), self.shown()));
        let wanted = shown.saturating_add_signed(by).min(self.sent.len());
        if wanted != shown {
            self.editor = editor(self.sent.get(wanted).unwrap_or(&displaced));
        }
        self.recalled = (wanted < self.sent.len()).then_some((wanted, displaced));
    }
}

/// Whether a paste may be added to a text. The limit is on the request, in which a new line takes two bytes.
pub fn has_room(held: &str, paste: &str) -> Result<(), String> {
    const OTHER_FIELDS: usize = 512;
    if serde_json::to_string(&[held, paste]).is_ok_and(|json| json.len() + OTHER_FIELDS <= BODY_LIMIT) {
        return Ok(());
    }
    Err(format!("not pasted: a message holds at most {} MiB; save the text in a file, and name that", BODY_LIMIT >> 20))
}

/// Long texts, each with the words that stand for it in the editor.
#[derive(Clone, Debug, Default)]
struct Folded(Vec<(String, Arc<str>)>);

impl Folded {
    /// A text as it is shown where there is `room` for so many bytes.
    fn fold(&mut self, text: &str, room: usize) -> String {
        let shown = self.0.iter().fold(text.to_owned(), |shown, (label, long)| shown.replace(&**long, label));
        if shown.len() <= room.max(1 << 10) {
            return shown;
        }
        let label = format!("[Pasted text {}: {}]", self.0.len() + 1, format::count(text.lines().count(), "line"));
        self.0.push((label.clone(), text.into()));
        label
    }

    /// In one pass, since a long text may itself hold a label.
    fn unfold(&self, mut shown: &str) -> String {
        let mut text = String::new();
        while let Some((at, (label, long))) = self.0.iter().filter_map(|it| Some((shown.find(&it.0)?, it))).min() {
            text += &shown[..at];
            text += long;
            shown = &shown[at + label.len()..];
        }
        text + shown
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_paste_is_shown_as_a_label_and_sent_whole() {
        let long = "a line\n".repeat(70_000) + "[Pasted text 2: 1 line]";
        let other = "x".repeat(40_000);
        let mut composer = Composer::default();
        for text in ["see ", &long, " and ", &other] {
            composer.paste(text);
        }
        let shown = "see [Pasted text 1: 70001 lines] and [Pasted text 2: 1 line]";
        assert_eq!(composer.shown(), shown);

        let sent = composer.take();
        assert!(sent == format!("see {long} and {other}"));
        composer.restore(&Recipient::default(), &sent);
        assert_eq!(composer.shown(), shown);
        composer.editor.delete_char();
        composer.keep_labels_whole(shown);
        assert_eq!(composer.shown(), "see [Pasted text 1: 70001 lines] and ");
        assert!(has_room("", &"a\n".repeat(400_000)).unwrap_err().contains("at most 1 MiB"));
    }
}
