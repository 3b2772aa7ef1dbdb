//! The panel's state and how it changes. `update` takes a message and returns effects; there is no I/O in it.
//!
//! Standing needs, such as which body to read, are not effects: the runtime reads them from `wants`.

mod browse;
pub mod composer;
pub mod detail;
pub mod dialog;
pub mod fleet;
pub mod history;
mod input;
pub mod keys;
pub mod list;
mod menus;
pub mod outbox;
pub mod permission;
mod rules;
mod runs;
pub mod sections;
mod settings;
pub mod status;
mod steer;
mod stray;
#[cfg(test)]
pub mod testing;
#[cfg(test)]
mod tests;
pub mod typing;
#[cfg(test)]
mod typing_tests;
mod verdict;

use std::path::PathBuf;
use std::sync::Arc;

use jiff::tz::TimeZone;
use ratatui::layout::Rect;

use self::composer::Composer;
use self::detail::{Detail, Scroll};
use self::dialog::Dialog;
use self::history::{History, LogUpdate};
use self::keys::Verb;
use self::outbox::Outbox;
use self::sections::{Section, Sections};
pub use self::settings::Settings;
use crate::api::reply::Reply;
use crate::api::socket::client::Failure;
use crate::api::socket::protocol::{Live, Write};
use crate::session::claude::registry::Host;
use crate::session::model::body::Body;
use crate::session::{Session, Source};
use crate::sys::clock::{MINUTE, Millis, SECOND};
use crate::sys::process::ProcessId;

/// From this width on, the selection's detail stands beside the lists.
pub const WIDE: u16 = 120;
const TOAST_LIFE: Millis = 5 * SECOND;

pub struct App {
    pub now: Millis,
    pub zone: TimeZone,
    pub size: (u16, u16),
    pub settings: Settings,
    pub read_only: bool,
    /// It shows a recording.
    pub is_demo: bool,
    pub mouse: bool,
    /// The line about managed settings has been dismissed.
    pub knows_policy: bool,
    pub followed: Followed,
    pub history: History,
    pub link: Link,
    pub fleet: fleet::Fleet,
    pub runs: runs::Runs,
    pub sections: Sections,
    pub detail: Detail,
    pub composer: Composer,
    pub outbox: Outbox,
    pub mode: Mode,
    pub toast: Option<Toast>,
    pub typing: typing::Typing,
    /// To go back to, if the keys since then turn out to be text.
    before_run: Option<stray::View>,
    /// When the verdict in the band appeared here.
    offered_at: Millis,
    pub drawn: Drawn,
    effects: Vec<Effect>,
}

/// What has the keyboard.
#[derive(Debug, Default)]
pub enum Mode {
    #[default]
    Browse,
    Compose,
    Filter,
    Help(Scroll),
    Stats(Scroll),
    Review(permission::Review),
    Dialog(Dialog),
}

