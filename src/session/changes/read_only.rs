//! Tells the shell commands that only look from those that may write files. In doubt, a command may write.
//!
//! Every command of a session is asked about, so this splits words and does not load the shell's grammar.

const PROGRAMS: &[&str] = &[
    "[", "basename", "cat", "cd", "cut", "date", "df", "diff", "dirname", "du", "echo", "false", "file", "grep",
    "head", "jq", "ls", "nl", "printf", "ps", "pwd", "realpath", "rg", "sleep", "stat", "tail", "test", "tr", "true",
    "uname", "wc", "which", "whoami",
];
/// These leave the working tree alone.
const GIT_COMMANDS: &[&str] = &[
    "add",
    "blame",
    "branch",
    "diff",
    "fetch",
    "grep",
    "log",
    "ls-files",
    "push",
    "remote",
    "rev-parse",
    "show",
    "status",
];

pub fn is_read_only(command: &str) -> bool {
    if command.contains("$(") || command.contains('`') {
        return false;
    }
    let mut command = command.to_owned();
    for harmless in ["2>&1", ">&2", ">/dev/null", "> /dev/null"] {
        if command.contains(harmless) {
            command = command.replace(harmless, " ");
        }
    }
    let mut quote = None;
    let mut is_escaped = false;
    let mut start = 0;
    for (at, character) in command.char_indices() {
        match character {
            _ if is_escaped => is_escaped = false,
            '\\' if quote != Some('\'') => is_escaped = true,
            _ if quote == Some(character) => quote = None,
            _ if quote.is_some() => {}
            '\'' | '"' => quote = Some(character),
            '>' | '(' => return false,
            ';' | '|' | '&' | '\n' => {
                if !only_looks(&command[start..at]) {
                    return false;
                }
                start = at + 1;
            }
            _ => {}
        }
    }
    only_looks(&command[start..])
}

fn only_looks(simple_command: &str) -> bool {
    let mut words = simple_command.split_whitespace();
    match words.next() {
        None => true,
        Some("git") => {
            words.next().is_some_and(|word| GIT_COMMANDS.contains(&word))
                && !words.any(|word| word.starts_with("--output"))
        }
        Some("find") => !words.any(|word| ["-exec", "-ok", "-delete", "-fprint"].iter().any(|it| word.starts_with(it))),
        Some("sed") => {
            words.next() == Some("-n")
                && !words.any(|word| word.starts_with("-i") || word.starts_with("--in") || word.ends_with('w'))
        }
        Some("sort") => !words.any(|word| word.starts_with("-o") || word.starts_with("--o")),
        Some(program) => PROGRAMS.contains(&program),
    }
}

#[cfg(test)]
mod tests {
    use super::is_read_only;

    #[test]
    fn a_command_may_write_unless_all_of_it_only_looks() {
        for command in ["cd src && ls -l 2>&1 | head", "grep 'a > b; rm' x 2>/dev/null", "git diff", "sed -n 1,5p x"] {
            assert!(is_read_only(command), "{command}");
        }
        for command in
            ["echo a > x", "ls; rm x", "git checkout .", "sed -i s/a/b/ x", "echo \"$(make)\"", "find -delete"]
        {
            assert!(!is_read_only(command), "{command}");
        }
    }
}
