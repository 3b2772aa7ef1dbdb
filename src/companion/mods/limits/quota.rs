//! The limits in percent of a subscription's windows: what is known of the windows, and which the person has passed.

use serde::{Deserialize, Serialize};

use crate::api::quota::{Window, Windows};
use crate::api::socket::protocol::Quota as Reading;
use crate::companion::bridge::protocol::{EndReason, HostEvent, Ticket};
use crate::companion::framework::{Effect, Event, Out, Signal, World};
use crate::sys::clock::{self, DAY, MINUTE, Millis};
use crate::sys::config::Limits;
use crate::sys::text::format;

/// So many points before a limit, the mods stop their own calls.
const MODS_MARGIN: f64 = 5.0;
/// A timer stands still while the machine sleeps, so the clock is looked at this often.
const LONGEST_TIMER: Millis = MINUTE;

#[derive(Default)]
pub struct Quota {
    pub windows: Windows,
    /// What Claude Code last gave. It repeats that until the next response.
    last: Vec<Reading>,
    last_shared: Millis,
    /// A response has come since `last` was taken.
    has_response: bool,
    /// A whole turn has gone by without a reading, so other sessions' readings are not about this one.
    pub is_unmetered: bool,
    timer: Option<Ticket>,
    near: Option<String>,
}

/// A window in which the session may go past its limit.
#[derive(Clone, Serialize, Deserialize)]
pub struct Pass {
    kind: String,
    until: Millis,
}

impl Quota {
    pub fn on(&mut self, event: &Event<'_>, world: &World, out: &mut Out) {
        match event {
            Event::Windows(shared) if !self.is_unmetered => self.adopt(shared),
            Event::Timer(ticket) => drop(self.timer.take_if(|timer| timer == ticket)),
            Event::Host(HostEvent::StepDone { usage: Some(_), .. }) => self.has_response = true,
            Event::Host(HostEvent::Measured { gauges, .. }) => self.measure(&gauges.quotas, world, out),
            Event::Host(HostEvent::TurnEnded { agent_id: None, reason: EndReason::Answer, .. })
                if self.has_response && self.last.is_empty() =>
            {
                self.is_unmetered = true;
                self.windows = Windows::default();
            }
            _ => {}
        }
    }

    /// What this session has read may not be in the store yet.
    fn adopt(&mut self, shared: &Windows) {
        let own = std::mem::replace(&mut self.windows, shared.clone());
        self.windows.take(&own.0);
    }

    fn measure(&mut self, readings: &[Reading], world: &World, out: &mut Out) {
        let has_changed = self.last != readings;
        // A companion that takes over is given a reading of any age.
        let is_news =
            self.has_response || (has_changed && (world.running_turn().is_some() || self.windows.0.is_empty()));
        self.last = readings.to_vec();
        if readings.is_empty() || !is_news {
            return;
        }
        self.has_response = false;
        self.is_unmetered = false;
        let window = |reading: &Reading| Window {
            kind: reading.kind.clone(),
            percent_used: reading.percent_used,
            resets: reading.resets_at.as_deref().and_then(clock::parse),
            read: world.now,
            rises: Vec::new(),
        };
        let read: Vec<Window> = readings.iter().map(window).collect();
        self.windows.take(&read);
        if has_changed || world.now - self.last_shared >= MINUTE {
            self.last_shared = world.now;
            out.effect(Effect::ShareWindows(read));
        }
    }

    /// The windows that are within `margin` points of their limit, each with that limit.
    fn within(&self, margin: f64, limits: Limits, now: Millis) -> impl Iterator<Item = (&Window, f64)> {
        let limited = self.windows.standing(now).filter_map(move |window| Some((window, limits.get(window.limit()?)?)));
        limited.filter(move |(window, limit)| window.percent_used + margin >= *limit)
    }

    /// A pass for each limit that is reached.
    pub fn passes(&self, limits: Limits, now: Millis) -> Vec<Pass> {
        let pass = |(window, _): (&Window, f64)| Pass { kind: window.kind.clone(), until: window.end() };
        self.within(0.0, limits, now).map(pass).collect()
    }

    /// Why the session may send no request, if it may not.
    pub fn reached(&self, limits: Limits, passes: &[Pass], world: &World) -> Option<String> {
        let is_passed = |window: &Window| passes.iter().any(|pass| pass.kind == window.kind && world.now < pass.until);
        let binding = self.within(0.0, limits, world.now).filter(|(window, _)| !is_passed(window));
        let (window, limit) = binding.max_by_key(|(window, _)| window.end())?;
        let pattern = if window.end() - window.read < DAY { "%H:%M" } else { "%a %H:%M" };
        let until = format::local(window.end(), &world.zone(), pattern);
        Some(format!("the {} limit of {limit}% is reached, until {until}", window.name()))
    }

    /// Tells the other mods to hold back, and wakes this one when a window resets.
    pub fn settle(&mut self, limits: Limits, world: &World, out: &mut Out) {
        let first = self.within(MODS_MARGIN, limits, world.now).min_by_key(|(window, _)| window.end());
        let near = first.map(|(window, limit)| format!("the {} limit of {limit}% is near", window.name()));
        if let Some((window, _)) = first.filter(|_| self.timer.is_none()) {
            self.timer = Some(out.timer((window.end() - world.now).min(LONGEST_TIMER)));
        }
        if near == self.near {
            return;
        }
        if let Some(cause) = &near {
            out.warn(world, &format!("{cause}, so the mods call no model of their own accord"));
        }
        self.near.clone_from(&near);
        out.signal(Signal::NearLimit(near));
    }
}
