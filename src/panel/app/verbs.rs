//! Routes an action: to what is open, to the focused pane, to the commands, or to the app itself.

use super::root::{App, AwaitedDraft, Mode};
use crate::api::socket::protocol::{Action, Write};
use crate::panel::commands;
use crate::panel::pane::{About, Place};
use crate::panel::parts::palette::Palette;
use crate::panel::parts::question::Question;
use crate::panel::state::effect::Effect;
use crate::panel::state::request::{Attempt, Request};
use crate::panel::widgets::key_table::Verb;
use crate::panel::widgets::scroll::{Scroll, distance};

/// These act on the followed session, which a screen does not show.
const ON_THE_SESSION: &[Verb] = &[
    Verb::Pause,
    Verb::Limits,
    Verb::SendAll,
    Verb::NewAgent,
    Verb::Send,
    Verb::Stop,
    Verb::Effort,
    Verb::Compact,
    Verb::FirstStep,
    Verb::SecondStep,
    Verb::EditFirstStep,
    Verb::EditSecondStep,
    Verb::Dismiss,
    Verb::Undo,
    Verb::Redo,
    Verb::Commit,
    Verb::Verify,
    Verb::ChooseCheck,
    Verb::UntilGreen,
    Verb::BackOut,
];

impl App {
    pub(super) fn act(&mut self, verb: Verb) {
        let verb = self.in_context(verb);
        if matches!(self.mode, Mode::Browse)
            && let Some(attempt) = self.steer(verb)
        {
            return self.carry_out(attempt);
        }
        if self.travel(verb) {
            return;
        }
        if matches!(self.mode, Mode::Help(_) | Mode::Page(_)) && !matches!(verb, Verb::Quit | Verb::Suspend) {
            self.mode = Mode::Browse;
            self.deck.page = None;
            if matches!(verb, Verb::Help | Verb::Back | Verb::Open) {
                return;
            }
        }
        if let Some(attempt) = self.attempt(verb) {
            self.carry_out(attempt);
        } else if let Some(slot) = self.deck.slot(verb) {
            self.open_pane(slot.about);
        } else {
            self.act_on_view(verb);
        }
    }

    /// A few keys do another action's work where their own has no place.
    fn in_context(&self, verb: Verb) -> Verb {
        let reads_calls = self.deck.detail.reading && self.deck.aim(&self.shared).body.is_some();
        match verb {
            Verb::Verify if reads_calls => Verb::NextError,
            other => other,
        }
    }

    /// Offers a verb to the state that the focused pane, or the text being read, has of its own.
    fn steer(&mut self, verb: Verb) -> Option<Attempt> {
        if let Some(attempt) = self.deck.steer(verb, &self.shared, &self.drawn) {
            self.deck.refresh(&self.shared);
            return Some(attempt);
        }
        if !self.deck.detail.reading {
            return None;
        }
        Some(self.deck.read(verb, &self.shared, &self.drawn)?.map(|()| Request::Nothing))
    }

    /// Why an action can do nothing now, if it cannot.
    pub(super) fn why_off(&self, verb: Verb) -> Option<String> {
        match self.attempt(self.in_context(verb)) {
            Some(Err(cause)) => Some(cause),
            Some(Ok(Request::Write(_) | Request::Compose(..))) => self.shared.may_write().err(),
            None if matches!(verb, Verb::NextError | Verb::NextEdit | Verb::NextMatch) && !self.deck.detail.reading => {
                Some("open a turn or an agent first".to_owned())
            }
            _ => None,
        }
    }

    /// What a verb would come to, if it is one that a pane or a command knows.
    pub(super) fn attempt(&self, verb: Verb) -> Option<Attempt> {
        let slot = self.deck.focused();
        if let Some(attempt) = slot.pane.act(verb, self.deck.view(slot, &self.shared)) {
            return Some(attempt);
        }
        if verb == Verb::Draft {
            return Some(self.draft_from_selection(None));
        }
        if !slot.about.is_on_overview() && ON_THE_SESSION.contains(&verb) {
            return Some(Err("open a session first".to_owned()));
        }
        match verb {
            Verb::Undo => return Some(self.undo_selection()),
            Verb::Redo => return Some(self.redo()),
            Verb::Commit => return Some(self.plan_commit()),
            _ => {}
        }
        commands::run(verb, &self.deck.aim(&self.shared), &self.shared, self.drawn.steps_shown)
    }

