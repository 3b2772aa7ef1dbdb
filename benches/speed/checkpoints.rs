//! What checkpoints add to a call, beside `git status` and a shadow repository.

use std::time::Instant;

use serde_json::json;

use crate::companion::Companion;
use crate::probe::{median, millis, row};
use crate::support::stage::Stage;

pub fn measure(files: usize) {
    println!("\nCheckpoints in a repository of {files} files");
    let stage = Stage::with_claude();
    for number in 0..files {
        stage
            .write(&format!("shop/{}/{number}.txt", number / 100), &format!("{number} is a line of text\n").repeat(40));
    }
    let git = |args: &[&str]| {
        let began = Instant::now();
        let settings = ["-c", "user.name=Pat", "-c", "user.email=pat@example.com", "-c", "gc.auto=0"];
        assert!(stage.command("/usr/bin/git", &[&settings, args].concat()).output().unwrap().status.success());
        millis(began)
    };
    // Git reads a file again that is no older than the index.
    std::thread::sleep(std::time::Duration::from_secs(1));
    for args in [&["init", "-q"][..], &["add", "."], &["commit", "-qm", "Start"]] {
        git(args);
    }
    git(&["init", "-q", "--bare", "../shadow"]);
    let snapshot = || {
        ["add -A", "write-tree"]
            .map(|words| {
                git(&[&["--git-dir=../shadow", "--work-tree=."], &words.split(' ').collect::<Vec<_>>()[..]].concat())
            })
            .iter()
            .sum::<f64>()
    };
    let first_snapshot = snapshot();
    let size = |folder: &str| {
        let entries = ignore::WalkBuilder::new(stage.home.join(folder)).standard_filters(false).build().flatten();
        entries
            .filter_map(|entry| entry.metadata().ok())
            .filter(|facts| facts.is_file())
            .map(|facts| facts.len())
            .sum::<u64>() as f64
            / 1024.0
    };

    let mut companion = Companion::start(&stage);
    let mut number = 0;
    let mut call = |field: &str| {
        number += 1;
        let file = stage.project.join(format!("0/{number}.txt"));
        let id = format!("call-{number}");
        let value = if field == "path" { file.to_str().unwrap() } else { "make" };
        let waited = companion.ask(&[json!({"type": "writing", "call_id": id, "overwrites": false, field: value})]).0;
        std::fs::write(&file, std::fs::read_to_string(&file).unwrap() + "one more\n").unwrap();
        let written = json!({"type": "written", "call_id": id, "was_awaited": true, "denied": false, "failed": false, "only_read": false});
        // The end of a turn waits for the checkpoint, as the model's next request would.
        companion.ask(&[
            written,
            json!({"type": "turn_ended", "turn_id": "t", "reason": "answer", "answer": "", "duration_ms": 1}),
        ]);
        waited
    };
    row("the first command waits, ms", call("command"), Some(("shadow repository", first_snapshot)));
    row("stored by then, KiB", size("mods/checkpoints"), Some(("shadow repository", size("shadow"))));
    let command = median(15, || call("command"));
    row("a later command waits, ms", command, Some(("git status", median(15, || git(&["status", "--porcelain"])))));
    row("  the same", command, Some(("shadow repository", median(15, snapshot))));
    row("an edit's round trip, ms", median(41, || call("path")), None);
    row("stored after 57 changed files, KiB", size("mods/checkpoints"), None);
}
