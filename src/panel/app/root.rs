//! The panel's whole state, and how a message changes it.
//!
//! Standing needs, such as which body to read, are not effects: the runtime reads them from `wants` and `jobs`.

use std::path::PathBuf;

use crossterm::event::Event;

use super::deck::{Deck, Slot};
use super::typing::Typing;
use crate::api::socket::protocol::Offer;
use crate::panel::pane::Place;
use crate::panel::parts::answers::Answers;
use crate::panel::parts::footer::Toast;
use crate::panel::parts::new_agent::Form;
use crate::panel::parts::palette::Palette;
use crate::panel::parts::permission::Review;
use crate::panel::parts::question::Question;
use crate::panel::parts::send_box::SendBox;
use crate::panel::state::bookmark::{Bookmark, Seen};
use crate::panel::state::comments::Comments;
use crate::panel::state::composer::Composer;
use crate::panel::state::effect::{Effect, Msg, Wants};
use crate::panel::state::fleet::Waiting;
use crate::panel::state::history::{History, LogUpdate};
use crate::panel::state::job::{Job, News};
use crate::panel::state::request::Request;
use crate::panel::state::shared::{Followed, Link, Shared};
use crate::panel::widgets::canvas::Drawn;
use crate::panel::widgets::key_table::Verb;
use crate::panel::widgets::scroll::Scroll;
use crate::panel::{steps, verifying};
use crate::sys::clock::{MINUTE, Millis, SECOND};
use crate::sys::config::Notify;
use crate::sys::text::{format, loggable};

pub struct App {
    pub shared: Shared,
    pub(super) deck: Deck,
    pub(super) send_box: SendBox,
    pub(super) new_agent: Form,
    pub(super) mode: Mode,
    /// The box that a question about its text stands in for.
    pub(super) closed_box: Mode,
    pub(super) toast: Option<Toast>,
    pub(super) typing: Typing,
    /// To go back to, if the keys since then turn out to be text.
    pub(super) before_run: Option<Snapshot>,
    /// The session and the turn to select, once that has been read.
    pub(super) landing: Option<(String, u64)>,
    pub(super) awaited_draft: Option<AwaitedDraft>,
    pub(super) attending: Option<Attending>,
    pub(super) mouse: bool,
    pub drawn: Drawn,
    pub(super) effects: Vec<Effect>,
}

/// A session whose need is to be opened once it is followed.
#[derive(Debug)]
pub struct Attending {
    pub session_id: String,
    pub until: Millis,
}

/// What has the keyboard.
#[derive(Debug, Default)]
pub enum Mode {
    #[default]
    Browse,
    Compose,
    /// The form for a new rule.
    Draft,
    Filter,
    Palette(Palette),
    Help(Scroll),
    Page(Scroll),
    Review(Review),
    Question(Question),
    Answers(Answers),
    NewAgent,
}

impl Mode {
    /// Where it is in a text of its own, if it shows one.
    pub fn scroll(&mut self) -> Option<&mut Scroll> {
        match self {
            Self::Help(scroll) | Self::Page(scroll) | Self::Review(Review { scroll, .. }) => Some(scroll),
            _ => None,
        }
    }
}

/// A rule is to be drafted from the call that is being opened, and from this line of its file.
pub struct AwaitedDraft {
    pub line: Option<u64>,
}

/// What the first keys of a text can change before it is known for one.
pub struct Snapshot {
    pub focus: Verb,
    pub selected: Option<u64>,
    pub paused: bool,
    pub zoomed: bool,
    pub reading: bool,
    pub expanded: bool,
    pub composer: Composer,
}

impl App {
    pub fn new(shared: Shared) -> Self {
        Self {
            mouse: shared.settings.config.ui.mouse,
            shared,
            deck: Deck::default(),
            send_box: SendBox::default(),
            new_agent: Form::default(),
            mode: Mode::default(),
            closed_box: Mode::default(),
            toast: None,
            typing: Typing::default(),
            before_run: None,
            landing: None,
            awaited_draft: None,
            attending: None,
            drawn: Drawn::default(),
            effects: Vec::new(),
        }
    }

