//! The queue's screen: the prompts that wait for a turn, and below them those that ended sessions left behind.

use ratatui::text::Line;

use crate::api::queue::{Queued, StoredQueue};
use crate::api::socket::protocol::Action;
use crate::api::store::{Rows, Store};
use crate::panel::pane::{About, Heading, Hint, Keys, Loads, Pane, Place, View, hints, reworded};
use crate::panel::state::composer::{Intent, Recipient};
use crate::panel::state::job::{Job, News};
use crate::panel::state::request::{Attempt, Dialog, Request};
use crate::panel::state::shared::Shared;
use crate::panel::widgets::cells::{Cells, span};
use crate::panel::widgets::facts::Facts;
use crate::panel::widgets::key_table::Verb;
use crate::panel::widgets::list::Row;
use crate::panel::widgets::wrap::{self, Margin};
use crate::sys::text::{excerpt, fingerprint, head};

/// Of a prompt's text, the detail lays out this many characters.
const MOST_SHOWN: usize = 20_000;

#[derive(Default)]
pub struct Queue {
    left: Vec<Left>,
    /// The followed session when `left` was last brought up to date.
    left_for: Option<String>,
}

/// A prompt in the stored queue of a session that has no companion.
struct Left {
    session_id: String,
    prompt: Queued,
}

#[derive(Clone, Copy)]
struct Item<'a> {
    prompt: &'a Queued,
    /// Absent for a prompt in the live queue.
    left_by: Option<&'a str>,
}

impl Queue {
    fn items<'a>(&'a self, shared: &'a Shared) -> Vec<Item<'a>> {
        let live = shared.queue().iter().map(|prompt| Item { prompt, left_by: None });
        let is_live = |left: &Left| shared.live().is_some_and(|live| live.session_id == left.session_id);
        let left = self.left.iter().filter(|left| !is_live(left));
        live.chain(left.map(|left| Item { prompt: &left.prompt, left_by: Some(&left.session_id) })).collect()
    }

    /// The selection's place, if it can be changed.
    fn changeable<'a>(&'a self, view: View<'a>) -> Result<(usize, &'a Queued), String> {
        view.shared.may_write()?;
        let place = view.selected().ok_or("nothing is queued")?;
        let prompt = view.shared.queue().get(place).ok_or("its session has ended; resume that to change it")?;
        Ok((place, prompt))
    }

    fn edit(&self, view: View<'_>) -> Attempt {
        let (_, prompt) = self.changeable(view)?;
        let intent = Some(Intent::EditQueued(fingerprint(&prompt.id)));
        Ok(Request::Compose(Recipient { intent, ..view.shared.main_conversation() }, prompt.text.to_string()))
    }

    fn cancel(&self, view: View<'_>) -> Attempt {
        let (_, prompt) = self.changeable(view)?;
        let action = Action::CancelQueued { queued: prompt.id.clone() };
        Ok(Request::Ask(Dialog::confirm("Cancel this prompt?", &excerpt(&prompt.text, 300), "Cancel it", action)))
    }

    fn shift(&self, by: isize, view: View<'_>) -> Attempt {
        let (place, prompt) = self.changeable(view)?;
        match place.checked_add_signed(by) {
            None => Err("it is the first already".to_owned()),
            Some(to) if to >= view.shared.queue().len() => Err("it is the last already".to_owned()),
            Some(to) => Ok(Request::Write(Action::MoveQueued { queued: prompt.id.clone(), to })),
        }
    }
}

impl Pane for Queue {
    fn about(&self) -> About {
        About { name: "Queue", key: Verb::Queue, place: Place::Screen(Verb::Queue) }
    }

    fn rows(&mut self, view: View<'_>) -> Vec<Row> {
        if self.left_for != view.shared.followed.id {
            self.left_for.clone_from(&view.shared.followed.id);
            self.left.clear();
        }
        let key = |item: &Item<'_>| fingerprint((item.left_by, &item.prompt.id));
        view.cursor.rows_of(&self.items(view.shared), key, |item| item.prompt.text.to_string())
    }

    fn heading(&self, View { shared, theme, .. }: View<'_>) -> Heading {
        let words = shared.queue_in_words().unwrap_or_default();
        let summary = match shared.queue_held() {
            Some(held) => span(format!("{words}: {}", held.words()), theme.warn),
            None => span(words, theme.muted),
        };
        Heading {
            summary: vec![summary],
            aside: String::new(),
            advice: Some("Nothing is queued. A prompt that you send during a turn waits here.".to_owned()),
            ..Heading::default()
        }
    }

