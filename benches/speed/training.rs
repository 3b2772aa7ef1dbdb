//! A round of ordinary use, from which `scripts/build-trained` learns which code runs often and which never.
//!
//! Code that does not run here is taken to be cold, so whatever has to be quick belongs here.

use std::time::Duration;

use crate::data::{self, Shape};
use crate::probe::{Screen, binary};
use crate::session::key_to_frame;
use crate::support::stage::Stage;

/// Down and up, into a turn and out, the agents, the decisions, the timeline, the context, and a diff.
const TOUR: [&str; 17] = ["k", "j", "\r", "o", " ", "\x1b", "2", "k", "3", "L", "X", "1", "C", "\r", " ", "\x1b", "1"];
/// The demo has real records of most kinds, which the generated sessions lack.
const DEMO: Duration = Duration::from_secs(45);

/// What every panel does all day, and no more: its code is laid out first, in one piece.
pub fn follow() {
    for with_requests in [false, true] {
        let stage = with_sessions(with_requests);
        let mut screen = opened(&stage);
        key_to_frame(&mut screen);
    }
}

pub fn the_rest() {
    for with_requests in [false, true] {
        let stage = with_sessions(with_requests);
        commands(&stage);
        data::log(&stage, 2_000);
        tour(&mut opened(&stage));
    }
    let stage = Stage::bare();
    let mut demo = Screen::open(&stage.command(binary(), &["demo"]));
    std::thread::sleep(DEMO);
    tour(&mut demo);
    crate::companion::measure();
}

fn commands(stage: &Stage) {
    let id = data::id(0);
    let commands: [&[&str]; 7] = [
        &["stats"],
        &["stats", "--json"],
        &["sessions"],
        &["search", "test", "--limit", "100000"],
        &["search", data::RARE_WORD],
        &["report", &id, "--json"],
        &["changes", &id],
    ];
    for args in commands {
        let output = stage.command(binary(), args).output().unwrap();
        assert!(output.status.success(), "{args:?}: {output:?}");
    }
}

fn with_sessions(with_requests: bool) -> Stage {
    let stage = Stage::bare();
    for number in 1..60 {
        let shape = Shape { bytes: 300_000, agents: number % 2, with_requests, ..Shape::default() };
        data::session(&stage.home, number, shape);
    }
    data::session(&stage.home, 0, Shape { bytes: 12 << 20, agents: 20, with_requests, ..Shape::default() });
    stage
}

fn opened(stage: &Stage) -> Screen {
    let mut screen = Screen::open(&stage.command(binary(), &["--follow", &data::id(0)]));
    screen.time_until("20 ended");
    screen
}

fn tour(screen: &mut Screen) {
    for key in TOUR {
        screen.press(key);
        screen.rest();
    }
}