    pub fn update(&mut self, message: Msg, now: Millis) -> Vec<Effect> {
        self.shared.now = now;
        self.toast.take_if(|toast| toast.until <= now);
        if let Msg::Input(events) = &message {
            self.input(events);
            if events.iter().any(|event| matches!(event, Event::Key(_) | Event::Mouse(_))) {
                self.look();
            }
        } else {
            // Only now, because a key that was already waiting must have its say first.
            self.release_keys();
            let offered = steps::offered(&self.shared);
            self.take(message);
            if steps::offered(&self.shared) != offered {
                self.shared.offered_at = now;
            }
            self.survey();
            self.deck.refresh(&self.shared);
        }
        self.submit_if_confirmed();
        self.land();
        self.go_to_awaited_call();
        self.keep_up_draft();

        let is_writing = matches!(self.mode, Mode::Compose);
        self.send_box.completion.follow(is_writing.then_some(&self.send_box.composer));
        self.settle_comments();
        self.settle_marks();
        self.keep_up_with_awaited();
        std::mem::take(&mut self.effects)
    }

    fn take(&mut self, message: Msg) {
        match message {
            Msg::Followed(followed) => self.follow(followed),
            Msg::Running { cards, polling } => {
                self.shared.fleet.take_others(cards, self.shared.now);
                self.shared.fleet.polling = polling;
            }
            Msg::Body(source, body) => self.deck.detail.body = Some((source, body)),
            Msg::Log(update) if Some(&update.session_id) == self.shared.followed.id.as_ref() => self.logged(update),
            Msg::Comments(id, stored) if Some(&id) == self.shared.followed.id.as_ref() => self.restore_comments(stored),
            Msg::Review(id, review) if Some(&id) == self.shared.followed.id.as_ref() => self.take_review(review),
            Msg::ChecksFound(lines) if matches!(self.mode, Mode::Browse) => {
                self.carry_out(verifying::offer(lines, &self.shared))
            }
            Msg::CommitPlanned(plan) => self.confirm_commit(plan),
            Msg::CommitRefused(plan, output) => self.offer_to_send_refusal(&plan, &output),
            Msg::Background(colour) => {
                self.shared.background = Some(colour);
                self.shared.settings.tint(self.shared.background);
            }
            Msg::LogChanged => self.shared.log_changes += 1,
            Msg::Link(socket, link) if Some(socket.as_path()) == self.shared.history.socket() => {
                self.shared.link = link;
                self.send_box.outbox.follow_edits(self.shared.queue());
            }
            Msg::News(pane, key, news) => self.deliver(pane, key, news),
            Msg::Replied(write_id, reply) => {
                self.shared.comments.replied(&write_id, &reply);
                if let Ok(reply) = &reply {
                    self.new_agent.replied(&write_id, reply);
                }
                let outcome = self.send_box.replied(&write_id, reply);
                self.keep_drafts();
                self.carry_out(outcome);
            }
            Msg::Settings(settings) => {
                if settings.config.ui.mouse != self.shared.settings.config.ui.mouse {
                    self.mouse = settings.config.ui.mouse;
                }
                self.shared.settings = *settings;
                self.shared.settings.tint(self.shared.background);
            }
            Msg::Previewed(preview) => self.show_preview(*preview),
            Msg::RuleSaved(outcome) => self.rule_saved(outcome),
            Msg::Done(outcome) => self.carry_out(outcome.map(Request::Say)),
            Msg::Input(_)
            | Msg::ChecksFound(_)
            | Msg::Tick
            | Msg::Log(_)
            | Msg::Comments(..)
            | Msg::Review(..)
            | Msg::Link(..) => {}
        }
    }

