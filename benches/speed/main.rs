//! The benchmark: generates data, and runs the real binary beside its peers. `cargo bench [-- session|fleet|companion]`.
//!
//! A peer that is not on the PATH is named and left out. Memory and wake-ups are read from `/proc`, so it needs Linux.
#![allow(clippy::unwrap_used, reason = "a benchmark may fail as a test does")]

mod companion;
mod data;
mod plain;
mod probe;
#[allow(dead_code, reason = "the stories use the rest")]
#[path = "../../tests/support/mod.rs"]
mod support;

use std::io::Write;
use std::path::Path;
use std::process::Command;
use std::time::Instant;

use probe::{Screen, binary, median, on_path, row, run};
use support::stage::Stage;

const CCUSAGE: [&str; 4] = ["claude", "session", "--offline", "--json"];

fn main() {
    if let Some(folder) = std::env::var_os(plain::FOLDER) {
        return plain::parse_all(Path::new(&folder));
    }
    let wanted: Vec<String> = std::env::args().skip(1).filter(|arg| !arg.starts_with('-')).collect();
    let wants = |name: &str| wanted.is_empty() || wanted.iter().any(|word| word == name);
    if wants("session") {
        session("100 MB session, 145 subagents, plain records", 100, false);
        session("100 MB session, 145 subagents, mostly request records", 100, true);
        session("1 GB session, 145 subagents, mostly request records", 1_000, true);
    }
    if wants("fleet") {
        fleet(1_000);
        fleet(10_000);
    }
    if wants("companion") {
        companion::measure();
    }
}

fn session(title: &str, megabytes: usize, with_requests: bool) {
    println!("\n{title}");
    let stage = Stage::bare();
    let path = data::session(&stage.home, 0, megabytes << 20, 145, with_requests);
    let ours = || stage.command(binary(), &["--follow", data::id(0).as_str()]);
    let esp = on_path("claude-esp-rs").map(|program| move |stage: &Stage| stage.command(&program, &[]));
    let first_screen = |command: &Command, text: &str| median(9, || Screen::open(command).time_until(text));
    row(
        "first screen, ms",
        first_screen(&ours(), data::NEWEST),
        esp.as_ref().map(|esp| ("claude-esp, empty", first_screen(&esp(&stage), "quit"))),
    );

    // In turns, so that a drift in the machine's speed falls on both.
    let (ccusage, mut theirs) = (on_path("ccusage"), Vec::new());
    let time = median(11, || {
        theirs.extend(ccusage.iter().map(|program| run(1, || stage.command(program, &CCUSAGE)).0));
        run(1, || stage.command(binary(), &["report", &data::id(0), "--json"])).0
    });
    row("exact totals, ms", time, ccusage.map(|_| ("ccusage", median(11, || theirs.remove(0)))));

    if megabytes == 100 {
        hand_made_parts(&stage, time);
    }

    let mut screen = Screen::open(&ours());
    screen.time_until("145 ended");
    let mut peer = esp.map(|esp| Screen::open(&esp(&stage)));
    screen.settle();
    row("idle wake-ups in 3 s", screen.wakeups(), peer.as_mut().map(|peer| ("claude-esp", peer.wakeups())));
    row("key to frame, ms", key_to_frame(&mut screen), None);
    let append = |screen: &mut Screen, name: &str| append_to_screen(screen, &path, name);
    row(
        "append to screen, ms",
        append(&mut screen, "ours"),
        peer.as_mut().map(|peer| ("claude-esp", append(peer, "peer"))),
    );
    row(
        "peak memory, MiB",
        probe::peak_memory(screen.pid),
        peer.as_ref().map(|peer| ("claude-esp", probe::peak_memory(peer.pid))),
    );
    row("  of it not mapped from files, MiB", probe::own_memory(screen.pid), None);
    drop((screen, peer));

    data::log(&stage, 1_000_000);
    row("first screen with a million log entries, ms", first_screen(&ours(), data::NEWEST), None);
    let mut screen = Screen::open(&ours());
    screen.time_until("145 ended");
    screen.time_to_frame("3");
    row("key to frame with them, ms", key_to_frame(&mut screen), None);
    row("peak memory with them, MiB", probe::peak_memory(screen.pid), None);
}

