//! Many sessions: their list, their totals and their search.

use std::path::Path;
use std::process::Command;

use crate::data::{self, Shape};
use crate::probe::{CCUSAGE, Screen, binary, median, on_path, row, run, without_index};
use crate::search;
use crate::support::stage::Stage;

/// By about this many bytes a session exceeds what was asked for.
const HALF_A_TURN: usize = 40_000;

pub fn measure(count: usize) {
    let stage = Stage::bare();
    // The first session is written last, so that it is the newest.
    for number in (0..count).rev() {
        let shape = Shape {
            bytes: 1_000_000_000 / count - HALF_A_TURN,
            agents: usize::from(number % 4 == 0),
            ..Shape::default()
        };
        data::session(&stage.home, number, shape);
    }
    println!("\n{count} sessions of {:.2} GB in all", size(&stage.home.join(".claude")) as f64 / 1e9);
    let following = stage.command(binary(), &["--follow", &data::id(0)]);
    row("first screen of one of them, ms", median(9, || Screen::open(&following).time_until(data::NEWEST)), None);
    let cold = |args: &[&str]| without_index(&stage, stage.command(binary(), args));
    let listed = format!("running of {count}");
    row("list usable, cold, ms", median(5, || Screen::open(&cold(&[])).time_until(&listed)), None);
    // In turns, so that a drift in the machine's speed falls on both.
    let ccusage = on_path("ccusage");
    let mut ours = Vec::new();
    let mut theirs = Vec::new();
    for _ in 0..3 {
        ours.push(run(1, || cold(&["stats", "--json"])));
        theirs.extend(ccusage.iter().map(|program| run(1, || stage.command(program, &CCUSAGE))));
    }
    let (time, memory) = middle(ours).unwrap();
    let peer = middle(theirs);
    row("exact totals, cold, ms", time, peer.map(|peer| ("ccusage", peer.0)));
    row(
        "exact totals, warm, ms",
        run(5, || stage.command(binary(), &["stats", "--json"])).0,
        peer.map(|peer| ("ccusage", peer.0)),
    );
    row("own memory at its peak, MiB", memory, peer.map(|peer| ("ccusage", peer.1)));
    row("list usable, warm, ms", median(5, || Screen::open(&stage.command(binary(), &[])).time_until(&listed)), None);

    search::first_hits(&stage);
    search::all_hits(&stage);

    let mut hosts: Vec<_> = (0..10).map(|_| Command::new("sleep").arg("600").spawn().unwrap()).collect();
    for (number, host) in hosts.iter().enumerate() {
        let entry = serde_json::json!({"pid": host.id(), "sessionId": data::id(number), "status": "idle"});
        stage.write(&format!(".claude/sessions/{}.json", host.id()), &entry.to_string());
    }
    let mut screen = Screen::open(&following);
    screen.time_until("idle");
    row("idle wake-ups in 3 s, ten live sessions", screen.wakeups(), None);
    hosts.iter_mut().for_each(|host| drop((host.kill(), host.wait())));
}

/// The run with the median time.
fn middle(mut runs: Vec<(f64, f64)>) -> Option<(f64, f64)> {
    runs.sort_by(|one, other| one.0.total_cmp(&other.0));
    runs.get(runs.len() / 2).copied()
}

fn size(path: &Path) -> u64 {
    match std::fs::read_dir(path) {
        Ok(entries) => entries.map(|entry| size(&entry.unwrap().path())).sum(),
        Err(_) => path.metadata().unwrap().len(),
    }
}