    /// False for a verb that does not move.
    fn travel(&mut self, verb: Verb) -> bool {
        let pager = self.drawn.pager;
        let scroll = self.mode.scroll();
        let rows_in_view = self.drawn.windows.get(&self.deck.focus).map_or(0, |window| window.count);
        let Some(by) = distance(verb, if scroll.is_some() { pager.height } else { rows_in_view }) else { return false };
        match scroll {
            Some(scroll) => scroll.step(by, pager),
            None => self.deck.cursor().step(by),
        }
        true
    }

    fn open_pane(&mut self, about: About) {
        self.deck.announce(about.key, &self.shared);
        if about.place == Place::Page {
            self.deck.page = Some(about.key);
            self.mode = Mode::Page(if about.key == Verb::CheckOutput { Scroll::Follow } else { Scroll::default() });
            return;
        }
        self.focus(about.key);
        if about.is_on_overview() {
            self.deck.follow_newest(&self.shared);
        }
        if about.key == Verb::Search {
            self.mode = Mode::Filter;
        }
    }

    pub(super) fn focus(&mut self, pane: Verb) {
        self.mode = Mode::Browse;
        self.deck.move_focus(pane, &self.shared);
    }

    fn act_on_view(&mut self, verb: Verb) {
        let deck = &mut self.deck;
        let composer = &mut self.send_box.composer;
        match verb {
            Verb::NextSection => deck.cycle(1, &self.shared),
            Verb::PreviousSection => deck.cycle(-1, &self.shared),
            Verb::Open => deck.begin_reading(&self.shared),
            Verb::Back => self.back(),
            Verb::PreviousRow => deck.cursor().step(-1),
            Verb::NextRow => deck.cursor().step(1),
            Verb::Expand => deck.detail.reader.expanded = !deck.detail.reader.expanded,
            Verb::Palette => self.mode = Mode::Palette(Palette::default()),
            Verb::Follow => self.toggle_follow(),
            Verb::Filter => {
                self.mode = Mode::Filter;
                deck.detail.reader.query.clear();
            }
            Verb::Zoom => {
                deck.zoomed = !deck.zoomed;
                deck.refresh(&self.shared);
            }
            Verb::Mouse => {
                self.mouse = !self.mouse;
                self.say(if self.mouse { "mouse on" } else { "mouse off: the terminal can select text" });
            }
            Verb::Help => self.mode = Mode::Help(Scroll::default()),
            Verb::Redraw => self.effects.push(Effect::Redraw),
            Verb::Suspend => self.effects.push(Effect::Suspend),
            Verb::Quit => self.effects.push(Effect::Quit),
            Verb::Submit => {
                let attempt = self.submit_comment().unwrap_or_else(|| self.send_box.submit(&self.shared));
                self.conclude(attempt);
            }
            Verb::Newline => composer.paste("\n"),
            Verb::Timing => composer.now = !composer.now,
            Verb::Older => composer.recall(-1),
            Verb::Newer => composer.recall(1),
            Verb::Close => {
                self.send_box.close();
                self.mode = Mode::Browse;
            }
            _ if let Some(cause) = self.why_off(verb) => self.complain(&cause),
            _ => {}
        }
    }

    fn back(&mut self) {
        if self.deck.detail.reading {
            self.deck.detail.reading = false;
        } else if !matches!(self.deck.focused().about.place, Place::Overview { .. })
            && self.shared.followed.id.is_some()
        {
            self.deck.focus = Verb::Turns;
        } else if !self.deck.cursor().filter.is_empty() {
            self.deck.cursor().filter.clear();
        } else {
            self.shared.knows_policy = true;
            self.deck.zoomed = false;
        }
        self.deck.refresh(&self.shared);
    }

    fn toggle_follow(&mut self) {
        if self.deck.cursor().paused {
            self.deck.follow_newest(&self.shared);
        } else {
            self.deck.cursor().paused = true;
        }
    }

