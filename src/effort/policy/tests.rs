use super::*;

#[test]
fn openness_decides_rather_than_single_words() {
    for (prompt, level) in [
        ("fix the typo in auth.md", Level::Low),
        ("rename `race_condition` to `contest`", Level::Low),
        ("this test broke after my last edit", Level::Medium),
        ("add pagination to the public API", Level::High),
        ("the job hangs about once a week", Level::Xhigh),
        ("re-shard the production table while it serves", Level::Max),
        ("fix the spelling in the payment form", Level::Low),
        ("run the payments migration; there is no backup", Level::Max),
        ("committing deadlocks intermittently", Level::Xhigh),
        ("does this encryption scheme have a hole?", Level::High),
        ("investigate the crash in the auth module", Level::High),
    ] {
        assert_eq!(rate(prompt, Path::new("")).effort, level, "{prompt}");
    }
}

#[test]
fn a_follow_up_says_nothing_of_its_own() {
    assert!(
        ["go on", "Yes.", "try again", "ok, do it", "still failing", "that didn't work"].into_iter().all(is_follow_up)
    );
    assert!(!["yes, and rename the flag", "fix the error", "", "继续写测试"].into_iter().any(is_follow_up));
}

#[test]
fn a_conversation_rises_at_once_and_falls_after_two() {
    let mut conversation = Conversation::default();
    let prompts = ["rename x", "it hangs about once a week", "rename y", "rename z"];
    assert_eq!(
        prompts.map(|prompt| conversation.next(rate(prompt, Path::new(""))).effort),
        [Level::Low, Level::Xhigh, Level::Xhigh, Level::Low]
    );
}

#[test]
fn many_files_count_only_if_the_repository_has_them() {
    let folder = tempfile::tempdir().unwrap();
    let prompt = "make a1.rs, src/b2.rs, `c3.rs`, d4.rs and e5.rs agree";
    assert_eq!(rate(prompt, folder.path()).effort, Level::Medium);
    ["a1.rs", "b2.rs", "c3.rs", "d4.rs", "e5.rs"]
        .iter()
        .for_each(|name| std::fs::write(folder.path().join(name), "").unwrap());
    assert_eq!(rate(prompt, folder.path()).explained(), "it spans many files: \"5 files\"");
}

/// The keyword table that the rules are measured against.
fn baseline(prompt: &str) -> Level {
    let has = |stems: &str| regex_lite::Regex::new(&format!(r"(?i)\b(?:{stems})")).unwrap().is_match(prompt);
    let critical = r"auth|permission|encrypt|payment|migrat|races?\b|deadlock|data loss|secur";
    let complex = "architect|investigat|diagnos|refactor|concurren|intermittent|distributed|root cause|regress|debug";
    match () {
        () if has(critical) || has(complex) => Level::High,
        () if has("renam|typo|spell|format|translat|summari[sz]") && prompt.chars().count() < 350 => Level::Low,
        () => Level::Medium,
    }
}

/// How many prompts get their label exactly, and how many within one level.
fn agreement(set: &str, rater: impl Fn(&str) -> Level) -> String {
    let labelled = set.lines().filter(|line| !line.starts_with('#')).map(|line| line.split_once('\t').unwrap());
    let gaps: Vec<u8> =
        labelled.map(|(label, prompt)| (label.parse::<Level>().unwrap() as u8).abs_diff(rater(prompt) as u8)).collect();
    let share = |most: u8| (100.0 * gaps.iter().filter(|gap| **gap <= most).count() as f64 / gaps.len() as f64).round();
    format!("{}% | {}%", share(0), share(1))
}

#[test]
fn the_manual_gives_the_agreement_with_the_labelled_prompts() {
    let sets = [
        ("Tuning", include_str!("../../../tests/prompts/tuning.tsv")),
        ("Held out", include_str!("../../../tests/prompts/held-out.tsv")),
    ];
    let rows = sets.map(|(name, set)| {
        let ours = agreement(set, |prompt| rate(prompt, Path::new("")).effort);
        format!("| {name} | {} | {ours} | {} |", set.lines().count() - 1, agreement(set, baseline))
    });
    let table = rows.join("\n");
    assert!(include_str!("../../../docs/runs.md").contains(&table), "docs/runs.md should have:\n{table}");
}
