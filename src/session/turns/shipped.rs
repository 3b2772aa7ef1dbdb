//! The commits and pull requests that a session's shell commands made.

use serde::Serialize;

use crate::session::call::{CallOutcome, Detail};
use crate::sys::shell::{self, Command, Join};
use crate::sys::text::pull_request_in;

/// `gh` says these only after a merge. Into a pipe it says nothing of one.
const SIGNS_OF_A_MERGE: [&str; 3] = ["erged pull request", "MERGED", "failed to delete local branch"];
/// With `--delete-branch`, `gh` pulls the base branch after a merge. Behind `| tail` only the end of that is left.
const SIGNS_OF_A_PULL: [&str; 4] = ["Fast-forward", " file changed, ", " files changed, ", " create mode "];
const SIGNS_OF_NO_MERGE: [&str; 4] = ["OPEN", "not mergeable", "GraphQL:", "HTTP 4"];
/// What git and its hooks say where they make no commit.
const SIGNS_OF_NO_COMMIT: [&str; 6] = ["nothing to commit", "no changes added", "ailed", "FAIL", "error", "fatal"];
const MERGE_FLAGS_WITH_VALUE: [&str; 11] = [
    "-A",
    "--author-email",
    "-b",
    "--body",
    "-F",
    "--body-file",
    "--match-head-commit",
    "-R",
    "--repo",
    "-t",
    "--subject",
];

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Shipped {
    pub commits: usize,
    /// The one that was touched last comes last.
    pub pull_requests: Vec<PullRequest>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct PullRequest {
    pub number: u64,
    /// The session merged it. Others may have, too.
    #[serde(rename = "merged")]
    pub is_merged: bool,
}

impl Shipped {
    /// Whether a command's outcome may tell of any.
    pub fn may_be_in(line: &str) -> bool {
        line.contains(" commit") || line.contains("pr create") || line.contains("pr merge")
    }

    pub fn link(&mut self, number: u64) {
        if self.pull_requests.iter().all(|known| known.number != number) {
            self.pull_requests.push(PullRequest { number, is_merged: false });
        }
    }

    pub fn take(&mut self, line: &str, outcome: &CallOutcome) {
        let is_running = matches!(&outcome.detail, Detail::Shell(shell) if shell.background.is_some());
        if !Self::may_be_in(line) || is_running {
            return;
        }
        let Ok(commands) = shell::parse(line) else { return };
        let output = &outcome.output;
        let has_succeeded = !outcome.failed && !outcome.interrupted;
        let says = |signs: &[&str]| signs.iter().any(|sign| output.contains(sign));
        let (mut commits, mut announced) = (0, 0);
        for command in shell::simple_commands(&commands) {
            let words: Vec<&str> = command.words.iter().map(String::as_str).collect();
            let has = |flags: &[&str]| flags.iter().any(|flag| words.contains(flag));
            let place = commands.iter().position(|outer| std::ptr::eq(outer, command));
            let has_run = has_succeeded && place.is_some() && command.before != Join::Or;
            let is_sure = has_run && place.is_some_and(|place| decides_status(&commands[place..]));
            match words.strip_prefix(&["rtk"]).unwrap_or(&words) {
                ["git", "commit", ..] | ["git", "-C" | "-c", _, "commit", ..] if !has(&["--amend", "--dry-run"]) => {
                    commits += usize::from(is_sure || (has_run && !says(&SIGNS_OF_NO_COMMIT)));
                    announced = output.lines().filter(|line| announces_commit(line)).count();
                }
                ["gh", "pr", "create", ..] => addresses(output).for_each(|number| self.link(number)),
                ["gh", "pr", "merge", arguments @ ..] if !has(&["--auto", "--disable-auto"]) => {
                    let is_silent = has_run && outcome.has_printed_nothing();
                    let has_pulled = has(&["-d", "--delete-branch"]) && says(&SIGNS_OF_A_PULL);
                    let has_a_sign = has_pulled || says(&SIGNS_OF_A_MERGE);
                    let is_told = place.is_some() && has_a_sign && !says(&SIGNS_OF_NO_MERGE);
                    if is_sure || is_silent || is_told {
                        self.merge(arguments);
                    }
                }
                _ => {}
            }
        }
        self.commits += announced.max(commits);
    }

    /// Without a name, `gh` takes the pull request of the current branch.
    fn merge(&mut self, arguments: &[&str]) {
        let is_name = |at: &usize| {
            !arguments[*at].starts_with('-') && (*at == 0 || !MERGE_FLAGS_WITH_VALUE.contains(&arguments[at - 1]))
        };
        let number = match (0..arguments.len()).find(is_name).map(|at| arguments[at]) {
            Some(word) => word.trim_start_matches('#').parse().ok().or_else(|| Some(pull_request_in(word)?.0)),
            None => self.pull_requests.last().map(|newest| newest.number),
        };
        let Some(number) = number else { return };
        self.pull_requests.retain(|known| known.number != number);
        self.pull_requests.push(PullRequest { number, is_merged: true });
    }
}

/// Whether the line would have failed with the first of these commands, which are its last.
fn decides_status(commands: &[Command]) -> bool {
    let goes_on = |command: &Command| matches!(command.before, Join::And | Join::Pipe);
    !matches!(commands[0].after, Join::Pipe | Join::Background) && commands[1..].iter().all(goes_on)
}

/// Such as `[main (root-commit) 1a2b3c4] Subject`.
fn announces_commit(line: &str) -> bool {
    let inside = line.strip_prefix('[').and_then(|rest| rest.split_once("] "));
    let id = inside.and_then(|(inside, _)| inside.rsplit_once(' ')).map_or("", |(_, id)| id);
    id.len() >= 7 && id.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// `gh` prints a new pull request's address on a line of its own.
fn addresses(output: &str) -> impl Iterator<Item = u64> {
    let lines = output.lines().filter(|line| line.starts_with("https://"));
    lines.filter_map(pull_request_in).filter(|(_, rest)| rest.trim().is_empty()).map(|(number, _)| number)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn after(calls: &[(&str, &str, bool)]) -> (usize, Vec<(u64, bool)>) {
        let mut shipped = Shipped::default();
        for (line, output, failed) in calls {
            shipped.take(line, &CallOutcome { output: output.to_string(), failed: *failed, ..Default::default() });
        }
        (shipped.commits, shipped.pull_requests.iter().map(|it| (it.number, it.is_merged)).collect())
    }

    #[test]
    fn a_commit_counts_where_git_made_one() {
        let made = "[fix 1a2b3c4] Fix it\n 1 file changed";
        assert_eq!(after(&[("git add . && git commit -m x && git push", made, true)]).0, 1);
        assert_eq!(after(&[("git commit -qm a; git commit -qm b", "", false)]).0, 2);
        assert_eq!(after(&[("git commit --amend", made, false), ("echo git commit", made, false)]).0, 0);
        assert_eq!(after(&[("git commit -qm x | tail", "lint failed", false), ("git commit -qm x", "", true)]).0, 0);
        assert_eq!(after(&[("git commit -m x | tail", "lint failed", false)]).0, 0);
    }

    #[test]
    fn a_pull_request_is_merged_only_where_gh_did_not_refuse() {
        let created = ("gh pr create --fill", "https://github.com/o/r/pull/212\n", false);
        assert_eq!(after(&[created, ("gh pr merge --squash", "", false)]).1, [(212, true)]);
        assert_eq!(after(&[created, ("gh pr merge -t 5 --squash 7", "", false)]).1, [(212, false), (7, true)]);
        for merge in [
            ("gh pr merge 7 -d", "failed to delete local branch x", true),
            ("gh pr merge 7 -d 2>&1 | tail -1", " 2 files changed, 4 insertions(+)", false),
            ("gh pr merge 7 2>&1 | tail", "(Bash completed with no output)", false),
        ] {
            assert_eq!(after(&[merge]).1, [(7, true)]);
        }
        for merge in [
            ("gh pr merge 212 2>/dev/null; git pull", "Fast-forward", false),
            ("gh pr merge 212 --auto", "", false),
            ("gh pr merge 212", "", true),
            ("gh pr merge 212 2>&1 | tail -1", "401 Unauthorized", false),
            ("if false; then gh pr merge 212; fi", "", false),
            ("gh pr merge 212 2>&1 | tail", "X Pull request #212 is not mergeable", false),
        ] {
            assert_eq!(after(&[created, merge]).1, [(212, false)]);
        }
    }
}