    /// News from a job that has been replaced is dropped.
    fn deliver(&mut self, pane: Verb, key: u64, news: News) {
        let is_wanted = self.jobs().iter().any(|(owner, job)| *owner == pane && job.key == key);
        if is_wanted && pane == Verb::Send {
            self.send_box.completion.take_news(news);
        } else if is_wanted && let Some(slot) = self.deck.slot_mut(pane) {
            slot.pane.take_news(news);
        }
    }

    /// Undoing stray keys must not lose the text of a message that has failed since.
    fn keep_drafts(&mut self) {
        if let Some(snapshot) = &mut self.before_run
            && !matches!(self.mode, Mode::Compose)
        {
            snapshot.composer = self.send_box.composer.clone();
        }
    }

    fn follow(&mut self, followed: Followed) {
        let before = std::mem::replace(&mut self.shared.followed, followed);
        let id = self.shared.followed.id.clone();
        if before.id.is_some() && before.id != id {
            self.leave_session();
        }
        // With no session in this folder the list stands in, until one starts.
        // What is being typed keeps the keyboard, or its other letters would be commands.
        if !before.searched && id.is_none() && self.deck.is_on_overview() {
            self.deck.move_focus(Verb::Sessions, &self.shared);
        } else if before.searched
            && before.id.is_none()
            && id.is_some()
            && self.deck.focused().about.place != Place::Screen(Verb::Runs)
            && !matches!(self.mode, Mode::Filter)
        {
            self.deck.move_focus(Verb::Turns, &self.shared);
            if matches!(self.mode, Mode::Page(_)) {
                self.mode = Mode::Browse;
            }
        }
        if let Some(session) = self.shared.session() {
            self.send_box.outbox.take_receipts(session);
        }
        if !self.shared.bookmark.is_set() {
            match self.shared.followed.seen {
                Some(seen) => self.shared.bookmark.set(seen),
                None => self.look(),
            }
        }
        // After `/clear`, a message being written to the main conversation goes to the new one.
        let recipient = &mut self.send_box.composer.recipient;
        if before.id != id && matches!(self.mode, Mode::Compose) && recipient.agent_id.is_none() {
            recipient.session_id = id.unwrap_or_default();
        }
    }

    fn leave_session(&mut self) {
        self.shared.history = History::default();
        self.shared.link = Link::default();
        self.shared.hidden_work = None;
        self.shared.bookmark = Bookmark::default();
        self.shared.comments = Comments::default();
        self.shared.review = Default::default();
        self.deck.leave_session();
        self.before_run = None;
        // What is being typed stays in the box, but a question about the old session is void.
        if matches!(self.mode, Mode::Question(_)) {
            self.mode = Mode::Browse;
        }
    }

    fn logged(&mut self, update: LogUpdate) {
        for entry in &update.entries {
            self.send_box.logged(entry);
            self.shared.comments.logged(entry);
        }
        self.keep_drafts();
        let history = &mut self.shared.history;
        let socket = history.socket().map(PathBuf::from);
        history.take(update);
        if history.socket() != socket.as_deref() {
            self.shared.link = Link::Connecting;
        }
    }

    fn survey(&mut self) {
        let shared = &mut self.shared;
        let own_card = shared.own_card();
        let way = shared.settings.config.ui.notify;
        for Waiting { card, need } in shared.fleet.survey(shared.followed.id.as_ref(), own_card, shared.now) {
            let text =
                format!("{}: {} {}", card.summary.project().unwrap_or("Claude Code"), need.kind.words(), need.detail);
            if way != Notify::Off {
                self.effects.push(Effect::Notify(way, loggable(&text)));
            }
        }
    }

    fn look(&mut self) {
        let shared = &mut self.shared;
        let Some(session) = shared.followed.session.as_deref().filter(|session| session.loading.is_none()) else {
            return;
        };
        if let Some(seen) = shared.bookmark.look(Seen::all_of(session, shared.now)) {
            self.effects.push(Effect::Remember(session.id.clone(), seen));
        }
    }

