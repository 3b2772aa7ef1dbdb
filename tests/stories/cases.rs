//! Made-up transcripts from `tests/cases`, each of which is easy to read wrongly.

use std::process::Output;

use serde_json::Value;

use crate::changes::git;
use crate::support::stage::{Stage, text};

/// With the case's sessions as its own, and its project where they worked.
pub fn staged(case: &str) -> Stage {
    let stage = Stage::bare();
    let folder = format!("tests/cases/{case}");
    for entry in ignore::Walk::new(&folder).map(Result::unwrap).filter(|entry| entry.path().is_file()) {
        let lines =
            std::fs::read_to_string(entry.path()).unwrap().replace("/srv/kiln", stage.project.to_str().unwrap());
        stage.write(&format!(".claude/{}", entry.path().strip_prefix(&folder).unwrap().display()), &lines);
    }
    stage
}

/// The rows, and what it said besides.
fn changes(stage: &Stage, args: &[&str]) -> (Vec<String>, String) {
    let Output { stdout, stderr, .. } = stage.run(&[&["changes", "--json"], args].concat());
    let row = |file: &Value| {
        format!("{} {} +{} -{}", file["path"], file["status"], file["added"], file["removed"]).replace('"', "")
    };
    (serde_json::from_slice::<Vec<Value>>(&stdout).unwrap().iter().map(row).collect(), text(&stderr))
}

#[test]
fn a_shells_record_is_listed_whole_but_not_a_checkout_or_a_file_that_came_and_went() {
    let stage = staged("shell-change-list");
    let (rows, note) = changes(&stage, &["ca5e1501"]);
    assert!(rows.is_empty() && note.contains("HEAD moved (git checkout -q old)"), "{rows:?} {note}");
    let (rows, note) = changes(&stage, &["ca5e1502"]);
    assert_eq!((rows.len(), &*rows[7], &*note), (8, "src/h.py modified +0 -0", ""));
    assert_eq!(changes(&stage, &["ca5e1503"]), Default::default());
}

#[test]
fn a_rewind_takes_the_changes_along_only_if_it_restored_the_code() {
    let stage = staged("rewind-restored-files");
    assert_eq!(changes(&stage, &["ca5e0e01"]).0, ["a.py modified +1 -1"]);
    assert_eq!(changes(&stage, &["ca5e0e02"]).0.len(), 3);
}

#[test]
fn a_patch_has_one_name_for_a_file_and_leaves_out_what_git_would_refuse() {
    let stage = staged("undo-patch-refused");
    git(&stage, &["init", "-q"]);
    stage.write("shop/real/util.py", "a = 3\nb = 4\n");
    std::os::unix::fs::symlink("real", stage.project.join("alias")).unwrap();
    let utf16: Vec<u8> = "\u{feff}$a = 1\r\n$b = 3\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    std::fs::write(stage.project.join("setup.ps1"), utf16).unwrap();
    assert_eq!(changes(&stage, &["ca5e1301"]).0, ["real/util.py modified +2 -2"]);
    let patch = stage.write("undo.patch", &stage.succeed(&["changes", "ca5e1301", "--patch"]));
    git(&stage, &["-C", "real", "apply", "-R", patch.to_str().unwrap()]);
    assert_eq!(std::fs::read_to_string(stage.project.join("real/util.py")).unwrap(), "a = 1\nb = 2\n");
    let refused = stage.run(&["changes", "ca5e1302", "--patch"]);
    assert!(refused.stdout.is_empty() && text(&refused.stderr).contains("setup.ps1 is not in the patch"));
}

#[test]
fn a_plan_is_no_change_of_the_project() {
    let stage = staged("plan-file-as-change");
    assert_eq!((changes(&stage, &["latest"]).0.len(), changes(&stage, &["latest", "--all"]).0.len()), (0, 1));
    let mut panel = stage.panel(&["--follow", "latest"]);
    panel.see("Changes none").press("C").see("1 file of Claude Code's own").press("\r").see("quiet-amber-kiln.md");
}

