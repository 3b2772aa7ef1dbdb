//! Finds the files that a shell command plainly writes, and their text: redirections, here-documents and `tee`.
//!
//! It runs nothing. What another program would print is unknown, and counts as empty.

use crate::sys::shell::{self, Command, Join, Kind, Redirection, Stream, unescape};

/// How deep `sh -c` is followed.
const DEPTH: usize = 3;
/// How many scripts of `sh -c` are read, and how many files one command is held to.
const MOST_SCRIPTS: usize = 16;
const MOST_FILES: usize = 64;
const LONGEST_PATH: usize = 4_096;
/// `printf` repeats its format, so one command line may print no more than this with it.
const MOST_FORMATTED: usize = 1 << 24;
/// Programs that run the rest of their words.
const WRAPPERS: [&str; 5] = ["sudo", "env", "command", "builtin", "time"];

/// Each file's path and text.
pub fn writes(command: &str) -> Vec<(String, String)> {
    let mut shell = Shell::default();
    shell.run_script(command, 0);
    shell.files
}

/// Each `run` method returns what is printed.
#[derive(Default)]
struct Shell {
    files: Vec<(String, String)>,
    folder: String,
    scripts: usize,
    formatted: usize,
}

impl Shell {
    fn run_script(&mut self, script: &str, depth: usize) -> String {
        self.scripts += 1;
        match shell::parse(script) {
            Ok(commands) => self.run_all(&commands, depth),
            Err(error) => {
                tracing::warn!("{error}, so the files that it writes meet no rule");
                String::new()
            }
        }
    }

    fn run_all(&mut self, commands: &[Command], depth: usize) -> String {
        let mut printed = String::new();
        let mut piped = String::new();
        for command in commands {
            let output = self.run(command, std::mem::take(&mut piped), depth);
            if command.after == Join::Pipe {
                piped = output;
            } else {
                printed += &output;
            }
        }
        printed
    }

    fn run(&mut self, command: &Command, mut input: String, depth: usize) -> String {
        let mut targets = Vec::new();
        for redirection in &command.redirections {
            match redirection {
                Redirection::Here { text } => input = text.clone(),
                Redirection::Write { from: Stream::Output | Stream::Both, path } => targets.push(path),
                _ => {}
            }
        }
        let inner = self.run_all(&command.inner, depth);
        let printed = match command.kind {
            Kind::Simple => self.run_program(&command.words, input, depth),
            Kind::Substitution => String::new(),
            _ => inner,
        };
        for target in &targets {
            self.write(target, &printed);
        }
        if targets.is_empty() { printed } else { String::new() }
    }

    fn run_program(&mut self, words: &[String], input: String, depth: usize) -> String {
        let wrappers = words.iter().take_while(|word| word.contains('=') || WRAPPERS.contains(&word.as_str())).count();
        let Some((path, args)) = words[wrappers..].split_first() else { return String::new() };
        let program = path.rsplit('/').next().unwrap_or(path);
        match (program, args) {
            ("echo", _) => echo(args),
            ("printf", [dashes, format, values @ ..]) if dashes == "--" => self.printf(format, values),
            ("printf", [format, values @ ..]) => self.printf(format, values),
            ("cat", _) => input,
            ("tee", _) => {
                for file in args.iter().filter(|word| !word.starts_with('-')) {
                    self.write(file, &input);
                }
                input
            }
            ("cd", [folder]) => {
                self.folder = self.path(folder) + "/";
                String::new()
            }
            ("sh" | "bash" | "zsh", [flags, script, ..])
                if flags.starts_with('-') && flags.ends_with('c') && depth < DEPTH && self.scripts <= MOST_SCRIPTS =>
            {
                self.run_script(script, depth + 1)
            }
            _ => String::new(),
        }
    }

    fn printf(&mut self, format: &str, mut values: &[String]) -> String {
        let format = unescape(format);
        let mut printed = String::new();
        loop {
            let left = format_once(&format, values, &mut printed);
            self.formatted += format.len();
            // The format is used again for as long as it takes values.
            if left.is_empty() || left.len() == values.len() || self.formatted > MOST_FORMATTED {
                return printed;
            }
            values = left;
        }
    }

    fn path(&self, name: &str) -> String {
        if name.starts_with(['/', '~', '$']) || self.folder.len() > LONGEST_PATH {
            name.to_owned()
        } else {
            format!("{}{name}", self.folder)
        }
    }

    fn write(&mut self, name: &str, text: &str) {
        let is_file = !name.is_empty() && !name.starts_with("/dev/") && !name.starts_with(">(");
        if is_file && self.files.len() < MOST_FILES {
            self.files.push((self.path(name), text.to_owned()));
        }
    }
}

fn echo(args: &[String]) -> String {
    let is_flag = |word: &&String| word.strip_prefix('-').is_some_and(|flags| flags.chars().all(|c| "neE".contains(c)));
    let (flags, words) = args.split_at(args.iter().take_while(is_flag).count());
    let line = words.join(" ") + "\n";
    if flags.iter().any(|flag| flag.contains('e')) { unescape(&line) } else { line }
}

/// Returns the values that are left.
fn format_once<'a>(format: &str, values: &'a [String], printed: &mut String) -> &'a [String] {
    let mut values = values.iter();
    let mut chars = format.chars();
    while let Some(c) = chars.next() {
        if c != '%' {
            printed.push(c);
            continue;
        }
        match chars.find(|c| c.is_alphabetic() || *c == '%') {
            Some('%') => printed.push('%'),
            Some('b') => *printed += &unescape(values.next().map_or("", String::as_str)),
            _ => *printed += values.next().map_or("", String::as_str),
        }
    }
    values.as_slice()
}
