//! What every pane may read, and the facts that take more than one source: the transcript, the registry, the log
//! and the companion.

use std::sync::Arc;

use jiff::tz::TimeZone;

use super::bookmark::{Bookmark, Seen, Unseen};
use super::comments::{Comment, Comments};
use super::composer::Recipient;
use super::fleet::Fleet;
use super::history::History;
use super::settings::Settings;
use crate::api::log::{Entry, Payload, Stage};
use crate::api::queue::{Held, Queued};
use crate::api::socket::client::Failure;
use crate::api::socket::protocol::{Cell, Live, Offer, Permission};
use crate::api::socket::verify::Verification;
use crate::panel::widgets::tint::Rgb;
use crate::session::changes::Wipe;
use crate::session::evidence::standing::{self, Standing};
use crate::session::fleet::{Card, attention};
use crate::session::host::{Host, Managed, NO_PERMISSION_ANSWERS, Status};
use crate::session::review::Review;
use crate::session::turns::piece::Piece;
use crate::session::turns::state::{self, Flag, State};
use crate::session::{Agent, Session, Turn};
use crate::sys::clock::{Millis, SECOND};
use crate::sys::text::format;

/// From this width on, the selection's detail stands beside the lists.
const WIDE: u16 = 120;

pub struct Shared {
    pub now: Millis,
    pub zone: TimeZone,
    pub size: (u16, u16),
    pub settings: Settings,
    pub read_only: bool,
    /// It shows a recording.
    pub is_demo: bool,
    /// The line about managed settings has been dismissed.
    pub knows_policy: bool,
    pub followed: Followed,
    pub history: History,
    /// How often the log has changed while a pane wanted to know.
    pub log_changes: u64,
    pub link: Link,
    /// When the next steps in the band appeared here.
    pub offered_at: Millis,
    /// The `at` of the turn whose band the person has hidden.
    pub hidden_work: Option<u64>,
    /// The rule that is being drafted. It stays until it is saved.
    pub rule_form: Option<super::rule_form::RuleForm>,
    pub fleet: Fleet,
    pub bookmark: Bookmark,
    pub review: Review,
    /// The terminal's own, once it has said so.
    pub background: Option<Rgb>,
    pub comments: Comments,
    /// The comment that was last opened in the box.
    pub open_comment: Option<Comment>,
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
    /// As it was stored when the panel came to this session.
    pub seen: Option<Seen>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Link {
    #[default]
    Connecting,
    Up(Box<Live>),
    Down(Failure),
}

impl Shared {
    pub fn new(settings: Settings, zone: TimeZone, size: (u16, u16)) -> Self {
        Self {
            now: 0,
            zone,
            size,
            settings,
            read_only: false,
            is_demo: false,
            knows_policy: false,
            followed: Followed::default(),
            history: History::default(),
            log_changes: 0,
            link: Link::default(),
            offered_at: 0,
            hidden_work: None,
            rule_form: None,
            fleet: Fleet::default(),
            bookmark: Bookmark::default(),
            review: Review::default(),
            background: None,
            comments: Comments::default(),
            open_comment: None,
        }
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

    pub fn is_subscriber(&self) -> bool {
        self.live().is_some_and(|live| !live.windows.0.is_empty())
    }

    /// For an empty list, while older turns may still fill it.
    pub fn none_yet(&self) -> &'static str {
        if self.session().is_some_and(|session| session.loading.is_some()) { "…" } else { "none" }
    }

    pub fn is_wide(&self) -> bool {
        self.size.0 >= WIDE
    }

    pub fn patience(&self) -> Millis {
        self.settings.config.ui.patience()
    }

    /// A request that was allowed in Claude Code stays open until its call ends, so the registry is asked too.
    pub fn permission(&self) -> Option<&Arc<Permission>> {
        let host =
            self.followed.host.as_ref().filter(|host| matches!(host.status, Status::Waiting(_) | Status::Unknown))?;
        let requests = &self.live()?.permissions;
        requests.iter().find(|request| Some(request.since + SECOND) >= host.status_since).or(requests.last())
    }

    pub fn offer(&self) -> Option<&Offer> {
        self.live()?.offer.as_ref()
    }

    pub fn cells(&self) -> &[std::sync::Arc<Cell>] {
        self.live().map_or(&[], |live| &live.cells)
    }

    pub fn queue(&self) -> &[Queued] {
        self.live().map_or(&[], |live| &live.queue)
    }

    pub fn queue_held(&self) -> Option<Held> {
        self.live()?.queue_held
    }

    /// Nothing for an empty queue.
    pub fn queue_in_words(&self) -> Option<String> {
        match (self.queue().len(), self.queue_held()) {
            (0, _) => None,
            (count, None) => Some(format!("{count} queued")),
            (count, Some(_)) => Some(format!("{count} queued, held")),
        }
    }

    /// Where the followed session works.
    pub fn folder(&self) -> Option<&str> {
        let registered = self.followed.host.as_ref().and_then(|host| host.cwd.as_deref());
        registered.or_else(|| self.session()?.about.cwd.as_deref())
    }

