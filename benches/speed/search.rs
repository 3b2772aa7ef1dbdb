//! Search of all sessions, beside ripgrep on the same files.

use crate::data;
use crate::probe::{Screen, binary, in_turns, median, on_path, row, run};
use crate::support::stage::Stage;

/// It is in each check's command and output, and in each turn's last answer.
const COMMON_WORD: &str = "test";

/// From the key that begins a search in the panel.
pub fn first_hits(stage: &Stage) {
    let time = median(3, || {
        let mut screen = Screen::open(&stage.command(binary(), &["--follow", &data::id(0)]));
        screen.time_until(data::NEWEST);
        screen.rest();
        screen.press("F");
        screen.time_until("Type words");
        screen.time_to_frame(COMMON_WORD);
        screen.press("\r");
        screen.time_until("Bash cargo test")
    });
    row("search, common word, first hits in the panel, ms", time, None);
}

pub fn all_hits(stage: &Stage) {
    let ripgrep = on_path("rg");
    let (newest, _) = run(5, || stage.command(binary(), &["search", COMMON_WORD]));
    row("search, common word, the newest 200 hits, ms", newest, None);
    for (kind, word) in [("common", COMMON_WORD), ("rare", data::RARE_WORD)] {
        let ours = || run(1, || stage.command(binary(), &["search", word, "--limit", "100000000"])).0;
        let peer = ripgrep.as_ref().map(|program| {
            move || run(1, || stage.command(program, &["--ignore-case", word, "../.claude/projects"])).0
        });
        let (time, theirs) = in_turns(5, ours, peer);
        row(&format!("search, {kind} word, all hits, ms"), time, theirs.map(|time| ("ripgrep", time)));
    }
}