/// Whether reading on several threads pays, and whether skimming lines does.
fn hand_made_parts(stage: &Stage, on_all_cores: f64) {
    let Some(taskset) = on_path("taskset") else { return };
    let core = probe::first_core();
    let on_one_core = |program: &Path, args: &[&str]| {
        let mut command = stage.command(&taskset, &["--cpu-list", &core]);
        command.arg(program).args(args);
        command
    };
    let (ours, _) = run(11, || on_one_core(&binary(), &["report", &data::id(0), "--json"]));
    let (serde, _) = run(11, || {
        let mut command = on_one_core(&std::env::current_exe().unwrap(), &[]);
        command.env(plain::FOLDER, stage.home.join(".claude/projects"));
        command
    });
    row("exact totals on all cores, ms", on_all_cores, Some(("one core", ours)));
    row("exact totals on one core, ms", ours, Some(("serde_json, parsing only", serde)));
}

fn key_to_frame(screen: &mut Screen) -> f64 {
    let mut keys = ["k", "j"].into_iter().cycle();
    median(40, || screen.time_to_frame(keys.next().unwrap()))
}

fn append_to_screen(screen: &mut Screen, path: &Path, name: &str) -> f64 {
    let (mut file, mut count) = (std::fs::OpenOptions::new().append(true).open(path).unwrap(), 0);
    median(15, || {
        count += 1;
        screen.settle();
        let mark = format!("{name}-{count}-appended");
        let line = data::answer(&mark);
        screen.began = Instant::now();
        file.write_all(line.as_bytes()).unwrap();
        screen.time_until(&mark)
    })
}

fn fleet(count: usize) {
    println!("\n{count} sessions of 1 GB in all");
    let stage = Stage::bare();
    (0..count).for_each(|number| {
        drop(data::session(&stage.home, number, (1 << 30) / count, usize::from(number % 4 == 0), false))
    });
    let cold = |args: &[&str]| {
        let _ = std::fs::remove_dir_all(stage.home.join("mods/cache"));
        stage.command(binary(), args)
    };
    let listed = format!("running of {count}");
    row("list usable, cold, ms", median(5, || Screen::open(&cold(&[])).time_until(&listed)), None);
    let peer = on_path("ccusage").map(|program| run(3, || stage.command(&program, &CCUSAGE)));
    let (time, memory) = run(3, || cold(&["stats", "--json"]));
    row("exact totals, cold, ms", time, peer.map(|peer| ("ccusage", peer.0)));
    row(
        "exact totals, warm, ms",
        run(5, || stage.command(binary(), &["stats", "--json"])).0,
        peer.map(|peer| ("ccusage", peer.0)),
    );
    row("peak memory, MiB", memory, peer.map(|peer| ("ccusage", peer.1)));
    row("list usable, warm, ms", median(5, || Screen::open(&stage.command(binary(), &[])).time_until(&listed)), None);

    let mut hosts: Vec<_> = (0..10).map(|_| Command::new("sleep").arg("600").spawn().unwrap()).collect();
    for (number, host) in hosts.iter().enumerate() {
        let entry = serde_json::json!({"pid": host.id(), "sessionId": data::id(number), "status": "idle"});
        stage.write(&format!(".claude/sessions/{}.json", host.id()), &entry.to_string());
    }
    let mut screen = Screen::open(&stage.command(binary(), &["--follow", &data::id(0)]));
    screen.time_until("idle");
    row("idle wake-ups in 3 s, ten live sessions", screen.wakeups(), None);
    hosts.iter_mut().for_each(|host| drop((host.kill(), host.wait())));
}
