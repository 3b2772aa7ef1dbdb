//! What passes between the panel's state and its runtime: messages in, effects and standing wants out.

use std::path::PathBuf;
use std::sync::Arc;

use super::bookmark::Seen;
use super::comments::Comment;
use super::history::LogUpdate;
use super::job::News;
use super::settings::Settings;
use super::shared::{Followed, Link};
use crate::api::reply::Reply;
use crate::api::socket::client::Failure;
use crate::api::socket::protocol::Write;
use crate::api::socket::undo::Reversal;
use crate::panel::widgets::key_table::Verb;
use crate::panel::widgets::tint::Rgb;
use crate::rules::draft::Draft;
use crate::session::fleet::Card;
use crate::session::reading::body::Body;
use crate::session::review::{Mark, Review, commit};
use crate::session::target::Found;
use crate::session::undo::Plan;
use crate::session::{Session, Source};
use crate::sys::config::Notify;
use crate::sys::level::Level;
use crate::sys::process::ProcessId;

#[derive(strum::IntoStaticStr)]
pub enum Msg {
    /// Everything that the terminal had ready at once.
    Input(Vec<crossterm::event::Event>),
    Tick,
    Followed(Followed),
    Body(Source, Result<Body, String>),
    Log(LogUpdate),
    /// The stored comments of this session.
    Comments(String, Vec<Comment>),
    /// How far the review of this session has got.
    Review(String, Review),
    /// Shell lines that agents have run as checks in this project.
    ChecksFound(Vec<String>),
    CommitPlanned(Box<commit::Plan>),
    /// With what git and its hooks said.
    CommitRefused(Box<commit::Plan>, String),
    /// The terminal has said what colour it has.
    Background(Rgb),
    /// The other running sessions.
    Running {
        cards: Vec<Arc<Card>>,
        polling: bool,
    },
    /// Something was appended to the log, for any session.
    LogChanged,
    /// From the job of this pane, with this key.
    News(Verb, u64, News),
    Link(PathBuf, Link),
    Replied(String, Result<Reply, Failure>),
    Settings(Box<Settings>),
    Previewed(Box<Preview>),
    RuleSaved(Result<PathBuf, String>),
    Done(Result<String, String>),
}

#[derive(Debug, PartialEq, strum::IntoStaticStr)]
pub enum Effect {
    Write(PathBuf, Write),
    Rerun(Rerun),
    Copy(String),
    CopyBody {
        source: Source,
        whole: bool,
    },
    /// Opens a file in the editor, perhaps at a line.
    Edit(PathBuf, Option<u64>),
    /// Saves a new rule of this project.
    SaveRule(Draft, PathBuf),
    /// Stores how far a session has been seen.
    Remember(String, Seen),
    KeepComment(Box<Comment>),
    DropComment(Box<Comment>),
    /// The write goes only if the store still has these comments as they were shown.
    SendComments(PathBuf, Write, Vec<Comment>),
    NoteProgress(Box<Comment>),
    /// Sets or clears the mark of a session's file.
    Mark {
        session_id: String,
        path: Arc<str>,
        mark: Option<Mark>,
    },
    FindChecks(Option<Arc<Session>>),
    /// With the selected file.
    PlanCommit(Arc<Session>, Option<Arc<str>>),
    Commit(Box<commit::Plan>),
    PlanReversal(Arc<Session>, Reversal),
    /// For a session that has no companion.
    ApplyReversal(String, Plan),
    Follow(Found),
    ShowPane(u32),
    Notify(Notify, String),
    /// The text of a box has been confirmed. The app carries this out itself.
    Submit,
    Redraw,
    Suspend,
    Quit,
}

/// What an undo or a redo would do.
pub struct Preview {
    pub session_id: String,
    pub reversal: Reversal,
    pub plan: Plan,
    pub diff: Vec<DiffRow>,
}

#[derive(Debug)]
pub enum DiffRow {
    File(String),
    /// With its sign. It is not yet safe to print.
    Line(String),
    /// No part of a diff. It is not yet safe to print.
    Output(String),
}

/// A turn whose prompt is to be sent again, pinned to a level.
#[derive(Debug, PartialEq)]
pub struct Rerun {
    pub socket: PathBuf,
    pub session_id: String,
    pub source: Source,
    pub level: Level,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Wants {
    pub log_of: Option<String>,
    pub body: Option<Source>,
    pub socket: Option<PathBuf>,
    /// The processes whose end changes the screen.
    pub hosts: Vec<ProcessId>,
    /// To hear of every change to the log.
    pub log_changes: bool,
    /// The person is in the middle of something, so a new session must wait.
    pub stay: bool,
    pub mouse: bool,
}

pub type Messages = tokio::sync::mpsc::UnboundedSender<Msg>;
