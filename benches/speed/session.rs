//! One large session: its first screen, its totals, its changes, and the panel that follows it.

use std::io::Write;
use std::path::Path;
use std::process::Command;
use std::time::Instant;

use crate::data::{self, Shape};
use crate::probe::{self, CCUSAGE, Screen, binary, in_turns, median, on_path, row, run, without_index};
use crate::support::stage::Stage;
use crate::{calls, plain, search};

const TOTALS: [&str; 2] = ["stats", "--json"];
/// A start takes a few milliseconds, and single ones differ by half.
const FIRST_SCREENS: usize = 41;

pub fn measure(title: &str, megabytes: usize, with_requests: bool) {
    println!("\n{title}");
    let stage = Stage::bare();
    let shape = Shape { bytes: megabytes << 20, agents: 145, with_requests, ..Shape::default() };
    let path = data::session(&stage.home, 0, shape);
    let ours = || stage.command(binary(), &["--follow", data::id(0).as_str()]);
    let esp = on_path("claude-esp-rs").map(|program| move |stage: &Stage| stage.command(&program, &[]));
    let first_screen = |command: &Command, text: &str| Screen::open(command).time_until(text);
    let empty_screen = esp.as_ref().map(|esp| || first_screen(&esp(&stage), "quit"));
    let (time, theirs) = in_turns(FIRST_SCREENS, || first_screen(&ours(), data::NEWEST), empty_screen);
    row("first screen, ms", time, theirs.map(|time| ("claude-esp, empty", time)));

    let runs = if megabytes == 100 { 9 } else { 3 };
    let time_of_ccusage = |program: &Path| run(1, || stage.command(program, &CCUSAGE)).0;
    let their_totals = on_path("ccusage").map(|program| move || time_of_ccusage(&program));
    let our_totals = || run(1, || without_index(&stage, stage.command(binary(), &TOTALS))).0;
    let (time, theirs) = in_turns(runs, our_totals, their_totals);
    row("exact totals, ms", time, theirs.map(|time| ("ccusage", time)));
    let (report, _) = run(runs, || stage.command(binary(), &["report", &data::id(0), "--json"]));
    row("report, with changes and evidence, ms", report, None);

    if megabytes == 100 {
        hand_made_parts(&stage, time);
    }
    search::first_hits(&stage);

    let mut screen = Screen::open(&ours());
    row("all of it read in the panel, ms", screen.time_until("145 ended"), None);
    let mut peer = esp.map(|esp| Screen::open(&esp(&stage)));
    screen.settle();
    row("idle wake-ups in 3 s", screen.wakeups(), peer.as_mut().map(|peer| ("claude-esp", peer.wakeups())));
    let theirs = peer.as_ref().map(|peer| ("claude-esp", probe::own_memory(peer.pid)));
    row("own memory before a diff is opened, MiB", probe::own_memory(screen.pid), theirs);
    row("key to frame, ms", key_to_frame(&mut screen), None);
    let append = |screen: &mut Screen, name: &str| append_to_screen(screen, &path, name);
    row(
        "append to screen, ms",
        append(&mut screen, "ours"),
        peer.as_mut().map(|peer| ("claude-esp", append(peer, "peer"))),
    );
    row("own memory once a turn has shown an edit, MiB", probe::own_memory(screen.pid), None);
    drop((screen, peer));

    data::log(&stage, 1_000_000);
    let time = median(FIRST_SCREENS, || first_screen(&ours(), data::NEWEST));
    row("first screen with a million log entries, ms", time, None);
    let mut screen = Screen::open(&ours());
    screen.time_until("145 ended");
    screen.time_to_frame("3");
    row("key to frame with them, ms", key_to_frame(&mut screen), None);
    row("own memory with them, MiB", probe::own_memory(screen.pid), None);
    drop(screen);

    let mut screen = Screen::open(&ours());
    screen.time_until("145 ended");
    screen.rest();
    changes(&mut screen, &path);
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
    let (ours, _) = run(5, || without_index(stage, on_one_core(&binary(), &TOTALS)));
    let (serde, _) = run(5, || {
        let mut command = on_one_core(&std::env::current_exe().unwrap(), &[]);
        command.env(plain::FOLDER, stage.home.join(".claude/projects"));
        command
    });
    row("exact totals on all cores, ms", on_all_cores, Some(("one core", ours)));
    row("exact totals on one core, ms", ours, Some(("serde_json, parsing only", serde)));
}

pub fn key_to_frame(screen: &mut Screen) -> f64 {
    let mut keys = ["k", "j"].into_iter().cycle();
    median(20, || screen.time_to_frame(keys.next().unwrap()))
}

pub fn append_to_screen(screen: &mut Screen, path: &Path, name: &str) -> f64 {
    let (mut file, mut count) = (std::fs::OpenOptions::new().append(true).open(path).unwrap(), 0);
    median(11, || {
        count += 1;
        screen.settle();
        let mark = format!("{name}-{count}-appended");
        let line = data::answer(&mark);
        screen.began = Instant::now();
        file.write_all(line.as_bytes()).unwrap();
        screen.time_until(&mark)
    })
}

/// Opens the diff of the file that was edited last, and then that of a new file of 10,000 lines.
fn changes(screen: &mut Screen, path: &Path) {
    screen.press("C");
    row("Changes opens with a diff, ms", screen.time_until("let value_"), None);
    screen.time_to_frame("1");
    let mut file = std::fs::OpenOptions::new().append(true).open(path).unwrap();
    file.write_all(data::late_call(calls::new_file(10_000)).as_bytes()).unwrap();
    screen.time_until("+10k");
    screen.press("C");
    row("a diff of 10,000 lines opens, ms", screen.time_until("let generated_"), None);
    screen.time_to_frame("\r");
    row("  a page of it, key to frame, ms", median(40, || screen.time_to_frame(" ")), None);
    row("  own memory with it, MiB", probe::own_memory(screen.pid), None);
}
