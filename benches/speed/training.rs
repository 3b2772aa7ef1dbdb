//! A round of ordinary use, from which `scripts/build-trained` learns which code runs often and which never.
//!
//! Code that does not run here is taken to be cold, so whatever has to be quick belongs here.

use std::path::PathBuf;
use std::time::Duration;

use crate::data::{self, Shape};
use crate::probe::{Screen, binary};
use crate::session::{append_to_screen, key_to_frame};
use crate::support::stage::Stage;

/// Down and up, into a turn and out, the agents, the decisions, the timeline, the context, and a diff.
const TOUR: [&str; 17] = ["k", "j", "\r", "o", " ", "\x1b", "2", "k", "3", "L", "X", "1", "C", "\r", " ", "\x1b", "1"];
/// The demo has real records of most kinds, which the generated sessions lack.
const DEMO: Duration = Duration::from_secs(45);
const AGENTS: usize = 60;

/// Functions are laid out in the order of their first calls here, so what every panel does comes first.
pub fn train() {
    let sessions = [false, true].map(with_sessions);
    for (stage, _) in &sessions {
        // The second panel finds what the first has seen.
        for _ in 0..2 {
            key_to_frame(&mut opened(stage));
        }
    }
    let bare = Stage::bare();
    let mut demo = Screen::open(&bare.command(binary(), &["demo"]));
    std::thread::sleep(DEMO);
    for (stage, path) in &sessions {
        data::log(stage, 2_000);
        let mut screen = opened(stage);
        append_to_screen(&mut screen, path, "late");
        tour(&mut screen);
    }
    tour(&mut demo);
    drop(demo);
    for (stage, _) in &sessions {
        commands(stage);
    }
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

/// Many short sessions, and a long one with its path.
fn with_sessions(with_requests: bool) -> (Stage, PathBuf) {
    let stage = Stage::bare();
    for number in 1..60 {
        let shape = Shape { bytes: 300_000, agents: number % 2, with_requests, ..Shape::default() };
        data::session(&stage.home, number, shape);
    }
    // Long lists take code of their own to be sorted and kept.
    let long = Shape { bytes: 40 << 20, output: 50, agents: AGENTS, with_requests, ..Shape::default() };
    let path = data::session(&stage.home, 0, long);
    (stage, path)
}

fn opened(stage: &Stage) -> Screen {
    let mut screen = Screen::open(&stage.command(binary(), &["--follow", &data::id(0)]));
    screen.time_until(&format!("{AGENTS} ended"));
    screen
}

fn tour(screen: &mut Screen) {
    for key in TOUR {
        screen.press(key);
        screen.rest();
    }
}
