//! Keeps a mod's panic from ending the companion. The bridge would hand the same event to each successor in turn.

use std::cell::{Cell, OnceCell};
use std::panic::{AssertUnwindSafe, catch_unwind};

use super::mods::Mod;
use crate::sys::text::excerpt;

pub struct Fenced {
    inner: Box<dyn Mod>,
    /// What its first panic said.
    fault: OnceCell<String>,
    is_told: Cell<bool>,
}

impl Fenced {
    pub fn new(inner: Box<dyn Mod>) -> Self {
        Self { inner, fault: OnceCell::new(), is_told: Cell::new(false) }
    }

    pub fn read(&self, work: impl FnOnce(&dyn Mod)) {
        note_panic(&self.fault, || work(&*self.inner));
    }

    pub fn change(&mut self, work: impl FnOnce(&mut dyn Mod)) {
        note_panic(&self.fault, || work(&mut *self.inner));
    }

    /// What to tell the person, the first time that there is something.
    pub fn take_news(&self) -> Option<String> {
        let fault = self.fault.get()?;
        if self.is_told.replace(true) {
            return None;
        }
        Some(format!("the mod `{}` has a bug, and leaves out what it fails on: {fault}", self.inner.name()))
    }
}

fn note_panic(fault: &OnceCell<String>, work: impl FnOnce()) {
    let Err(panic) = catch_unwind(AssertUnwindSafe(work)) else { return };
    let words = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
    fault.get_or_init(|| excerpt(words.unwrap_or("it panicked"), 200));
}
