//! Drafting a rule: where the draft comes from, the keys of its form, and saving it.

use std::path::PathBuf;

use crossterm::event::{KeyCode, KeyEvent};

use super::root::{App, AwaitedDraft, Mode};
use crate::panel::state::effect::Effect;
use crate::panel::state::request::{Attempt, Request};
use crate::panel::state::rule_form::{RuleForm, mistake_in};
use crate::panel::widgets::key_table::Verb;
use crate::panel::widgets::keys;
use crate::rules::draft::{Deed, Draft, Mistake};

impl App {
    /// What the key comes to where the pane has no meaning of its own for it.
    pub(super) fn draft_from_selection(&self, line: Option<u64>) -> Attempt {
        if let Some(quote) = self.deck.aim(&self.shared).quote {
            let text = quote.text();
            if text.trim().is_empty() {
                return Err("go to a line with some text first".to_owned());
            }
            return Ok(Request::Draft(Some(Mistake { deed: Deed::Wrote(quote.absolute.to_string()), text })));
        }
        let reader = &self.deck.detail.reader;
        let body =
            self.deck.body(&self.shared).and_then(|body| body.as_ref().ok()).filter(|_| self.deck.detail.reading);
        match body.and_then(|body| reader.selected_call(body)) {
            Some(call) => Ok(Request::Draft(Some(mistake_in(call, &reader.query, line)?))),
            None if self.shared.rule_form.is_some() => Ok(Request::Draft(None)),
            None => Err("select a call in an opened turn, a line of a diff, or a finding first".to_owned()),
        }
    }

    pub(super) fn open_draft(&mut self, mistake: Option<Mistake>) -> Result<(), String> {
        if let Some(mistake) = mistake {
            let project = self.shared.session().and_then(|session| session.about.cwd.as_deref());
            let project = PathBuf::from(project.ok_or("this session names no folder")?);
            // What the person has written is never thrown away.
            let body = self.shared.rule_form.as_ref().map(|form| form.draft().body).unwrap_or_default();
            self.shared.rule_form = Some(RuleForm::new(Draft { body, ..Draft::of(&mistake, &project) }, project));
        }
        self.focus(Verb::Draft);
        self.mode = Mode::Draft;
        Ok(())
    }

    /// It must follow every update.
    pub(super) fn keep_up_draft(&mut self) {
        if !self.deck.detail.reader.is_awaiting_call()
            && let Some(AwaitedDraft { line }) = self.awaited_draft.take()
        {
            self.carry_out(self.draft_from_selection(line));
        }
        if let Some(form) = &mut self.shared.rule_form {
            form.is_editing = matches!(self.mode, Mode::Draft);
        }
    }

    pub(super) fn draft_key(&mut self, key: KeyEvent) {
        let Some(form) = &mut self.shared.rule_form else { return };
        match (keys::lookup(&self.shared.settings.keymap.compose, key), key.code) {
            (Some(Verb::Close), _) => self.mode = Mode::Browse,
            (Some(Verb::Newline), _) => form.paste("\n"),
            (Some(Verb::Submit), _) if form.is_at_body() => self.carry_out(self.save_draft()),
            (Some(Verb::Submit), _) | (_, KeyCode::Tab | KeyCode::Down) => form.step(1),
            (_, KeyCode::BackTab | KeyCode::Up) => form.step(-1),
            (_, KeyCode::PageUp) => self.act(Verb::PageUp),
            (_, KeyCode::PageDown) => self.act(Verb::PageDown),
            _ => form.edit(key),
        }
        self.deck.refresh(&self.shared);
    }

    fn save_draft(&self) -> Attempt {
        let form = self.shared.rule_form.as_ref().ok_or("no rule is being drafted")?;
        self.shared.may_keep()?;
        let draft = form.draft();
        draft.check()?;
        Ok(Request::Effect(Effect::SaveRule(draft, form.project.clone())))
    }

    pub(super) fn rule_saved(&mut self, outcome: Result<PathBuf, String>) {
        let path = match outcome {
            Ok(path) => path,
            Err(cause) => return self.complain(&cause),
        };
        self.shared.rule_form = None;
        self.focus(Verb::Rules);
        self.say(&format!("saved .claude/ttsr/{}", path.file_name().unwrap_or_default().display()));
    }
}