    fn row(&self, index: usize, View { shared, theme, columns, .. }: View<'_>) -> Vec<Line<'static>> {
        let Some(item) = self.items(shared).get(index).copied() else { return Vec::new() };
        let text = excerpt(&item.prompt.text, 300);
        let cells = match item.left_by {
            None => Cells::new().left(format!("{:>2} ", index + 1), theme.accent).left(text, theme.text),
            Some(session_id) => Cells::new()
                .left(" ‖ ", theme.muted)
                .left(text, theme.text)
                .right(format!(" left by {}", head(session_id, 8)), theme.muted),
        };
        vec![cells.line(columns)]
    }

    fn detail(&self, index: usize, View { shared, theme, columns, .. }: View<'_>) -> Facts {
        let mut facts = Facts::titled("Queued prompt");
        let Some(item) = self.items(shared).get(index).copied() else { return facts };
        match item.left_by {
            None => facts.add("place", format!("{} of {}", index + 1, shared.queue().len()), theme.text),
            Some(session_id) => facts.add("comes back", format!("with claude --resume {session_id}"), theme.text),
        }
        let shown = head(&item.prompt.text, MOST_SHOWN);
        if shown.len() < item.prompt.text.len() {
            facts.add("shown", "only the beginning; a copy has it whole", theme.muted);
        }
        facts.more.push(Line::default());
        facts.more.extend(wrap::text(shown, theme.text, &Margin::default(), columns));
        facts
    }

    /// The selection goes with a prompt that is moved.
    fn holds_selection(&self, _: View<'_>) -> bool {
        true
    }
}

impl Keys for Queue {
    fn hints(&self, view: View<'_>) -> Vec<Hint> {
        if view.selected().is_some_and(|place| place >= view.shared.queue().len()) {
            let keys = hints(&[Verb::Send, Verb::Copy, Verb::Open, Verb::Back, Verb::Help]);
            return reworded(keys, Verb::Send, "use here");
        }
        let keys = [Verb::Release, Verb::EditRule, Verb::Stop, Verb::Sooner, Verb::Later, Verb::Send, Verb::Back];
        reworded(hints(&keys), Verb::Stop, "cancel")
    }

    fn act(&self, verb: Verb, view: View<'_>) -> Option<Attempt> {
        let selected = view.selected().and_then(|place| self.items(view.shared).get(place).copied());
        Some(match verb {
            Verb::EditRule | Verb::Effort => self.edit(view),
            Verb::Stop => self.cancel(view),
            Verb::Sooner => self.shift(-1, view),
            Verb::Later => self.shift(1, view),
            Verb::Copy | Verb::CopyAll => Ok(Request::copy(&*selected?.prompt.text)),
            Verb::Send => {
                let left = selected.filter(|item| item.left_by.is_some());
                let text = left.map(|item| item.prompt.text.to_string()).unwrap_or_default();
                Ok(Request::Compose(view.shared.main_conversation(), text))
            }
            _ => return None,
        })
    }
}

impl Loads for Queue {
    fn job(&self, View { shared, is_in_view, .. }: View<'_>) -> Option<Job> {
        if !is_in_view {
            return None;
        }
        let followed = shared.followed.id.clone()?;
        let folder = shared.folder().map(str::to_owned);
        let running: Vec<String> = shared.fleet.hosts().map(|host| host.session_id.clone()).collect();
        let key = (followed.clone(), folder.clone(), running.clone(), shared.live().is_some());
        Some(Job::new(key, move |worker| {
            let is_neighbour =
                |queue: &StoredQueue| Some(&queue.cwd) == folder.as_ref() && !running.contains(&queue.session_id);
            let stored = Store::of(&worker.paths).read(None).into_iter().flat_map(Rows::values);
            let mut queues: Vec<StoredQueue> =
                stored.filter(|queue: &StoredQueue| queue.session_id == followed || is_neighbour(queue)).collect();
            queues.sort_by_key(|queue| (queue.session_id != followed, queue.session_id.clone()));
            worker.report(queues);
        }))
    }

    fn take_news(&mut self, news: News) {
        let Ok(queues) = news.downcast::<Vec<StoredQueue>>() else { return };
        self.left.clear();
        for StoredQueue { session_id, prompts, .. } in *queues {
            self.left.extend(prompts.into_iter().map(|prompt| Left { session_id: session_id.clone(), prompt }));
        }
    }
}
