//! Runs the panel: feeds messages to the state, carries out its effects, and draws once for each burst of change.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use jiff::tz::TimeZone;
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::mpsc;
use tokio::task::JoinSet;

use super::first_frame::FirstFrame;
use super::jobs::Jobs;
use super::terminal::{self, Terminal};
use super::{
    fleet_feed, known_checks, link, log_feed, programs, review_feed, reviewing, stored, transcript_feed, undoing,
};
use crate::api::socket::protocol::Write;
use crate::api::store::{self, Store};
use crate::panel::app::{App, draw};
use crate::panel::state::comments::Comment;
use crate::panel::state::effect::{Effect, Messages, Msg, Wants};
use crate::panel::state::settings::Settings;
use crate::panel::state::shared::Shared;
use crate::panel::widgets::body::Cache;
use crate::session::Source;
use crate::session::changes::{Changes, Scope};
use crate::session::reading::body::BodyReader;
use crate::session::target::Target;
use crate::sys::paths::Paths;
use crate::sys::text::format;
use crate::sys::watch::{Hint, sleep_or_never};
use crate::sys::{clock, process};

/// The first frame waits this long at the most for the first look at the disk.
const FIRST_LOOK: Duration = Duration::from_millis(50);

pub struct Options {
    pub target: Target,
    pub read_only: bool,
    pub theme: Option<String>,
    pub is_demo: bool,
}

struct Panel {
    app: App,
    terminal: Terminal,
    messages: Messages,
    first_frame: FirstFrame,
    transcripts: std::sync::mpsc::Sender<transcript_feed::Request>,
    log: std::sync::mpsc::Sender<log_feed::Request>,
    /// Started once it is known which session is followed, so that it never reads that one too.
    fleet: Option<std::sync::mpsc::Sender<fleet_feed::Request>>,
    /// Started once a session has changed a file.
    review: Option<std::sync::mpsc::Sender<review_feed::Request>>,
    /// The changes that it was last told of.
    surveyed: Option<Arc<Changes>>,
    paths: Paths,
    served: Wants,
    /// Dropping one of these ends its task.
    link: JoinSet<()>,
    host_watch: JoinSet<()>,
    jobs: Jobs,
}

pub async fn run(paths: Paths, options: Options) -> anyhow::Result<()> {
    // jiff lists the files of all zones before it reads one, which takes about a millisecond.
    let zone = std::thread::spawn(TimeZone::system);
    let (messages, mut inbox) = mpsc::unbounded_channel();
    let first_frame = FirstFrame::default();
    let settings = Settings::load(&paths, options.theme.as_deref());
    let is_launched = matches!(options.target, Target::Beside(_)) && !options.is_demo;
    let transcripts = transcript_feed::start(
        paths.clone(),
        options.target,
        settings.prices.clone(),
        settings.config.checks.clone(),
        messages.clone(),
        first_frame.clone(),
    );
    let log = log_feed::start(paths.clone(), options.theme, messages.clone(), first_frame.clone());
    let mut stopping = std::pin::pin!(process::told_to_stop()?);
    let mut suspended = signal(SignalKind::from_raw(rustix::process::Signal::TSTP.as_raw()))?;
    let terminal = Terminal::enter().context("cannot take over the terminal")?;
    let zone = zone.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
    let shared = Shared::new(settings, zone, crossterm::terminal::size()?);
    let mut app = App::new(Shared { read_only: options.read_only, is_demo: options.is_demo, ..shared });
    if is_launched && app.shared.settings.config.spending.budget_usd > 0.0 {
        app.disclose_spending(clock::now());
    }
    let mut panel = Panel {
        app,
        terminal,
        messages,
        first_frame,
        transcripts,
        log,
        fleet: None,
        review: None,
        surveyed: None,
        paths,
        served: Wants::default(),
        link: JoinSet::new(),
        host_watch: JoinSet::new(),
        jobs: Jobs::default(),
    };
    let mut cache = Cache::default();
    loop {
        let pause = panel.pause();
        let first = tokio::select! {
            biased;
            () = &mut stopping => return Ok(()),
            _ = suspended.recv() => {
                panel.terminal.suspend()?;
                Msg::Tick
            }
            heard = panel.terminal.input() => {
                let (events, background) = heard?;
                if let Some(colour) = background {
                    let _ = panel.messages.send(Msg::Background(colour));
                }
                Msg::Input(events)
            }
            Some(message) = inbox.recv() => message,
            () = sleep_or_never(pause) => Msg::Tick,
        };
        for message in [first].into_iter().chain(std::iter::from_fn(|| inbox.try_recv().ok())) {
            tracing::debug!(update = <&str>::from(&message));
            if let Msg::Settings(settings) = &message {
                let _ = panel.transcripts.send(transcript_feed::Request::Prices(settings.prices.clone()));
                let _ =
                    panel.transcripts.send(transcript_feed::Request::Checks(Box::new(settings.config.checks.clone())));
                panel.tell_fleet(fleet_feed::Request::Settings(settings.clone()));
            }
            for effect in panel.app.update(message, clock::now()) {
                tracing::debug!(effect = <&str>::from(&effect));
                if effect == Effect::Quit {
                    return Ok(());
                }
                panel.carry_out(effect)?;
            }
        }
        panel.serve_wants()?;
        panel.app.drawn = panel.terminal.draw(|buffer| draw(&panel.app, &mut cache, buffer))?;
        if !panel.first_frame.is_drawn() {
            panel.terminal.ask_for_background()?;
        }
        panel.first_frame.mark_drawn();
    }
}

