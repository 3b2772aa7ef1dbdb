//! Reviewing a permission prompt. An answer names the request that was opened, and no other.

use std::sync::Arc;

use crossterm::event::{KeyCode, KeyEvent};

use super::composer::Errand;
use super::detail::Scroll;
use super::keys::{self, Verb};
use super::{App, Mode};
use crate::api::socket::protocol::{Action, Offer, Permission};
use crate::session::claude::registry::Status;
use crate::sys::clock::{Millis, SECOND};

#[derive(Debug)]
pub struct Review {
    pub request: Arc<Permission>,
    pub scroll: Scroll,
    opened: Millis,
}

impl App {
    /// A request that was allowed in Claude Code stays open until its call ends, so the registry is asked too.
    pub fn permission(&self) -> Option<&Arc<Permission>> {
        let host =
            self.followed.host.as_ref().filter(|host| matches!(host.status, Status::Waiting(_) | Status::Unknown))?;
        let requests = &self.live()?.permissions;
        requests.iter().find(|request| Some(request.since + SECOND) >= host.status_since).or(requests.last())
    }

    pub(super) fn open_review(&mut self) {
        match self.permission().cloned() {
            None if let Some(policy) = self.policy() => self.complain(policy),
            _ if !self.settings.config.permissions.answer_from_panel => {
                self.complain("set `answer_from_panel = true` under [permissions] first")
            }
            _ if !self.may_write() => {}
            Some(request) => self.mode = Mode::Review(Review { request, scroll: Scroll::default(), opened: self.now }),
            None => self.complain("no permission prompt is open"),
        }
    }

    pub(super) fn close_stale_review(&mut self) {
        if matches!(&self.mode, Mode::Review(review) if self.permission().is_none_or(|open| open.id != review.request.id))
        {
            self.mode = Mode::Browse;
            self.say("it was answered in Claude Code");
        }
    }

    pub(super) fn review_key(&mut self, key: KeyEvent) {
        match (key.code, keys::lookup(&self.settings.keymap.browse, key)) {
            (KeyCode::Char(c @ ('y' | 'n')), _) if super::input::is_plain(key) => self.answer_review(c == 'y'),
            (_, Some(Verb::Back | Verb::Quit)) => self.mode = Mode::Browse,
            (_, Some(verb)) if self.distance(verb).is_some() => self.act(verb),
            _ => {}
        }
    }

    pub(super) fn answer_review(&mut self, allow: bool) {
        let Mode::Review(review) = &self.mode else { return };
        let (request, pager) = (review.request.id, self.drawn.pager);
        match allow {
            false => self.open_errand(Errand::Deny(request)),
            true if self.now - review.opened < Offer::GUARD => {}
            true if pager.height == 0 || review.scroll.top(pager) < Scroll::Follow.top(pager) => {
                self.complain("scroll to its end first")
            }
            true => {
                self.mode = Mode::Browse;
                self.write(Action::Permit { request, allow, reason: None });
            }
        }
    }
}
