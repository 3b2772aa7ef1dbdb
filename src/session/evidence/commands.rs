//! Finds the checks in a shell command, and what else it does that bears on them.

use super::patterns::{GENERAL, Patterns, REMOTE, Subject};
use super::shown::Shown;
use crate::sys::shell::{self, Command, Join, Kind, Redirection};
use crate::sys::text::{excerpt, fingerprint, head};

/// Shells in shells, and wrappers around wrappers, are followed this deep.
const DEEPEST: usize = 8;
/// Only this many words of a command are looked at, and this many characters of each.
const MOST_WORDS: usize = 64;
const LONGEST_WORD: usize = 200;
/// What a command line does beyond this many things is left out.
const MOST_ACTS: usize = 64;

#[derive(Clone, Debug, PartialEq)]
pub enum Act {
    Run(Invocation),
    /// `text` is the file's new text, where the command gives it.
    Write {
        path: String,
        text: Option<String>,
    },
    Remove {
        path: String,
    },
    /// Git has put the file or folder back.
    Restore {
        path: String,
    },
    Settle(Settlement),
}

/// Something that makes a failure void without a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Settlement {
    /// Files were put back from git or from a copy, so the code that failed last is gone.
    PutBack,
    Formatted,
    /// The hooks let a commit through, and may have mended the files themselves.
    Committed,
    /// The forge has a new commit to check, or has merged the old one.
    Pushed,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Invocation {
    /// One line, safe to print.
    pub command: String,
    /// A line that runs it again from the session's folder, where one can be told.
    pub line: Option<String>,
    pub shown: Shown,
    /// It prints nothing when it passes.
    pub is_silent: bool,
    pub role: Role,
    pub reach: Reach,
    pub status: Status,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Check(Subject),
    /// A task such as `ci`, which may check anything.
    AnyCheck,
    /// Only its output can show it to be a check.
    Script,
    /// Likewise, but the output may be of any kind of check.
    Hook,
}

/// What a run looks at, for telling whether a later one repeats it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Reach {
    /// Absent for a tool that serves any language.
    pub ecosystem: Option<u64>,
    /// Absent for a task, which may run any tool.
    pub tool: Option<u64>,
    /// The last part of the folder that the command line changed to.
    pub folder: Option<String>,
    /// The paths, packages and names that it is confined to. What it leaves out begins with `!`.
    pub targets: Vec<String>,
}

impl Reach {
    pub fn is_remote(&self) -> bool {
        self.ecosystem == Some(fingerprint(REMOTE))
    }
}

/// How the exit status of the whole line relates to one command in it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Status {
    /// The line succeeds only if this command does.
    pub shows_success: bool,
    /// Nothing that could fail comes after it.
    pub is_last: bool,
    /// What follows runs only if it succeeds.
    pub guards_next: bool,
    pub is_piped: bool,
    pub is_background: bool,
}

const WHOLE_LINE: Status =
    Status { shows_success: true, is_last: true, guards_next: true, is_piped: false, is_background: false };

/// In the order of the line. A line that cannot be parsed does nothing that is known.
pub fn acts(line: &str, patterns: &Patterns) -> Vec<Act> {
    let mut walk = Walk { patterns, acts: Vec::new(), folder: None, pipefail: false, errexit: false };
    walk.line(line, WHOLE_LINE, 0);
    walk.acts.truncate(MOST_ACTS);
    walk.acts
}

struct Walk<'a> {
    patterns: &'a Patterns,
    acts: Vec<Act>,
    folder: Option<String>,
    pipefail: bool,
    errexit: bool,
}

