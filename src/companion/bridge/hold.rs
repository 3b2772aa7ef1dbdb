//! Hooks that wait for an answer. One goes on as soon as nothing holds it, so none can be forgotten.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;

use serde::Serialize;

use super::protocol::{Answer, CommandAnswer, Ticket};
use crate::sys::clock::Millis;
use crate::sys::text;

/// A hook that waits for an `A`. It is lent to each mod in turn, and each may add to the answer.
#[derive(Debug)]
pub struct Ask<A>(Rc<Slot<A>>);

/// Keeps a hook waiting until it is answered or dropped.
#[must_use = "the hook goes on as soon as this is dropped"]
pub struct Hold<A>(Ask<A>);

#[derive(Debug)]
struct Slot<A> {
    ticket: Ticket,
    answer: RefCell<A>,
    /// The longest wait that a mod has asked for.
    within: Cell<Millis>,
}

impl<A> Ask<A> {
    pub fn ticket(&self) -> Ticket {
        self.0.ticket
    }

    pub fn answer(&self, change: impl FnOnce(&mut A)) {
        change(&mut self.0.answer.borrow_mut());
    }

    /// The bridge itself gives up after `within`.
    pub fn hold(&self, within: Millis) -> Hold<A> {
        self.0.within.set(self.0.within.get().max(within));
        Hold(Self(Rc::clone(&self.0)))
    }
}

impl<A> Hold<A> {
    /// Adds to the answer, and lets go.
    pub fn answer(self, change: impl FnOnce(&mut A)) {
        self.0.answer(change);
    }
}

impl Ask<CommandAnswer> {
    /// Gives the command's output.
    pub fn say(&self, output: &str) {
        self.answer(|answer| answer.text = Some(text::clean(output).into_owned()));
    }
}

impl Hold<CommandAnswer> {
    /// Gives the command's output, and lets go.
    pub fn say(self, output: &str) {
        self.0.say(output);
    }
}

/// A slot, whatever its answer's type.
trait AnySlot {
    fn within(&self) -> Millis;
    fn answer(&self) -> Answer;
}

impl<A: Serialize> AnySlot for Slot<A> {
    fn within(&self) -> Millis {
        self.within.get()
    }

    fn answer(&self) -> Answer {
        Answer(serde_json::to_value(&self.answer).unwrap_or_default())
    }
}

/// Every hook that has not been answered.
#[derive(Default)]
pub struct Waiting(BTreeMap<Ticket, Rc<dyn AnySlot>>);

impl Waiting {
    pub fn open<A: Default + Serialize + 'static>(&mut self, ticket: Ticket) -> Ask<A> {
        let slot = Rc::new(Slot { ticket, answer: RefCell::<A>::default(), within: Cell::new(0) });
        self.0.insert(ticket, slot.clone());
        Ask(slot)
    }

    pub fn held_for(&self, ticket: Ticket) -> Option<Millis> {
        self.0.get(&ticket).map(|slot| slot.within())
    }

    /// Takes the answers of the hooks that nothing holds any more.
    pub fn take_free(&mut self) -> impl Iterator<Item = (Ticket, Answer)> {
        let free = self.0.extract_if(.., |_, slot| Rc::strong_count(slot) == 1);
        free.map(|(ticket, slot)| (ticket, slot.answer()))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_hook_goes_on_when_its_last_hold_is_answered_or_dropped() {
        let mut waiting = Waiting::default();
        let ticket = Ticket::from_number(7);
        let ask = waiting.open::<CommandAnswer>(ticket);
        let answered = ask.hold(900);
        let forgotten = ask.hold(100);
        drop(ask);
        answered.say("done");
        assert_eq!((waiting.take_free().count(), waiting.held_for(ticket)), (0, Some(900)));
        drop(forgotten);
        let expected = Answer(json!({"text": "done", "open_pane": false}));
        assert_eq!(Vec::from_iter(waiting.take_free()), [(ticket, expected)]);
    }
}