    pub fn name_of(&self, recipient: &Recipient) -> String {
        let described =
            |id: &String| self.session().and_then(|it| it.agent(id)).map(|agent| agent.description.to_string());
        recipient.agent_id.as_ref().map_or_else(|| "main".to_owned(), |id| described(id).unwrap_or_else(|| id.clone()))
    }

    /// For a moment after a verdict appears, a key was meant for something else.
    pub fn offer_is_armed(&self) -> bool {
        self.now - self.offered_at >= Offer::GUARD
    }

    pub fn turn_of(&self, entry: &Entry) -> Option<&Turn> {
        self.session()?.turn_of_prompt(entry.prompt_id.as_deref()?)
    }

    pub fn unseen(&self) -> Option<Unseen<'_>> {
        self.bookmark.unseen(self.session()?, self.now)
    }

    /// With its day, unless that is today.
    pub fn clock_time(&self, time: Millis) -> String {
        let day = |time| format::local(time, &self.zone, "%F");
        format::local(time, &self.zone, if day(time) == day(self.now) { "%H:%M" } else { "%b %-d %H:%M" })
    }

    pub fn standing<'a>(&'a self, turn: &'a Turn) -> Option<Standing<'a>> {
        let session = self.session()?;
        let parts: Vec<&Turn> = Piece::of(turn, session).parts().collect();
        Some(Standing::of(turn, session, self.history.rulings(&parts)))
    }