impl Walk<'_> {
    fn line(&mut self, line: &str, outer: Status, depth: usize) {
        if depth < DEEPEST
            && let Ok(commands) = shell::parse(line)
        {
            self.list(&commands, outer, depth);
        }
    }

    fn list(&mut self, commands: &[Command], outer: Status, depth: usize) {
        let last_of = |join| commands.iter().rev().skip(1).position(|command| command.after == join);
        let [or, sequence, and] = [Join::Or, Join::Sequence, Join::And].map(last_of);
        for (index, command) in commands.iter().enumerate() {
            if self.acts.len() >= MOST_ACTS {
                return;
            }
            let following = commands.len() - 1 - index;
            let follows = |join: Option<usize>| join.is_some_and(|from_end| from_end < following);
            let is_piped = command.after == Join::Pipe;
            let is_background = outer.is_background || command.after == Join::Background;
            let is_hidden = (is_piped && !self.pipefail) || is_background;
            let is_overruled = follows(or) || (follows(sequence) && !self.errexit) || command.before == Join::Or;
            let status = Status {
                shows_success: outer.shows_success && !is_hidden && !is_overruled,
                is_last: outer.is_last && !is_hidden && ![or, sequence, and].into_iter().any(follows),
                guards_next: outer.guards_next && command.after == Join::And,
                is_piped: outer.is_piped || is_piped,
                is_background,
            };
            match command.kind {
                Kind::Function => {}
                Kind::Subshell | Kind::Block => {
                    let folder = self.folder.clone();
                    self.list(&command.inner, Status { guards_next: true, ..status }, depth);
                    if command.kind == Kind::Subshell {
                        self.folder = folder;
                    }
                }
                _ => self.list(&command.inner, Status { shows_success: false, is_last: false, ..status }, depth),
            }
            self.simple(&commands[index..], status, depth);
        }
    }

    /// `rest` begins with the command, and has those that follow it in its list.
    fn simple(&mut self, rest: &[Command], status: Status, depth: usize) {
        let command = &rest[0];
        let mut words = &command.words[..];
        for _ in 0..DEEPEST {
            match self.patterns.wrappers.leading_words(&spelt(words)) {
                Some(count) if count < words.len() => words = &words[count..],
                _ => break,
            }
        }
        let Some((program, arguments)) = words.split_first() else { return };
        self.redirections(command, file_name(program));
        let has_option = |letter| arguments.iter().any(|word| is_short_option(word, letter));
        match (file_name(program), arguments) {
            ("cd" | "pushd", [.., folder]) => self.folder = Some(self.resolve(folder)),
            ("set", _) => self.set_options(arguments),
            ("bash" | "sh" | "zsh" | "dash", _) if has_option('c') => {
                let Some(at) = arguments.iter().position(|word| is_short_option(word, 'c')) else { return };
                self.set_options(&arguments[..=at]);
                self.line(arguments.get(at + 1).map_or("", String::as_str), status, depth + 1);
            }
            ("rm" | "unlink", _) => self.each_file(arguments, |path| Act::Remove { path }),
            ("cp" | "mv", [.., copy, file]) if is_backup(copy) && !is_backup(file) => {
                self.acts.push(Act::Settle(Settlement::PutBack))
            }
            ("gh", [noun, verb, ..]) if noun == "pr" && verb == "merge" => {
                self.acts.push(Act::Settle(Settlement::Pushed))
            }
            ("sed" | "perl", [.., file]) if has_option('i') => {
                self.acts.push(Act::Write { path: self.resolve(file), text: None })
            }
            ("git", [verb, files @ ..]) => match verb.as_str() {
                "rm" if !files.iter().any(|word| word == "--cached") => {
                    self.each_file(files, |path| Act::Remove { path })
                }
                "checkout" | "restore" if !files.iter().any(|word| word == "--staged") => {
                    self.each_file(files, |path| Act::Restore { path });
                    self.acts.extend((!has_option('b')).then_some(Act::Settle(Settlement::PutBack)));
                }
                "stash" => self.acts.push(Act::Settle(Settlement::PutBack)),
                "commit" | "push" => {
                    self.acts.push(Act::Settle(if verb == "push" {
                        Settlement::Pushed
                    } else {
                        Settlement::Committed
                    }));
                    self.hook(verb, rest, status);
                }
                _ => {}
            },
            _ => self.run(words, rest, status),
        }
    }

    fn set_options(&mut self, options: &[String]) {
        self.errexit |= options.iter().any(|word| is_short_option(word, 'e'));
        self.pipefail |= options.windows(2).any(|pair| is_short_option(&pair[0], 'o') && pair[1] == "pipefail");
    }

    fn redirections(&mut self, command: &Command, program: &str) {
        let document = command.redirections.iter().find_map(|redirection| match redirection {
            Redirection::Here { text } if program == "cat" => Some(text),
            _ => None,
        });
        for redirection in command.redirections.iter().take(MOST_ACTS) {
            if let Redirection::Write { path, .. } = redirection
                && self.patterns.code.source_files.matches(path)
            {
                self.acts.push(Act::Write { path: self.resolve(path), text: document.cloned() });
            }
        }
    }

    fn each_file(&mut self, arguments: &[String], act: fn(String) -> Act) {
        for file in arguments.iter().filter(|word| !word.starts_with('-')).take(MOST_ACTS) {
            self.acts.push(act(self.resolve(file)));
        }
    }

    fn resolve(&self, path: &str) -> String {
        match &self.folder {
            Some(folder) if !path.starts_with('/') => format!("{}/{path}", head(folder, 4096)),
            _ => path.to_owned(),
        }
    }

    fn run(&mut self, words: &[String], rest: &[Command], status: Status) {
        let line = spelt(words);
        let known = recognise(&line, self.patterns).filter(|(role, _)| *role != Role::Script);
        if known.is_none() && self.patterns.formatters.leading_words(&line).is_some() {
            return self.acts.push(Act::Settle(Settlement::Formatted));
        }
        let Some((role, mut reach)) = recognise(&line, self.patterns).or_else(|| self.script(words, &line)) else {
            return;
        };
        if self.patterns.inquiries.matches(&line) {
            return;
        }
        reach.folder = self.folder.as_deref().map(|folder| file_name(folder.trim_end_matches('/')).to_owned());
        self.acts.push(Act::Run(Invocation {
            command: excerpt(&words[..words.len().min(MOST_WORDS)].join(" "), 120),
            line: self.line_of(&rest[0]).filter(|_| !reach.is_remote()),
            shown: Shown::of(rest),
            is_silent: self.patterns.silent.leading_words(&line).is_some(),
            role,
            reach,
            status,
        }));
    }

    /// Git's status is not that of its hooks, so they count by what they print.
    fn hook(&mut self, verb: &str, rest: &[Command], status: Status) {
        self.acts.push(Act::Run(Invocation {
            command: format!("git {verb} (its hooks)"),
            line: None,
            shown: Shown::of(rest),
            is_silent: false,
            role: Role::Hook,
            reach: Reach::default(),
            status: Status { shows_success: false, is_last: false, ..status },
        }));
    }

    fn line_of(&self, command: &Command) -> Option<String> {
        let quoted = |word: &str| Some(shlex::try_quote(word).ok()?.into_owned());
        let mut words = Vec::new();
        if let Some(folder) = &self.folder {
            words.push(format!("cd {} &&", quoted(folder)?));
        }
        for assignment in &command.assignments {
            words.push(format!("{}={}", assignment.name, quoted(&assignment.value)?));
        }
        words.extend(command.words.iter().map(|word| quoted(word)).collect::<Option<Vec<_>>>()?);
        // The shell would have filled these in.
        Some(words.join(" ")).filter(|line| line.len() <= LONGEST_WORD && !line.contains(['$', '`', '*', '~', '\n']))
    }

    /// A script is a task that goes by its file's name.
    fn script(&self, words: &[String], line: &str) -> Option<(Role, Reach)> {
        let is_local = words[0].contains('/') && !words[0].starts_with("/usr/") && !words[0].starts_with("/bin/");
        if !is_local && self.patterns.scripts.leading_words(line).is_none() {
            return None;
        }
        let original = &words[0];
        let words: Vec<&str> = line.split(' ').collect();
        let is_by_shell = matches!(words[0], "bash" | "sh" | "zsh") && words.len() > 1;
        let words = &words[usize::from(is_by_shell)..];
        let name = file_name(words[0]);
        let is_scratch = original.starts_with("/tmp/");
        let role = match name.strip_suffix(".sh") {
            // `check-prerequisites.sh` checks no code.
            Some(name) if name.contains(['-', '_']) && role_of_task(name, self.patterns) == Role::AnyCheck => {
                Role::Script
            }
            _ if is_scratch => Role::Script,
            Some(name) => role_of_task(name, self.patterns),
            None if is_local && !name.contains('.') => role_of_task(name, self.patterns),
            None => Role::Script,
        };
        // What follows a tool such as `go` is its subcommand.
        let first_target = if is_local || is_by_shell { 1 } else { words.len().min(2) };
        Some((role, Reach { targets: targets(&words[first_target..], self.patterns), ..Reach::default() }))
    }
}

