//! Keeps a mod's panic from ending the companion. The bridge would hand the same event to each successor in turn.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::panic::{AssertUnwindSafe, catch_unwind};

use crate::sys::text::excerpt;

#[derive(Default)]
pub struct Fence {
    faulty: RefCell<BTreeSet<&'static str>>,
    news: RefCell<Vec<String>>,
}

impl Fence {
    pub fn around(&self, name: &'static str, work: impl FnOnce()) {
        let Err(panic) = catch_unwind(AssertUnwindSafe(work)) else { return };
        let words = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        let is_first = self.faulty.borrow_mut().insert(name);
        if is_first {
            let fault = excerpt(words.unwrap_or("it panicked"), 200);
            self.news.borrow_mut().push(format!("`{name}` has a bug, and leaves out what it fails on: {fault}"));
        }
    }

    /// What to tell the person: each mod's first panic.
    pub fn take_news(&self) -> Vec<String> {
        self.news.take()
    }
}
