//! Finds the files that a shell command plainly writes, and their text: redirections, here-documents and `tee`.
//!
//! It expands nothing and runs nothing. What another program would print is unknown, and counts as empty.

use std::iter::Peekable;
use std::str::Chars;

/// How deep `sh -c` is followed, and how many files one command is held to.
const DEPTH: usize = 3;
const MOST_FILES: usize = 64;

#[derive(Debug, PartialEq)]
enum Token {
    Word(String),
    /// The next word is a file that stdout goes to.
    Into,
    /// The next word is no argument.
    Elsewhere,
    /// The next word is stdin.
    HereString,
    HereDocument(String),
    Pipe,
    End,
    Open,
    Close,
}

pub fn writes(command: &str) -> Vec<(String, String)> {
    let mut shell = Shell::default();
    shell.run(command, 0);
    shell.files
}

#[derive(Default)]
struct Shell {
    files: Vec<(String, String)>,
    folder: String,
}

#[derive(Default)]
struct Command {
    words: Vec<String>,
    targets: Vec<String>,
    stdin: String,
    /// What the group that it stands for printed.
    printed: Option<String>,
}

impl Shell {
    /// Returns what the script prints.
    fn run(&mut self, script: &str, depth: usize) -> String {
        let (mut command, mut printed, mut outer) = (Command::default(), String::new(), Vec::new());
        let mut tokens = tokens(script).into_iter().chain([Token::End]).peekable();
        while let Some(token) = tokens.next() {
            let mut operand = || match tokens.next_if(|token| matches!(token, Token::Word(_))) {
                Some(Token::Word(word)) => Some(word),
                _ => None,
            };
            match token {
                Token::Word(word) => command.words.push(word),
                Token::Into => command.targets.extend(operand()),
                Token::Elsewhere => drop(operand()),
                Token::HereString => command.stdin = operand().unwrap_or_default() + "\n",
                Token::HereDocument(text) => command.stdin = text,
                Token::Pipe => command = Command { stdin: self.finish(command, depth), ..Command::default() },
                Token::End => printed += &self.finish(std::mem::take(&mut command), depth),
                Token::Open => outer.push(std::mem::take(&mut printed)),
                Token::Close => {
                    printed += &self.finish(command, depth);
                    command = Command {
                        printed: Some(std::mem::replace(&mut printed, outer.pop().unwrap_or_default())),
                        ..Command::default()
                    };
                }
            }
        }
        printed
    }

    fn finish(&mut self, mut command: Command, depth: usize) -> String {
        let is_prefix = |word: &&String| {
            word.contains('=')
                || ["sudo", "env", "command", "builtin", "then", "else", "do", "time"].contains(&word.as_str())
        };
        let words = &command.words[command.words.iter().take_while(is_prefix).count()..];
        let (program, args) = words
            .split_first()
            .map_or(("", &[][..]), |(program, args)| (program.rsplit('/').next().unwrap_or(program), args));
        let is_option = |word: &&String| word.starts_with('-');
        let printed = match (program, args) {
            ("echo", _) => {
                let is_flag = |word: &&String| {
                    word.strip_prefix('-').is_some_and(|flags| flags.chars().all(|c| "neE".contains(c)))
                };
                let (flags, words) = args.split_at(args.iter().take_while(is_flag).count());
                let line = words.join(" ") + "\n";
                if flags.iter().any(|flag| flag.contains('e')) { unescape(&line) } else { line }
            }
            ("printf", _) => printf(&args[usize::from(args.first().is_some_and(|word| word == "--"))..]),
            ("cat", _) => command.stdin,
            ("tee", _) => {
                args.iter().filter(|word| !is_option(word)).for_each(|file| self.write(file, &command.stdin));
                command.stdin
            }
            ("cd", [folder]) => {
                self.folder = self.path(folder) + "/";
                String::new()
            }
            ("sh" | "bash" | "zsh", [flags, script, ..])
                if is_option(&flags) && flags.ends_with('c') && depth < DEPTH =>
            {
                self.run(script, depth + 1)
            }
            _ => command.printed.take().unwrap_or_default(),
        };
        command.targets.iter().for_each(|target| self.write(target, &printed));
        if command.targets.is_empty() { printed } else { String::new() }
    }

    fn path(&self, name: &str) -> String {
        if name.starts_with(['/', '~', '$']) || self.folder.len() > 4_096 {
            name.to_owned()
        } else {
            format!("{}{name}", self.folder)
        }
    }

    fn write(&mut self, name: &str, text: &str) {
        if !name.starts_with("/dev/") && !name.is_empty() && self.files.len() < MOST_FILES {
            self.files.push((self.path(name), text.to_owned()));
        }
    }
}