fn recognise(line: &str, patterns: &Patterns) -> Option<(Role, Reach)> {
    let words: Vec<&str> = line.split(' ').collect();
    let ecosystem_of = |name: &str| if name == GENERAL || name.is_empty() { None } else { Some(fingerprint(name)) };
    for (name, tools) in &patterns.tools {
        let lists = Subject::ALL.map(|subject| (Role::Check(subject), tools.of(subject)));
        for (role, list) in lists.into_iter().chain([(Role::AnyCheck, &tools.any)]) {
            if let Some(count) = list.leading_words(line) {
                let tool = (role != Role::AnyCheck).then(|| fingerprint((words[0], words[count - 1])));
                let targets = if name == REMOTE { Vec::new() } else { targets(&words[count..], patterns) };
                return Some((role, Reach { ecosystem: ecosystem_of(name), tool, folder: None, targets }));
            }
        }
    }

    let (name, count) =
        patterns.tools.iter().find_map(|(name, tools)| Some((name, tools.runners.leading_words(line)?)))?;
    let mut reach = Reach { ecosystem: ecosystem_of(name), ..Reach::default() };
    let Some((task, arguments)) = words[count..].split_first() else {
        let role = if words[0].ends_with("make") { Role::Check(Subject::Build) } else { Role::Script };
        return Some((role, reach));
    };
    if words[0] == "npm" && *task == "ci" && count == 1 {
        return None;
    }
    // `make clean test` names several tasks, and `pnpm vitest` names a program.
    if words[0].ends_with("make") && *task == "clean" && !arguments.is_empty() {
        let last = arguments.iter().rfind(|word| !word.starts_with('-'))?;
        return Some((role_of_task(last, patterns), reach));
    }
    if name == "javascript"
        && let Some(tool) = recognise(&words[count..].join(" "), patterns)
    {
        return Some(tool);
    }
    reach.targets = targets(arguments, patterns);
    if let Some((_, part)) = task.split_once([':', '-'])
        && !matches!(part, "all" | "ci" | "fix" | "check" | "run")
    {
        reach.targets.push(part.to_owned());
    }
    Some((role_of_task(task, patterns), reach))
}