impl Mode {
    /// Where it is in a text of its own, if it shows one.
    fn scroll(&mut self) -> Option<&mut Scroll> {
        match self {
            Self::Help(scroll) | Self::Stats(scroll) | Self::Review(permission::Review { scroll, .. }) => Some(scroll),
            _ => None,
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Followed {
    /// False until the first look at the disk.
    pub searched: bool,
    pub id: Option<String>,
    /// Absent while it has written no file.
    pub session: Option<Arc<Session>>,
    pub host: Option<Host>,
    /// The system refused a file watch.
    pub polling: bool,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Link {
    #[default]
    Connecting,
    Up(Box<Live>),
    Down(Failure),
}

#[derive(Debug)]
pub struct Toast {
    pub text: String,
    pub is_failure: bool,
    until: Millis,
}

#[derive(strum::IntoStaticStr)]
pub enum Msg {
    /// Everything that the terminal had ready at once.
    Input(Vec<crossterm::event::Event>),
    Tick,
    Followed(Followed),
    Body(Source, Result<Body, String>),
    Log(LogUpdate),
    Fleet(fleet::FleetUpdate),
    Runs(Result<Vec<crate::api::log::RunEntry>, String>),
    Providers(Vec<crate::sys::provider::Capabilities>),
    Link(PathBuf, Link),
    Replied(String, Result<Reply, Failure>),
    Settings(Box<Settings>),
    Done(Result<String, String>),
}

#[derive(Debug, PartialEq, strum::IntoStaticStr)]
pub enum Effect {
    Write(PathBuf, Write),
    Copy(String),
    CopyBody { source: Source, whole: bool },
    Edit(PathBuf),
    Follow(crate::session::claude::locate::Found),
    ShowPane(u32),
    Notify(crate::sys::config::Notify, String),
    Redraw,
    Suspend,
    Quit,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Wants {
    pub log_of: Option<String>,
    pub body: Option<Source>,
    pub socket: Option<PathBuf>,
    /// The processes whose end changes the screen.
    pub hosts: Vec<ProcessId>,
    /// All sessions on disk; with `true`, their statistics too.
    pub catalog: Option<bool>,
    pub search: Option<String>,
    /// Managed runs, and what the providers can do.
    pub runs: bool,
    /// The person is in the middle of something, so a new session must wait.
    pub stay: bool,
    pub mouse: bool,
}

/// What the last frame measured, for scrolling and for the mouse.
#[derive(Debug, Default)]
pub struct Drawn {
    /// Later ones lie on top.
    pub spots: Vec<(Rect, Spot)>,
    /// Each list's first row in view, and how many rows were.
    pub windows: [(usize, usize); Section::COUNT],
    pub pager: Pager,
    /// The verdict's next steps were on screen, whole.
    pub steps_shown: bool,
    /// The text of the open dialog.
    pub dialog_text: Option<Pager>,
    pub dialog_end_shown: bool,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Pager {
    pub lines: usize,
    pub height: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Spot {
    Section(Section),
    Row(Section, u64),
    Detail,
    Button(Verb),
    Choice(usize),
    Permit(bool),
}

impl App {
    pub fn new(settings: Settings, read_only: bool, zone: TimeZone, size: (u16, u16)) -> Self {
        Self {
            now: 0,
            zone,
            size,
            read_only,
            is_demo: false,
            knows_policy: false,
            mouse: settings.config.ui.mouse,
            settings,
            followed: Followed::default(),
            history: History::default(),
            link: Link::default(),
            fleet: fleet::Fleet::default(),
            runs: runs::Runs::default(),
            sections: Sections::default(),
            detail: Detail::default(),
            composer: Composer::default(),
            outbox: Outbox::default(),
            mode: Mode::default(),
            toast: None,
            typing: typing::Typing::default(),
            before_run: None,
            offered_at: 0,
            drawn: Drawn::default(),
            effects: Vec::new(),
        }
    }

    pub fn update(&mut self, message: Msg, now: Millis) -> Vec<Effect> {
        self.now = now;
        self.toast.take_if(|toast| toast.until <= now);
        // A key that was already waiting must have its say first.
        if !matches!(message, Msg::Input(_)) {
            self.effects.extend(self.typing.release(now));
        }
        match message {
            Msg::Input(events) => self.input(&events),
            Msg::Tick => self.survey(),
            Msg::Fleet(update) => self.fleet_update(update),
            Msg::Runs(read) => self.take_runs(read),
            Msg::Providers(providers) => self.take_providers(providers),
            Msg::Followed(followed) => self.follow(followed),
            Msg::Body(source, body) => self.detail.body = Some((source, body)),
            Msg::Log(update) if Some(&update.session_id) == self.followed.id.as_ref() => self.logged(update),
            Msg::Link(socket, link) if Some(socket.as_path()) == self.history.socket() => self.linked(link),
            Msg::Log(_) | Msg::Link(..) => {}
            Msg::Replied(write_id, reply) => self.replied(&write_id, reply),
            Msg::Settings(settings) => {
                if settings.config.ui.mouse != self.settings.config.ui.mouse {
                    self.mouse = settings.config.ui.mouse;
                }
                self.settings = *settings;
            }
            Msg::Done(Ok(text)) => self.say(text),
            Msg::Done(Err(cause)) => self.complain(cause),
        }
        self.close_stale_review();
        self.aim_detail();
        std::mem::take(&mut self.effects)
    }

    fn follow(&mut self, followed: Followed) {
        let moved = followed.id != self.followed.id;
        if moved && self.followed.id.is_some() {
            (self.history, self.link, self.detail) = Default::default();
            self.sections.clear();
            self.before_run = None;
            // What is being typed stays in the box, but a question about the old session is void.
            if matches!(self.mode, Mode::Dialog(_)) {
                self.mode = Mode::Browse;
            }
        }
        // With no session in this folder the list stands in, until one starts.
        match (self.followed.searched, &self.followed.id, &followed.id) {
            (false, _, None) if !self.sections.focus.is_screen() => self.focus(Section::Sessions),
            (true, None, Some(_)) if !self.sections.focus.is_about_runs() => self.focus(Section::Turns),
            _ => {}
        }
        self.followed = followed;
        if let Some(session) = &self.followed.session {
            self.outbox.take_receipts(session);
        }
        if moved {
            self.carry_draft_over();
        }
        self.refresh(Section::Turns);
        self.refresh(Section::Agents);
        self.land();
        self.survey();
    }

    fn logged(&mut self, update: LogUpdate) {
        update.entries.iter().for_each(|entry| self.steering_logged(entry));
        let socket = self.history.socket().map(PathBuf::from);
        self.history.take(update);
        if self.history.socket() != socket.as_deref() {
            self.link = Link::Connecting;
        }
        self.refresh(Section::Decisions);
        self.refresh(Section::Rules);
        self.survey();
    }

    pub fn session(&self) -> Option<&Session> {
        self.followed.session.as_deref()
    }

    pub fn live(&self) -> Option<&Live> {
        match &self.link {
            Link::Up(live) if Some(&live.session_id) == self.followed.id.as_ref() => Some(live),
            _ => None,
        }
    }

    pub fn is_wide(&self) -> bool {
        self.size.0 >= WIDE
    }

    pub fn wants(&self) -> Wants {
        let hosts = self.followed.host.iter().chain(self.fleet.hosts()).map(|host| &host.process);
        Wants {
            log_of: self.followed.id.clone(),
            body: self.detail_source().filter(|_| self.detail.reading || self.is_wide()),
            socket: self.history.socket().map(PathBuf::from),
            hosts: hosts.chain(self.live_runs().map(|run| &run.process)).cloned().collect(),
            catalog: matches!(self.mode, Mode::Stats(_))
                .then_some(true)
                .or((self.sections.focus == Section::Sessions).then_some(false)),
            search: self.fleet.query.clone(),
            runs: self.sections.focus.is_about_runs(),
            stay: matches!(self.mode, Mode::Compose | Mode::Dialog(_) | Mode::Review(_)),
            mouse: self.mouse,
        }
    }

    /// When the screen will next be out of date by the clock alone. `None` while nothing moves.
    pub fn next_tick(&self) -> Option<Millis> {
        let next_second = self.is_moving().then_some(self.now - self.now % SECOND + SECOND);
        let next_minute = self.sections.focus.is_screen().then_some(self.now - self.now % MINUTE + MINUTE);
        let [cache_ends, receipt_ends] =
            [self.cache_expires(), self.outbox.receipt_ends()].map(|end| end.filter(|time| *time > self.now));
        [
            next_second,
            next_minute,
            self.fleet.due,
            self.typing.due(),
            cache_ends,
            receipt_ends,
            self.toast.as_ref().map(|toast| toast.until),
        ]
        .into_iter()
        .flatten()
        .min()
    }

    /// `launch` starts the mods without `install`, which would have said this.
    pub fn disclose_spending(&mut self, now: Millis) {
        let (budget, key) = (
            crate::sys::text::format::dollars(self.settings.config.spending.budget_usd),
            self.settings.keymap.label(Verb::Mods),
        );
        let text = format!("the mods call models, on a budget of {budget} a session; `{key}` switches them");
        self.toast = Some(Toast { text, is_failure: false, until: now + 2 * TOAST_LIFE });
    }

    fn say(&mut self, text: impl AsRef<str>) {
        self.toast = Some(Toast {
            text: crate::sys::text::excerpt(text.as_ref(), 400),
            is_failure: false,
            until: self.now + TOAST_LIFE,
        });
    }

    fn complain(&mut self, cause: impl AsRef<str>) {
        self.say(cause);
        self.toast.iter_mut().for_each(|toast| toast.is_failure = true);
    }
}