    /// Closes the box or the review that is open, unless its attempt has come to nothing.
    pub(super) fn conclude(&mut self, attempt: Attempt) {
        if !matches!(attempt, Err(_) | Ok(Request::Nothing)) {
            self.mode = Mode::Browse;
        }
        self.carry_out(attempt);
    }

    pub(super) fn carry_out(&mut self, attempt: Attempt) {
        if let Err(cause) = attempt.and_then(|request| self.serve(request)) {
            self.complain(&cause);
        }
    }

    fn serve(&mut self, request: Request) -> Result<(), String> {
        match request {
            Request::Nothing => {}
            Request::Effect(effect) => self.effects.push(effect),
            Request::Write(action) => {
                self.shared.may_write()?;
                let target = self.shared.history.socket().zip(self.shared.followed.id.as_deref());
                let (socket, session_id) = target.ok_or("not connected yet")?;
                self.effects.push(Effect::Write(socket.into(), Write::new(session_id, action)));
            }
            Request::Hide(work) if self.shared.live().is_none() || self.shared.may_write().is_err() => {
                self.shared.hidden_work = work
            }
            Request::Hide(_) => {
                self.serve(Request::Write(Action::Dismiss { offer: self.shared.offer().map_or(0, |offer| offer.id) }))?
            }
            Request::WriteAndAsk(action, dialog) => {
                self.serve(Request::Write(action))?;
                self.serve(Request::Ask(dialog))?;
            }
            Request::Draft(mistake) => self.open_draft(mistake)?,
            Request::DraftFromCall(opening, line) => {
                self.serve(*opening)?;
                self.awaited_draft = Some(AwaitedDraft { line });
            }
            Request::Comment(comment) => self.open_comment(*comment)?,
            Request::SendComments(routing) => self.send_comments(routing)?,
            Request::Then(effect, next) => {
                self.effects.push(effect);
                self.serve(*next)?;
            }
            Request::Effects(effects) => self.effects.extend(effects),
            Request::NewAgent => {
                self.new_agent.open();
                self.mode = Mode::NewAgent;
            }
            Request::Reverse(reversal) => self.plan_reversal(reversal)?,
            Request::Open(pane) => self.act(pane),
            Request::Reopen => self.mode = std::mem::take(&mut self.closed_box),
            Request::Say(text) => self.say(&text),
            Request::Ask(dialog) => {
                self.mode = Mode::Question(Question::new(dialog));
                // The last frame may have shown another dialog.
                self.drawn.dialog_text = None;
            }
            Request::Compose(recipient, text) => {
                self.shared.may_write()?;
                if !text.is_empty() {
                    self.send_box.composer.restore(&recipient, &text);
                }
                self.send_box.composer.address(recipient);
                self.mode = Mode::Compose;
            }
            Request::Review(awaited) => self.open_awaited(awaited, false),
            Request::WriteAnswer(awaited) => self.open_awaited(awaited, true),
            Request::Attend(found) => {
                self.attend(found.id.clone());
                self.serve(Request::GoTo(found, None))?;
            }
            Request::Show { pane, row, opened } => {
                let row = match self.shared.session() {
                    Some(session) if pane == Verb::Turns => session.leading_turn(row),
                    _ => row,
                };
                self.focus(pane);
                self.deck.edit_filter(&self.shared, String::clear);
                self.deck.cursor().select_key(row);
                self.deck.aim_detail(&self.shared);
                self.deck.detail.reading = opened;
            }
            Request::ShowCall { turn, agent, call_id } => {
                let (pane, row) = match (agent, turn) {
                    (Some(key), _) => (Verb::Agents, key),
                    (None, Some(at)) => (Verb::Turns, at),
                    (None, None) => return Err("that call is in no turn".to_owned()),
                };
                self.serve(Request::Show { pane, row, opened: true })?;
                self.deck.detail.reader.await_call(call_id);
            }
            Request::GoTo(found, turn) => {
                self.landing = turn.map(|at| (found.id.clone(), at));
                self.focus(Verb::Turns);
                // Picking the one that is shown must not stop the panel from moving on by itself.
                if self.shared.followed.id.as_ref() != Some(&found.id) {
                    self.effects.push(Effect::Follow(found));
                }
            }
        }
        Ok(())
    }
}