impl Panel {
    /// How long it may sleep if nothing happens.
    fn pause(&self) -> Option<Duration> {
        if !self.first_frame.is_drawn() {
            return Some(FIRST_LOOK);
        }
        self.app.next_tick().map(|time| Duration::from_millis((time - clock::now()).max(0) as u64 + 1))
    }

    fn carry_out(&mut self, effect: Effect) -> std::io::Result<()> {
        let messages = self.messages.clone();
        let store = Store::of(&self.paths);
        match effect {
            Effect::Write(socket, write) => drop(tokio::spawn(link::write(socket, write, messages))),
            Effect::Rerun(rerun) => {
                tokio::spawn(super::rerun::run(rerun, messages));
            }
            Effect::Copy(text) => drop(messages.send(copied(Ok(text)))),
            Effect::CopyBody { source, whole } => drop(messages.send(copied(body_text(source, whole)))),
            // A key must not wait for the disk, and little is lost with this.
            Effect::Remember(session_id, seen) => drop(tokio::task::spawn_blocking(move || {
                tell_if_unstored("what you have seen", stored::mark_seen(&store, &session_id, seen), &messages);
            })),
            Effect::SaveRule(draft, project) => {
                let _ = messages.send(Msg::RuleSaved(draft.save(&self.paths, &project)));
            }
            Effect::KeepComment(comment) => {
                tell_if_unstored("the comment", stored::keep_comment(&store, &comment), &messages)
            }
            Effect::DropComment(comment) => tell_if_unstored("that", stored::drop_comment(&store, &comment), &messages),
            Effect::NoteProgress(comment) => {
                tell_if_unstored("the receipt", stored::note_progress(&store, &comment), &messages)
            }
            Effect::SendComments(socket, write, comments) => self.send_comments(socket, write, &comments),
            Effect::Edit(file, line) => {
                if let Err(cause) = self.terminal.lend(|| programs::edit(&file, line))? {
                    let _ = messages.send(Msg::Done(Err(cause)));
                }
            }
            Effect::Mark { session_id, path, mark } => {
                let keeps_content = self.app.shared.settings.config.checkpoints.enabled;
                if let Err(error) = reviewing::mark(&self.paths, &session_id, &path, mark, keeps_content) {
                    let _ = messages.send(Msg::Done(Err(format!("the mark is not stored: {error:#}"))));
                    self.surveyed = None;
                }
            }
            Effect::FindChecks(session) => {
                let (paths, config) = (self.paths.clone(), self.app.shared.settings.config.clone());
                let find = move || session.map(|session| known_checks::find(&session, &paths, &config));
                in_background(messages, move || Msg::ChecksFound(find().unwrap_or_default()));
            }
            Effect::PlanCommit(session, selected) => {
                let paths = self.paths.clone();
                in_background(messages, move || reviewing::plan(&paths, &session, selected.as_deref()));
            }
            Effect::Commit(plan) => drop(messages.send(self.terminal.lend(|| reviewing::commit(&self.paths, plan))?)),
            Effect::PlanReversal(session, reversal) => {
                in_background(messages, move || undoing::preview(&session, reversal))
            }
            Effect::ApplyReversal(session_id, plan) => {
                let paths = self.paths.clone();
                in_background(messages, move || undoing::apply(&paths, &session_id, &plan));
            }
            Effect::Follow(found) => {
                drop(self.transcripts.send(transcript_feed::Request::Follow(Target::Session(found))))
            }
            Effect::ShowPane(pid) => in_background(messages, move || Msg::Done(programs::show_pane(pid))),
            Effect::Notify(way, text) => terminal::notify(way, &text)?,
            Effect::Redraw => {
                self.terminal.clear()?;
                self.terminal.ask_for_background()?;
            }
            Effect::Suspend => self.terminal.suspend()?,
            Effect::Quit | Effect::Submit => {}
        }
        Ok(())
    }