    /// The work that the supervisor's offer is about, or else the last, unless the person has hidden it. While
    /// its turn runs, that takes a failure that stands.
    pub fn open_standing(&self) -> Option<Standing<'_>> {
        let session = self.session()?;
        if let Some(turn) = self.open_wipe().and_then(|wipe| session.turn_at(wipe.by.turn?)) {
            return self.standing(turn);
        }
        let judged = self.offer().and_then(|offer| session.turn_of_prompt(offer.prompt_id.as_deref()?));
        let work = judged.or_else(|| standing::last_work(session))?;
        let standing = self.standing(work).filter(|it| !it.is_dismissed && self.hidden_work != Some(work.at))?;
        (judged.is_some() || !self.is_running(work) || !standing.failures.is_empty()).then_some(standing)
    }

    /// The newest that the person has not put aside. It takes the band until it is restored.
    pub fn open_wipe(&self) -> Option<&Wipe> {
        let session = self.session()?;
        let is_hidden = |wipe: &Wipe| self.hidden_work.is_some() && self.hidden_work == wipe.by.turn;
        session
            .changes
            .wipes
            .iter()
            .rfind(|wipe| !is_hidden(wipe) && standing::is_open(wipe, session, &self.history.entries))
    }

    /// The run of the project's check that is under way, or the last. Without a companion, nobody has watched the files.
    pub fn verification(&self) -> Option<Verification> {
        if let Some(live) = self.live() {
            return live.verification.clone();
        }
        self.history.results().find_map(|entry| match &entry.payload {
            Payload::Verify(run) => Some(Verification { run: run.clone(), stale: true, ..Verification::default() }),
            _ => None,
        })
    }

    /// In words.
    pub fn failing_check(&self) -> Option<String> {
        let standing = self.standing(standing::last_work(self.session()?)?)?;
        standing.failures.first().map(|failure| failure.finding.sentence())
    }

    pub fn main_conversation(&self) -> Recipient {
        Recipient { session_id: self.followed.id.clone().unwrap_or_default(), ..Recipient::default() }
    }

    /// The followed session as the list of sessions shows it, while it runs.
    pub fn own_card(&self) -> Option<Card> {
        let host = self.followed.host.as_ref()?;
        let needs =
            attention::needs(host, self.session(), &self.history.entries, &self.settings.prices, self.patience());
        let mut newest_turns = self.session().into_iter().flat_map(|session| session.turns.iter().rev().take(100));
        let verdict =
            newest_turns.find_map(|turn| self.history.notes(turn).verdict.as_ref()).map(|(_, verdict)| verdict.solved);
        let compacts_at = self.context().and_then(|(_, point)| point);
        Some(Card {
            needs,
            verdict,
            compacts_at,
            ..Card::live(host, self.session()).with_holds(&self.history.holds, self.session())
        })
    }

    /// Whether the followed session has ended while another runs in its folder.
    pub fn is_left_behind(&self) -> bool {
        let Some(cwd) = self.session().and_then(|session| session.about.cwd.as_deref()) else { return false };
        let is_rival = |host: &Host| {
            host.interactive && host.cwd.as_deref() == Some(cwd) && Some(&host.session_id) != self.followed.id.as_ref()
        };
        self.followed.host.is_none() && self.fleet.hosts().any(is_rival)
    }

    /// Needs in sessions other than the followed one.
    pub fn needs_elsewhere(&self) -> usize {
        self.fleet.queue.iter().filter(|waiting| Some(&waiting.card.id) != self.followed.id.as_ref()).count()
    }

    pub fn is_running(&self, turn: &Turn) -> bool {
        state::is_running(turn, self.followed.host.as_ref())
    }

    /// With since when.
    pub fn state(&self) -> (State, Option<Millis>) {
        self.history.holds.refine(state::of(self.session(), self.followed.host.as_ref()), self.session())
    }

    /// Whether a loop is held, or will be at its next step. `None` is the main conversation's.
    pub fn is_paused(&self, agent_id: Option<&str>) -> bool {
        let is_asked = |live: &Live| live.paused || live.paused_agents.iter().any(|id| Some(id.as_str()) == agent_id);
        self.live().is_some_and(is_asked) || self.history.holds.on(agent_id, self.session()).is_some()
    }

    /// For how long a loop has worked since a time, without its holds.
    pub fn worked_since(&self, agent_id: Option<&str>, since: Millis) -> Millis {
        self.now - since - self.history.holds.time_within(agent_id, since, self.now)
    }

    pub fn is_moving(&self) -> bool {
        matches!(self.state().0, State::Working | State::Delegating)
            || self
                .live()
                .and_then(|live| live.verification.as_ref())
                .is_some_and(|it| it.run.outcome == Stage::Running)
            || self.cells().last().is_some_and(|cell| cell.ended.is_none())
    }

    /// What is wrong with a running agent now.
    pub fn flag(&self, agent: &Agent) -> Option<Flag> {
        let (flag, from) = self.history.holds.flag(self.session()?, agent, self.patience())?;
        let is_due = !matches!(flag, Flag::Quiet(_)) || from <= self.now;
        is_due.then_some(flag)
    }

    /// A compaction's method and what set it off.
    pub fn compaction_words(&self, turn: &Turn) -> String {
        let Some(compaction) = &turn.compaction else { return String::new() };
        let method = self.history.compaction(turn).map_or("compacted", |entry| entry.method.name());
        compaction.trigger.as_ref().map_or_else(|| method.to_owned(), |trigger| format!("{method} · {trigger}"))
    }

    pub fn model(&self) -> Option<&str> {
        let last_used = self.session().and_then(|session| session.latest.as_ref()).map(|latest| &*latest.model);
        last_used.or(self.live().and_then(|live| live.model.as_deref()))
    }

    /// Tokens in use, and the size at which they are compacted, if that is known.
    pub fn context(&self) -> Option<(u64, Option<u64>)> {
        let gauges = self.live().map(|live| &live.gauges);
        let in_transcript = self.session().and_then(|session| session.latest.as_ref()).map(|latest| latest.context);
        let used = in_transcript.or(gauges.and_then(|gauges| gauges.context_tokens))?;
        let recorded = || attention::compaction_point(self.session()?, &self.history.entries, &self.settings.prices);
        let listed = || self.settings.prices.compaction_point(self.model()?, None, used);
        Some((used, gauges.and_then(|gauges| gauges.compacts_at).or_else(recorded).or_else(listed)))
    }

    /// The same sum as in the session list and in `report`.
    pub fn cost(&self) -> Option<f64> {
        self.session().filter(|session| session.loading.is_none())?.total.dollars()
    }

    /// What an organisation's policy switches off, if there is one.
    pub fn policy(&self) -> Option<String> {
        let from_companion = self.live().is_some_and(|live| live.managed).then(|| NO_PERMISSION_ANSWERS.to_owned());
        self.settings.managed.as_ref().map(Managed::in_words).or(from_companion)
    }

    pub fn cache_expires(&self) -> Option<Millis> {
        self.followed.host.as_ref()?;
        let estimated = self.session().and_then(|session| session.latest.as_ref()?.cache_expires);
        estimated.max(self.live().and_then(|live| live.gauges.cache_expires))
    }

    /// The link is only just coming up, which is no reason to refuse a draft.
    pub fn is_connecting(&self) -> bool {
        let expects_companion = self.history.socket().is_some() || !self.history.loaded;
        self.link == Link::Connecting && expects_companion
    }

    /// For what is changed on this machine, and needs no companion.
    pub fn may_keep(&self) -> Result<(), String> {
        if self.read_only || self.is_demo { self.may_write() } else { Ok(()) }
    }

    /// The error says why writes are off.
    pub fn may_write(&self) -> Result<(), String> {
        if self.is_demo {
            return Err("demo: a recording takes no writes; q quits".to_owned());
        }
        if self.read_only {
            return Err("read-only: the panel was started with --read-only".to_owned());
        }
        if self.followed.id.is_none() {
            return Err("there is no session yet".to_owned());
        }
        if self.live().is_some() || self.is_connecting() {
            return Ok(());
        }
        Err(self.why_unlinked())
    }

    fn why_unlinked(&self) -> String {
        let Some(host) = &self.followed.host else { return "this session is not running".to_owned() };
        let is_forbidden = self.settings.managed.as_ref().is_some_and(|managed| managed.forbidding.is_some());
        let had_companion = self.history.companion.as_ref().is_some_and(|companion| host.process.is(&companion.host));
        let cause = match &self.link {
            _ if is_forbidden => "managed settings forbid the bridge",
            _ if self.history.trouble.is_some() => "the decision log cannot be read",
            Link::Down(failure) => return failure.to_string(),
            _ if had_companion => "the companion is restarting",
            _ => "no bridge: run `claude-mods-tui install`, then restart Claude Code",
        };
        cause.to_owned()
    }
}
