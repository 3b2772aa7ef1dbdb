//! What a key comes to. Panes and commands return requests, and the app carries them out.

use super::awaited::Awaited;
use super::comments::Comment;
use super::composer::{Intent, Recipient};
use super::effect::{DiffRow, Effect};
use crate::api::socket::protocol::Action;
use crate::api::socket::undo::Reversal;
use crate::panel::widgets::key_table::Verb;
use crate::rules::draft::Mistake;
use crate::session::target::Found;

/// A request, or why the key can do nothing now.
pub type Attempt = Result<Request, String>;

#[derive(Debug)]
pub enum Request {
    Nothing,
    Effect(Effect),
    Effects(Vec<Effect>),
    Then(Effect, Box<Request>),
    /// Opens the form for a new agent.
    NewAgent,
    /// To the followed session's companion.
    Write(Action),
    /// The question follows the write at once.
    WriteAndAsk(Action, Dialog),
    Say(String),
    /// Previews an undo or a redo.
    Reverse(Reversal),
    /// Opens the form for a rule: anew from a mistake, or else as it was left.
    Draft(Option<Mistake>),
    /// Does that once the request has opened a call, from the line with this number.
    DraftFromCall(Box<Request>, Option<u64>),
    /// Hides the band of the turn at this offset, and tells the companion if there is one.
    Hide(Option<u64>),
    Ask(Dialog),
    /// Goes back to the box that a question was about.
    Reopen,
    /// Opens the send box, with this text in front of the draft.
    Compose(Recipient, String),

    /// Opens the box for a comment on lines.
    Comment(Box<Comment>),
    SendComments(Routing),
    Review(Awaited),
    /// Opens questions, with the place for an answer in the person's words ready.
    WriteAnswer(Awaited),
    /// Follows a session, and opens what it waits for.
    Attend(Found),
    /// Opens a pane as its key does.
    Open(Verb),
    /// Selects a row of a pane, and perhaps opens it.
    Show {
        pane: Verb,
        row: u64,
        opened: bool,
    },
    /// Opens a turn by its `at`, or an agent by its `key`, at one of its calls.
    ShowCall {
        turn: Option<u64>,
        agent: Option<u64>,
        call_id: String,
    },
    /// Follows a session, and selects the turn at this offset.
    GoTo(Found, Option<u64>),
}

/// Where comments go.
#[derive(Clone, Copy, Debug)]
pub enum Routing {
    ToAuthors,
    ToMain,
}

/// A question with a few answers, each on a key.
#[derive(Debug)]
pub struct Dialog {
    pub title: String,
    pub text: String,
    pub choices: Vec<Choice>,
    /// The text is shown whole, and nothing is written until its end has been on screen.
    pub must_be_read: bool,
    /// It follows the text, and scrolls with it.
    pub diff: Option<Vec<DiffRow>>,
}

#[derive(Debug)]
pub struct Choice {
    pub key: char,
    pub label: String,
    pub then: Request,
}

impl Request {
    pub fn intent(intent: Intent) -> Self {
        Self::Compose(Recipient { intent: Some(intent), ..Recipient::default() }, String::new())
    }

    pub fn copy(text: impl Into<String>) -> Self {
        Self::Effect(Effect::Copy(text.into()))
    }
}

impl Choice {
    pub fn new(key: char, label: impl Into<String>, then: Request) -> Self {
        Self { key, label: label.into(), then }
    }
}

impl Dialog {
    pub fn new(title: impl Into<String>, text: impl Into<String>, choices: Vec<Choice>) -> Self {
        Self { title: title.into(), text: text.into(), choices, must_be_read: false, diff: None }
    }

    pub fn confirm(title: &str, text: &str, yes: &str, action: Action) -> Self {
        let choices =
            vec![Choice::new('y', yes, Request::Write(action)), Choice::new('n', "Leave it", Request::Nothing)];
        Self::new(title, text, choices)
    }
}
