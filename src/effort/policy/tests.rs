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
fn weak_signs_decide_where_no_strong_one_does() {
    for (prompt, level) in [
        ("yes, commit and push", Level::Low),
        ("open a ticket for that", Level::Low),
        ("merge the parsers but keep both formats", Level::Medium),
        ("where is the timeout read?", Level::Low),
        ("is the cache broken?", Level::Medium),
        ("add dark mode", Level::Medium),
        ("wo wird das gelesen?", Level::Medium),
        ("the list is right at first, but after a reload two rows are missing", Level::High),
        ("Implement the following plan: refactor the parser into two passes", Level::Medium),
        ("Implement the following plan: migrate the payments table, with no backup", Level::Max),
        ("commit the fix for the deadlock", Level::Xhigh),
    ] {
        assert_eq!(rate(prompt, Path::new("")).effort, level, "{prompt}");
    }
    let rating = rate("can you look at what happens when the disk is full", Path::new(""));
    assert_eq!(rating.explained(), r#"there is much to weigh: "can you", "when", "look at""#);
}

#[test]
fn a_short_answer_is_rated_by_what_it_agrees_to() {
    let listed = "Two ways:\n1. Rename the flag\n2. Track down the deadlock\n\nWhich one?";
    for (prompt, reply, level) in [
        ("1", listed, Level::Low),
        ("2", listed, Level::Xhigh),
        ("yes, the second", listed, Level::Xhigh),
        ("do both", listed, Level::Xhigh),
        ("B", "**Option A:** bump the version. **Option B:** redesign the cache.", Level::High),
        ("1 and 2", "(1) add a flag (2) add a test", Level::High),
        ("yes", "Done. Want me to commit this?", Level::Low),
        ("yes", "Should I add a test?", Level::Medium),
        ("go ahead", "I could redesign the cache.", Level::High),
        ("is it 2?", listed, Level::Low),
        ("fix the typo in 2", listed, Level::Low),
        ("2", "", Level::Medium),
    ] {
        let context = Context { reply: reply.to_owned(), last_level: Some(Level::Medium), last_failed: false };
        assert_eq!(rate_in_context(prompt, &context, Path::new("")).effort, level, "{prompt} after {reply}");
    }
}

#[test]
fn a_failed_turn_raises_an_open_prompt_but_not_a_plain_one() {
    let context = Context { last_failed: true, ..Context::default() };
    let levels = ["use the other port", "fix the typo"].map(|it| rate_in_context(it, &context, Path::new("")).effort);
    assert_eq!(levels, [Level::High, Level::Low]);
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
    let has = |stems: &str| regex::Regex::new(&format!(r"(?i)\b(?:{stems})")).unwrap().is_match(prompt);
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