    fn go_to_awaited_call(&mut self) {
        if self.deck.detail.reading
            && let Some(Ok(body)) = self.deck.body(&self.shared).cloned()
            && let Err(cause) = self.deck.detail.reader.arrive(&body)
        {
            self.complain(&cause);
        }
    }

    fn land(&mut self) {
        let read = self.shared.session().filter(|session| session.loading.is_none());
        if let Some((_, row)) = self.landing.take_if(|(id, _)| read.is_some_and(|session| session.id == *id)) {
            self.carry_out(Ok(Request::Show { pane: Verb::Turns, row, opened: false }));
        }
    }

    pub fn wants(&self) -> Wants {
        let shared = &self.shared;
        let hosts = shared.followed.host.iter().chain(shared.fleet.hosts());
        let shows_detail = self.deck.detail.reading || shared.is_wide();
        let mut wants = Wants {
            log_of: shared.followed.id.clone(),
            body: if shows_detail { self.deck.aim(shared).body } else { None },
            socket: shared.history.socket().map(PathBuf::from),
            hosts: hosts.map(|host| host.process.clone()).collect(),
            log_changes: false,
            stay: matches!(
                self.mode,
                Mode::Compose
                    | Mode::Draft
                    | Mode::Palette(_)
                    | Mode::Question(_)
                    | Mode::Review(_)
                    | Mode::Answers(_)
                    | Mode::NewAgent
            ),
            mouse: self.mouse,
        };
        for slot in self.deck.company() {
            slot.pane.wants(&mut wants);
        }
        wants
    }

    /// Each with the pane that wants it.
    pub fn jobs(&self) -> Vec<(Verb, Job)> {
        let job = |slot: &Slot| Some((slot.about.key, slot.pane.job(self.deck.view(slot, &self.shared))?));
        let of_the_box = self.send_box.job(&self.shared).map(|job| (Verb::Send, job));
        self.deck.slots().iter().filter_map(job).chain(of_the_box).collect()
    }

    /// When the screen will next be out of date by the clock alone. `None` while nothing moves.
    pub fn next_tick(&self) -> Option<Millis> {
        let shared = &self.shared;
        let next = |unit: Millis| shared.now - shared.now % unit + unit;
        let mut times = vec![shared.fleet.due, self.typing.due(), self.toast.as_ref().map(|toast| toast.until)];
        if shared.is_moving() || self.deck.company().any(|slot| slot.pane.is_moving()) {
            times.push(Some(next(SECOND)));
        }
        if !self.deck.is_on_overview() {
            times.push(Some(next(MINUTE)));
        }
        let mut ends =
            vec![shared.cache_expires(), self.send_box.outbox.receipt_ends(), Some(shared.offered_at + Offer::GUARD)];
        if let Mode::Review(Review { armed_at, .. }) | Mode::Answers(Answers { armed_at, .. }) = &self.mode {
            ends.push(Some(*armed_at));
        }
        times.extend(ends.into_iter().filter(|end| *end > Some(shared.now)));
        times.into_iter().flatten().min()
    }

    /// `launch` starts the mods without `install`, which would have said this.
    pub fn disclose_spending(&mut self, now: Millis) {
        let settings = &self.shared.settings;
        let budget = format::dollars(settings.config.spending.budget_usd);
        let text = format!(
            "the mods call models, on a budget of {budget} a session; `{}` switches them",
            settings.keymap.label(Verb::Mods)
        );
        // It stays longer than usual, while Claude Code starts.
        self.toast = Some(Toast::new(&text, false, now + 5 * SECOND));
    }

    pub(super) fn say(&mut self, text: &str) {
        self.toast = Some(Toast::new(text, false, self.shared.now));
    }

    pub(super) fn complain(&mut self, cause: &str) {
        self.toast = Some(Toast::new(cause, true, self.shared.now));
    }
}
