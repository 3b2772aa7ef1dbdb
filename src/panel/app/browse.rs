//! What each action of the binding table does.

use super::composer::Errand;
use super::detail::Scroll;
use super::keys::Verb;
use super::sections::{Section, Subject};
use super::{App, Effect, Mode};

impl App {
    pub(super) fn act(&mut self, verb: Verb) {
        if let Some(by) = self.distance(verb) {
            return self.travel(by);
        }
        if matches!(self.mode, Mode::Help(_) | Mode::Stats(_)) && !matches!(verb, Verb::Quit | Verb::Suspend) {
            self.mode = Mode::Browse;
            if matches!(verb, Verb::Help | Verb::Back | Verb::Open) {
                return;
            }
        }
        match verb {
            Verb::Turns => self.go_to_newest(Section::Turns),
            Verb::Agents => self.go_to_newest(Section::Agents),
            Verb::Decisions => self.go_to_newest(Section::Decisions),
            Verb::Rules => self.go_to_newest(Section::Rules),
            Verb::NextSection => self.cycle(1),
            Verb::PreviousSection => self.cycle(-1),
            Verb::Permission => self.open_review(),
            Verb::Sessions => self.open_screen(Section::Sessions),
            Verb::Attention => self.open_screen(Section::Attention),
            Verb::Search => self.open_screen(Section::Search),
            Verb::Stats => (self.mode, self.fleet.stats) = (Mode::Stats(Scroll::default()), None),
            Verb::NextNeed => self.next_need(),
            Verb::Pane => self.go_to_pane(),
            Verb::Compact if !self.sections.focus.is_screen() => self.open_compact_menu(),
            Verb::Kernel => self.open_screen(Section::Kernel),
            Verb::Runs => self.open_screen(Section::Runs),
            Verb::Stop if self.sections.focus == Section::Kernel => self.confirm_reset(),
            Verb::Open if self.sections.focus.spans_sessions() => self.go_to_selection(),
            // These would act on the followed session, which is not the one that is selected.
            Verb::Send
            | Verb::Stop
            | Verb::Effort
            | Verb::FirstStep
            | Verb::SecondStep
            | Verb::EditFirstStep
            | Verb::EditSecondStep
            | Verb::Dismiss
                if self.sections.focus.is_screen() =>
            {
                self.complain("open a session first")
            }
            Verb::Compact => self.complain("open a session first"),
            Verb::Open => self.detail.reading = self.selection().is_some(),
            Verb::Back => self.back(),
            Verb::PreviousRow => self.sections.focused().step(-1),
            Verb::NextRow => self.sections.focused().step(1),
            Verb::Expand => self.detail.expanded ^= true,
            Verb::Jump => self.jump_to_turn(),
            Verb::Follow => self.toggle_follow(),
            Verb::Filter => (self.mode, self.detail.reading) = (Mode::Filter, false),
            Verb::Zoom => self.zoom(!self.sections.zoomed),
            Verb::Copy => self.copy(false),
            Verb::CopyAll => self.copy(true),
            Verb::Send => self.open_composer(),
            Verb::ReloadRules => self.write(crate::api::socket::protocol::Action::ReloadRules),
            Verb::EditRule => self.edit_rule(),
            Verb::Stop if self.sections.focus == Section::Rules => self.switch_rule(),
            Verb::Stop => self.confirm_stop(),
            Verb::Effort => self.open_effort_menu(),
            Verb::Rate => self.open_errand(Errand::Rate),
            Verb::FirstStep => self.take_step(0),
            Verb::SecondStep => self.take_step(1),
            Verb::EditFirstStep => self.edit_step(0),
            Verb::EditSecondStep => self.edit_step(1),
            Verb::Dismiss => self.dismiss(),
            Verb::Verdict => self.open_verdict(),
            Verb::Mods => self.open_mods_menu(),
            Verb::Mouse => {
                self.mouse ^= true;
                self.say(if self.mouse { "mouse on" } else { "mouse off: the terminal can select text" });
            }
            Verb::Help => self.mode = Mode::Help(Scroll::default()),
            Verb::Redraw => self.effects.push(Effect::Redraw),
            Verb::Suspend => self.effects.push(Effect::Suspend),
            Verb::Quit => self.effects.push(Effect::Quit),
            Verb::Submit => self.submit(),
            Verb::Newline => self.composer.paste("\n"),
            Verb::Timing => self.composer.now ^= true,
            Verb::Older => self.composer.recall(-1),
            Verb::Newer => self.composer.recall(1),
            Verb::Close => self.close_composer(),
            Verb::Up | Verb::Down | Verb::PageUp | Verb::PageDown | Verb::Top | Verb::Bottom => {}
        }
    }