    fn send_comments(&self, socket: PathBuf, write: Write, comments: &[Comment]) {
        let begun = stored::begin_sending(&Store::of(&self.paths), comments);
        if matches!(begun, Ok(false)) {
            let _ = self.log.send(log_feed::Request::Changed(Hint::Paths(vec![self.paths.store()])));
            let _ = self.messages.send(Msg::Done(Err("not sent: another panel has changed these comments".to_owned())));
            return;
        }
        // Without a store no other panel has them.
        tell_if_unstored("the comments", begun.map(drop), &self.messages);
        tokio::spawn(link::write(socket, write, self.messages.clone()));
    }

    fn tell_fleet(&self, request: fleet_feed::Request) {
        let _ = self.fleet.as_ref().map(|fleet| fleet.send(request));
    }

    fn survey_changes(&mut self) {
        let Some(session) = self.app.shared.followed.session.as_ref().filter(|it| it.loading.is_none()) else { return };
        let is_known = self.surveyed.as_ref().is_some_and(|known| Arc::ptr_eq(known, &session.changes));
        if is_known || (self.review.is_none() && session.changes.files(Scope::Session).is_empty()) {
            return;
        }
        self.surveyed = Some(session.changes.clone());
        let start = || review_feed::start(self.paths.clone(), self.messages.clone(), self.first_frame.clone());
        let _ = self.review.get_or_insert_with(start).send(review_feed::Request::Session(session.clone()));
    }

    fn serve_wants(&mut self) -> std::io::Result<()> {
        self.survey_changes();
        let wants = self.app.wants();
        let served = std::mem::replace(&mut self.served, wants.clone());
        if wants.log_of != served.log_of {
            tracing::info!(session = wants.log_of, "following");
            let _ = self.log.send(log_feed::Request::Follow(wants.log_of.clone()));
            self.tell_fleet(fleet_feed::Request::Followed(wants.log_of.clone()));
        }
        if self.fleet.is_none() && self.app.shared.followed.searched {
            self.fleet = Some(fleet_feed::start(
                self.paths.clone(),
                self.app.shared.settings.clone(),
                wants.log_of.clone(),
                self.messages.clone(),
                self.first_frame.clone(),
            ));
        }
        self.jobs.serve(self.app.jobs(), &self.paths, &self.messages);
        if wants.log_changes != served.log_changes {
            let _ = self.log.send(log_feed::Request::TellOfChanges(wants.log_changes));
        }
        if wants.body != served.body {
            let _ = self.transcripts.send(transcript_feed::Request::Body(wants.body));
        }
        if wants.stay != served.stay {
            let _ = self.transcripts.send(transcript_feed::Request::Stay(wants.stay));
        }
        if (&wants.socket, &wants.log_of) != (&served.socket, &served.log_of) {
            self.link = wants.socket.map(|socket| link::watch(socket, self.messages.clone())).into_iter().collect();
        }
        if wants.hosts != served.hosts {
            // A crash leaves no trace on disk.
            let watch = |host| {
                let (transcripts, log, fleet) = (self.transcripts.clone(), self.log.clone(), self.fleet.clone());
                async move {
                    process::ended(host).await;
                    let _ = log.send(log_feed::Request::ProcessEnded);
                    let _ = transcripts.send(transcript_feed::Request::Changed(Hint::Anything));
                    let _ = fleet.map(|fleet| fleet.send(fleet_feed::Request::Changed(Hint::Anything)));
                }
            };
            self.host_watch = wants.hosts.into_iter().map(watch).collect();
        }
        self.terminal.set_mouse(wants.mouse)
    }
}

fn in_background(messages: Messages, work: impl FnOnce() -> Msg + Send + 'static) {
    std::thread::spawn(move || messages.send(work()).is_ok());
}

fn tell_if_unstored(what: &str, outcome: Result<(), store::Error>, messages: &Messages) {
    if let Err(error) = outcome {
        let _ = messages.send(Msg::Done(Err(format!("{what} is not stored: {error}"))));
    }
}

fn body_text(source: Source, whole: bool) -> Result<String, String> {
    let mut reader = BodyReader::new(source, None);
    reader.read().map_err(|error| format!("cannot read the transcript: {error}"))?;
    if whole {
        Ok(reader.body.plain())
    } else {
        reader.body.answer().map(str::to_owned).ok_or("there is no answer yet".to_owned())
    }
}

fn copied(text: Result<String, String>) -> Msg {
    Msg::Done(text.and_then(|text| {
        terminal::copy(&text).map_err(|error| format!("cannot copy: {error}"))?;
        Ok(format!("copied {}", format::count(text.chars().count(), "character")))
    }))
}