fn role_of_task(name: &str, patterns: &Patterns) -> Role {
    let tasks = &patterns.tasks;
    let parts = || name.split([':', '-', '_']).chain([name]);
    if parts().any(|part| tasks.other.leading_words(part).is_some()) {
        return Role::Script;
    }
    for subject in Subject::ALL {
        // `all` means a build only by itself.
        if parts().any(|part| tasks.of(subject).leading_words(part).is_some() && (part != "all" || name == "all")) {
            return Role::Check(subject);
        }
    }
    let first = parts().next().unwrap_or_default();
    if tasks.any.leading_words(first).is_some() { Role::AnyCheck } else { Role::Script }
}

fn targets(arguments: &[&str], patterns: &Patterns) -> Vec<String> {
    let mut targets = Vec::new();
    let mut previous = "";
    for word in arguments {
        let (option, value) = match word.split_once('=') {
            Some((option, value)) if word.starts_with('-') => (option, value),
            _ => (previous, *word),
        };
        previous = if word.contains('=') { "" } else { word };
        let value = value.trim_start_matches("./").trim_end_matches(['.', '/']);
        let is_chosen_inline = ["run", "filter", "test", "Pattern", "grep"].iter().any(|name| option.ends_with(name));
        if !value.contains(char::is_alphabetic) || value.starts_with('-') {
            continue;
        }
        if patterns.exclusions.leading_words(option).is_some() {
            targets.push(format!("!{value}"));
        } else if word.starts_with('-') && !is_chosen_inline {
            continue;
        } else if patterns.settings.leading_words(option).is_none() && !matches!(value, "run" | "test" | "tests") {
            targets.push(value.to_owned());
        }
    }
    targets
}

/// The form that patterns match: the program without its folder, and one blank between words and none inside them.
fn spelt(words: &[String]) -> String {
    let mut spelt = Vec::new();
    for (index, word) in words.iter().take(MOST_WORDS).enumerate() {
        let word = if index == 0 && !word.contains('=') { program_name(word) } else { word };
        let word = head(word, LONGEST_WORD).replace(char::is_whitespace, "_");
        spelt.push(if word.is_empty() { "_".to_owned() } else { word });
    }
    spelt.join(" ")
}

/// Without its folder, and without the ending that Windows gives it.
fn program_name(word: &str) -> &str {
    // A shell for Unix has taken the backslash out of `.\gradlew.bat`.
    let plain = [".exe", ".bat", ".cmd"].iter().find_map(|ending| word.strip_suffix(ending));
    plain.map_or(file_name(word), |plain| file_name(plain).trim_start_matches('.'))
}

fn is_backup(path: &str) -> bool {
    path.starts_with("/tmp/") || [".bak", ".orig", ".backup"].iter().any(|ending| path.ends_with(ending))
}

pub fn file_name(path: &str) -> &str {
    path.rsplit(['/', '\\']).next().unwrap_or(path)
}

fn is_short_option(word: &str, letter: char) -> bool {
    word.strip_prefix('-').is_some_and(|letters| !letters.starts_with('-') && letters.contains(letter))
}