fn unescape(text: &str) -> String {
    let mut plain = String::with_capacity(text.len());
    let mut chars = text.chars().peekable();
    while let Some(c) = chars.next() {
        let mut digits = |radix: u32, most: usize| {
            let digits = std::iter::from_fn(|| chars.next_if(|c| c.is_digit(radix))).take(most);
            char::from_u32(digits.fold(0, |value, digit| value * radix + digit.to_digit(radix).unwrap_or(0)))
        };
        if c != '\\' {
            plain.push(c);
        } else if let Some(octal) = digits(8, 3).filter(|c| *c != '\0') {
            plain.push(octal);
        } else {
            match chars.next() {
                Some('n') => plain.push('\n'),
                Some('t') => plain.push('\t'),
                Some('r') => plain.push('\r'),
                Some('x') => {
                    plain.extend(u8::from_str_radix(&chars.by_ref().take(2).collect::<String>(), 16).map(char::from))
                }
                Some(c @ ('\\' | '\'' | '"')) => plain.push(c),
                other => plain.extend(['\\'].into_iter().chain(other)),
            }
        }
    }
    plain
}

fn printf(args: &[String]) -> String {
    let Some((format, values)) = args.split_first() else { return String::new() };
    let (format, mut values, mut printed) = (unescape(format), values.iter(), String::new());
    loop {
        let left = values.len();
        let mut chars = format.chars();
        while let Some(c) = chars.next() {
            match (c == '%').then(|| chars.find(|c| c.is_alphabetic() || *c == '%')) {
                None | Some(Some('%')) => printed.push(c),
                Some(Some('b')) => printed += &unescape(values.next().map_or("", String::as_str)),
                Some(_) => printed += values.next().map_or("", String::as_str),
            }
        }
        // The format is used again for as long as it takes values.
        if values.len() == 0 || values.len() == left || printed.len() > 1 << 24 {
            return printed;
        }
    }
}

fn tokens(script: &str) -> Vec<Token> {
    let (mut tokens, mut chars) = (Vec::new(), script.chars().peekable());
    // Here-documents whose text begins at the next line: their token's place, and their last line.
    let mut waiting: Vec<(usize, String)> = Vec::new();
    while let Some(&c) = chars.peek() {
        if !"\n;&|()<> \t#".contains(c) {
            let word = word(&mut chars);
            let is_stream = word.len() == 1 && word.as_bytes()[0].is_ascii_digit() && chars.peek() == Some(&'>');
            match word.as_str() {
                "1" if is_stream => {}
                _ if is_stream => {
                    while chars.next_if(|c| matches!(c, '>' | '&')).is_some() {}
                    tokens.push(Token::Elsewhere);
                }
                "{" => tokens.push(Token::Open),
                "}" => tokens.push(Token::Close),
                "" => {}
                _ => tokens.push(Token::Word(word)),
            }
            continue;
        }
        chars.next();
        let token = match c {
            '#' => {
                while chars.next_if(|c| *c != '\n').is_some() {}
                continue;
            }
            '\n' => {
                for (place, end) in waiting.drain(..) {
                    tokens[place] = Token::HereDocument(here_document(&mut chars, &end));
                }
                Token::End
            }
            '|' if chars.next_if_eq(&'|').is_none() => Token::Pipe,
            '&' if chars.peek() == Some(&'>') => continue,
            ';' | '&' | '|' => Token::End,
            '(' => Token::Open,
            ')' => Token::Close,
            '>' if chars.next_if_eq(&'&').is_some() => Token::Elsewhere,
            '>' => {
                chars.next_if(|c| matches!(c, '>' | '|'));
                Token::Into
            }
            '<' if chars.next_if_eq(&'<').is_none() => Token::Elsewhere,
            '<' if chars.next_if_eq(&'<').is_some() => Token::HereString,
            '<' => {
                while chars.next_if(|c| matches!(c, '-' | ' ' | '\t')).is_some() {}
                waiting.push((tokens.len(), word(&mut chars)));
                Token::HereDocument(String::new())
            }
            _ => continue,
        };
        tokens.push(token);
    }
    tokens
}

fn here_document(chars: &mut Peekable<Chars<'_>>, end: &str) -> String {
    let mut text = String::new();
    while chars.peek().is_some() {
        let line: String = chars.by_ref().take_while(|c| *c != '\n').collect();
        if line.trim_start_matches('\t') == end {
            break;
        }
        text += &(line + "\n");
    }
    text
}

/// One word, without its quotes.
fn word(chars: &mut Peekable<Chars<'_>>) -> String {
    let mut word = String::new();
    while let Some(c) = chars.next_if(|c| !"\n;&|()<> \t".contains(*c)) {
        match c {
            '\\' => word.extend(chars.next().filter(|c| *c != '\n')),
            '\'' => word.extend(chars.by_ref().take_while(|c| *c != '\'')),
            '$' if chars.next_if_eq(&'\'').is_some() => word += &unescape(&until(chars, '\'', |_| false)),
            '"' => word += &until(chars, '"', |c| "\"\\$`".contains(c)),
            _ => word.push(c),
        }
    }
    word
}

/// Up to a closing quote. A backslash goes where `unescapes` says so, and else stays.
fn until(chars: &mut Peekable<Chars<'_>>, quote: char, unescapes: impl Fn(char) -> bool) -> String {
    let mut text = String::new();
    while let Some(c) = chars.next().filter(|c| *c != quote) {
        let escaped = chars.next_if(|_| c == '\\');
        text.extend((!escaped.is_some_and(&unescapes)).then_some(c).into_iter().chain(escaped));
    }
    text
}