    pub(super) fn distance(&mut self, verb: Verb) -> Option<isize> {
        let paging = self.detail.reading || self.mode.scroll().is_some();
        let page = match self.drawn.dialog_text {
            Some(text) if self.dialog_scrolls() => text.height,
            _ if paging => self.drawn.pager.height,
            _ => self.drawn.windows[self.sections.focus as usize].1,
        };
        let page = page.saturating_sub(1).max(1) as isize;
        match verb {
            Verb::Up => Some(-1),
            Verb::Down => Some(1),
            Verb::PageUp => Some(-page),
            Verb::PageDown => Some(page),
            Verb::Top => Some(isize::MIN),
            Verb::Bottom => Some(isize::MAX),
            _ => None,
        }
    }

    fn travel(&mut self, by: isize) {
        match self.mode.scroll() {
            Some(scroll) => scroll.step(by, self.drawn.pager),
            _ if self.detail.reading => self.detail.scroll.step(by, self.drawn.pager),
            _ => self.sections.focused().step(by),
        }
    }

    pub(super) fn focus(&mut self, section: Section) {
        (self.sections.focus, self.detail.reading, self.mode) = (section, false, Mode::Browse);
        self.refresh(Section::Rules);
    }

    fn zoom(&mut self, zoomed: bool) {
        self.sections.zoomed = zoomed;
        self.refresh(Section::Rules);
    }

    fn go_to_newest(&mut self, section: Section) {
        self.focus(section);
        self.select_newest(section);
    }

    fn cycle(&mut self, by: isize) {
        let focus = self.sections.focus;
        let ring = if focus.company().len() > 1 { focus.company() } else { &Section::ALL };
        let next = ring.iter().position(|section| *section == focus).map_or(0, |here| here as isize + by);
        self.focus(ring[next.rem_euclid(ring.len() as isize) as usize]);
    }

    fn back(&mut self) {
        if self.detail.reading {
            self.detail.reading = false;
            self.refresh(self.sections.focus);
        } else if self.sections.focus.is_screen() && self.followed.id.is_some() {
            self.focus(Section::Turns);
        } else if !self.sections.focused().filter.is_empty() {
            self.edit_filter(String::clear);
        } else {
            self.knows_policy = true;
            self.zoom(false);
        }
    }

    fn toggle_follow(&mut self) {
        if self.detail.reading {
            let here = Scroll::From(self.detail.scroll.top(self.drawn.pager));
            self.detail.scroll = if self.detail.scroll == Scroll::Follow { here } else { Scroll::Follow };
        } else if self.sections.focused().paused {
            self.select_newest(self.sections.focus);
        } else {
            self.sections.focused().paused = true;
        }
    }

    fn jump_to_turn(&mut self) {
        let Some(at) = self.selection().and_then(|subject| self.turn_of(subject)).map(|turn| turn.at) else {
            return self.complain("this belongs to no turn in the transcript");
        };
        self.focus(Section::Turns);
        self.edit_filter(String::clear);
        self.sections.focused().select_key(at);
    }

    fn copy(&mut self, whole: bool) {
        let effect = match (self.selection(), self.detail_source()) {
            (_, Some(source)) => Effect::CopyBody { source, whole },
            (Some(Subject::Entry(entry)), _) => Effect::Copy(entry.payload.json().unwrap_or_default()),
            (Some(Subject::Run(run)), _) => Effect::Copy(serde_json::to_string(run).unwrap_or_default()),
            (Some(Subject::Card(card)), _) => Effect::Copy(card.resume_command()),
            (Some(Subject::Cell(cell)), _) => Effect::Copy(if whole { &cell.code } else { &cell.output }.clone()),
            _ => return self.complain("there is nothing to copy"),
        };
        self.effects.push(effect);
    }
}
