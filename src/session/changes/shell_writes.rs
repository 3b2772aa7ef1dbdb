//! What a shell command plainly does to the project's files, for a session that has only its transcript.
//!
//! Any program may write. That is no news, so only what the line itself shows is told.

use crate::sys::paths::absolute;
use crate::sys::shell::{self, Command, Join, Redirection};
use crate::sys::text::excerpt;

/// A line without any of these is not parsed.
const SIGNS: [&str; 14] =
    [">", "rm", "mv", "cp", "git", "sed", "perl", "tee", "patch", "fmt", "format", "black", "--fix", "--write"];
const HEAD_MOVERS: [&str; 7] = ["checkout", "switch", "pull", "merge", "rebase", "cherry-pick", "revert"];

#[derive(Debug, Default, PartialEq)]
pub struct ShellWrites {
    /// Such as `sed -i`. What it wrote is unknown.
    pub writer: Option<String>,
    pub removals: Vec<Removal>,
    /// Such as `git checkout old`. The files that it brings are not the agent's lines.
    pub head_move: Option<String>,
}

#[derive(Debug, PartialEq)]
pub struct Removal {
    pub path: String,
    /// It was one file, and the command would have failed without it.
    pub was_there: bool,
}

pub fn of(line: &str, cwd: Option<&str>) -> ShellWrites {
    let mut found = ShellWrites::default();
    let Some(project) = cwd.filter(|_| SIGNS.iter().any(|sign| line.contains(sign))) else { return found };
    let Ok(commands) = shell::parse(line) else { return found };
    let project = absolute(project, None);
    let mut folder = project.clone();
    for command in shell::simple_commands(&commands) {
        let inside = |path: &str| {
            let whole = absolute(path, Some(&folder));
            (!path.starts_with(['~', '$']) && whole.starts_with(&project)).then_some(whole)
        };
        let words: Vec<&str> = command.words.iter().map(String::as_str).collect();
        let is_sure = commands.contains(command) && command.before != Join::Or && command.after != Join::Or;
        match &words[..] {
            ["cd", to] => {
                folder = if to.starts_with(['~', '$']) { "/".to_owned() } else { absolute(to, Some(&folder)) }
            }
            ["git", "rm", ..] if words.contains(&"--cached") => {}
            ["rm" | "unlink", arguments @ ..] | ["git", "rm", arguments @ ..] => {
                let was_tracked = words[0] == "git";
                let is_recursive = arguments.iter().any(|word| word.starts_with('-') && word.contains(['r', 'R']));
                for path in arguments.iter().filter(|word| !word.starts_with('-')).filter_map(|word| inside(word)) {
                    let is_named = is_sure && !path.contains(['*', '?', '{', '$', '`']);
                    if !is_named || is_recursive {
                        found.writer.get_or_insert_with(|| if was_tracked { "git rm" } else { "rm" }.to_owned());
                    }
                    if is_named {
                        let is_forced =
                            !was_tracked && arguments.iter().any(|word| word.starts_with('-') && word.contains('f'));
                        // What the same line names twice, it has probably made itself.
                        let is_passing = path
                            .rsplit('/')
                            .next()
                            .is_some_and(|name| line.matches(name).count() > 1 || name.ends_with(".bak"));
                        found.removals.push(Removal { was_there: !is_recursive && !is_forced && !is_passing, path });
                    }
                }
            }
            _ if inside(".").is_none() => {}
            ["git", verb, rest @ ..] if moves_head(verb, rest) => found.head_move = Some(excerpt(&words.join(" "), 60)),
            _ => found.writer = found.writer.take().or_else(|| writer(command, &words, |path| inside(path).is_some())),
        }
    }
    found
}

fn moves_head(verb: &str, rest: &[&str]) -> bool {
    let names_files = verb == "checkout" && rest.iter().any(|word| ["--", "."].contains(word));
    let starts_branch = rest.len() == 2 && ["-b", "-B", "-c"].contains(&rest[0]);
    HEAD_MOVERS.contains(&verb) && !names_files && !starts_branch
}

fn writer(command: &Command, words: &[&str], is_inside: impl Fn(&str) -> bool) -> Option<String> {
    let has = |option: &str| words.contains(&option);
    let is_in_place = words.iter().any(|word| {
        let letters = word.strip_prefix('-').unwrap_or_default().split('.').next().unwrap_or_default();
        *word == "--in-place" || (letters.len() <= 4 && letters.contains('i') && !letters.starts_with('-'))
    });
    let ends_inside = words.last().is_some_and(|last| is_inside(last));
    let only_checks = ["--check", "--diff", "--verify-no-changes", "--dry-run", "--lint"].into_iter().any(has);
    let name = match words {
        [program @ ("sed" | "perl"), ..] if is_in_place && ends_inside => format!("{program} -i"),
        [program @ ("mv" | "cp" | "tee"), _, ..] if ends_inside => (*program).to_owned(),
        _ if only_checks => return None,
        [program @ ("patch" | "black" | "rustfmt"), ..] => (*program).to_owned(),
        ["gofmt", ..] if has("-w") => "gofmt -w".to_owned(),
        ["git", "reset", ..] if has("--hard") => "git reset --hard".to_owned(),
        ["git", "checkout", ..] if has("--") || has(".") => "git checkout".to_owned(),
        ["git", "restore", ..] if has("--staged") => return None,
        ["git", verb @ ("mv" | "apply" | "restore" | "clean"), ..] => format!("git {verb}"),
        [program @ ("cargo" | "go" | "ruff" | "dotnet"), verb @ ("fmt" | "format"), ..] => format!("{program} {verb}"),
        [program, ..] if has("--fix") => format!("{program} --fix"),
        [program, ..] if has("--write") => format!("{program} --write"),
        _ => {
            let written = command.redirections.iter().find_map(|redirection| match redirection {
                Redirection::Write { path, .. } if is_inside(path) && !path.ends_with(".log") => Some(path),
                _ => None,
            });
            format!("> {}", written?)
        }
    };
    Some(excerpt(&name, 40))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_command_that_plainly_writes_in_the_project_is_named() {
        let writer = |line| of(line, Some("/p")).writer;
        for line in ["pytest -q", "git commit -qam x", "make > /tmp/out 2>&1", "cargo fmt --check", "cd /tmp && cp a b"]
        {
            assert_eq!(writer(line), None, "{line}");
        }
        let lines =
            ["sed -i.bak s/a/b/ x", "cat > a.py <<E\nx\nE", "git checkout .", "rm *.py", "cargo fmt && cargo test"];
        assert_eq!(lines.map(|line| writer(line).unwrap()), ["sed -i", "> a.py", "git checkout", "rm", "cargo fmt"]);
        assert_eq!(of("cd a && git rm x", Some("/p")).removals, [Removal { path: "/p/a/x".into(), was_there: true }]);
        assert_eq!(of("git checkout -b new", Some("/p")), ShellWrites::default());
    }
}