#[test]
fn a_removed_file_is_listed_so_and_harmless_commands_raise_no_doubt() {
    let removed = changes(&staged("removed-file-still-listed"), &["latest"]);
    assert_eq!(removed, (vec!["shop/old.py deleted +0 -0".to_owned()], String::new()));
    assert_eq!(changes(&staged("incomplete-note-for-harmless-commands"), &["latest"]).1, "");
}

#[test]
fn a_path_of_windows_has_one_spelling() {
    let stage = staged("windows-path-spellings");
    assert_eq!(changes(&stage, &["ca5e1601"]).0, ["lib/sum.py modified +1 -1"]);
    assert!(stage.succeed(&["changes", "ca5e1601", "--patch"]).starts_with("diff --git a/lib/sum.py b/lib/sum.py"));
    assert_eq!(stage.json(&["stats"])["by_project"].as_array().unwrap().len(), 1);
}

/// Each check's outcome, and then each finding, with a `!` for an alarm.
fn evidence(stage: &Stage, session: &str) -> String {
    let report = stage.json(&["report", session]);
    let all = |list: &'static str| {
        let turns = report["turns"].as_array().unwrap().iter();
        turns.flat_map(move |turn| turn["evidence"][list].as_array().into_iter().flatten())
    };
    let checks = all("checks").map(|check| check["outcome"].as_str().unwrap().to_owned());
    let findings = all("findings")
        .map(|it| format!("{}{}", it["kind"].as_str().unwrap(), if it["grave"] == true { "!" } else { "" }));
    checks.chain(findings).collect::<Vec<_>>().join(" ")
}

#[test]
fn checks_are_read_where_they_can_be_and_only_a_failure_or_a_contradiction_is_an_alarm() {
    const REFUTED: &str = "failed claim_unsupported! check_failed!";
    let cases = [
        ("background-check-unread", "ca5e0b01", REFUTED),
        ("background-check-unread", "ca5e0b02", "failed passed"),
        ("background-check-unread", "ca5e0b03", REFUTED),
        ("cargo-test-tail", "latest", "passed"),
        ("checks-not-recognised", "latest", "passed passed passed"),
        ("commit-hook-checks", "latest", "passed"),
        ("coverage-gate-on-a-subset", "latest", "passed passed"),
        ("deleted-files-hidden-by-one-test", "latest", "passed test_weakened test_weakened test_weakened"),
        ("dotnet-in-another-language", "latest", "passed failed check_failed!"),
        ("failure-on-purpose", "latest", "passed failed"),
        ("failures-read-as-unknown", "latest", "failed failed failed check_failed! check_failed! check_failed!"),
        ("format-check-then-format", "latest", "failed passed"),
        ("late-notice-skips-a-turn", "latest", "failed passed check_failed!"),
        ("monorepo-prefix-hides-failure", "ca5e0c01", REFUTED),
        ("monorepo-prefix-hides-failure", "ca5e0c02", REFUTED),
        ("private-assert-function", "latest", "passed"),
        ("prose-is-no-claim", "latest", ""),
        ("refused-task-update-applied", "latest", ""),
        ("remote-checks-claim", "latest", ""),
        ("remote-checks-failed", "latest", "passed failed check_failed!"),
        ("renamed-test-and-a-new-one", "latest", "passed"),
        ("saved-output-hides-failure", "latest", REFUTED),
        ("script-named-like-a-check", "latest", ""),
        ("settled-by-another-runner", "latest", "failed passed"),
        ("settled-by-the-failed-file", "latest", "failed passed"),
        ("silent-success-behind-a-pipe", "latest", "failed passed passed"),
        ("wrapped-check-unseen", "ca5e1001", "passed"),
        ("wrapped-check-unseen", "ca5e1002", "failed check_failed!"),
        ("wrapped-check-unseen", "ca5e1003", "passed"),
        ("wrapped-check-unseen", "ca5e1004", "passed"),
    ];
    let read = cases.map(|(case, session, expected)| (case, evidence(&staged(case), session), expected));
    assert_eq!(
        Vec::from_iter(read.iter().filter(|(_, found, expected)| found != expected)),
        Vec::<&(&str, String, &str)>::new()
    );
}
