//! Reads the arguments that the person gave Codex, and shares them out between its terminal, its server and the relay.
//!
//! Attached to a server, the terminal refuses some flags and passes on only a part of others. What is not named here
//! goes to the terminal as it was typed.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use serde_json::{Map, Value};

/// The flags that take a value, each with its short form if it has one.
const WITH_VALUE: [(&str, Option<&str>); 11] = [
    ("--config", Some("-c")),
    ("--model", Some("-m")),
    ("--profile", Some("-p")),
    ("--sandbox", Some("-s")),
    ("--ask-for-approval", Some("-a")),
    ("--cd", Some("-C")),
    ("--image", Some("-i")),
    ("--add-dir", None),
    ("--enable", None),
    ("--disable", None),
    ("--local-provider", None),
];

#[derive(Clone, Debug, Default)]
pub struct Given {
    pub for_terminal: Vec<OsString>,
    /// Changes to the config, which the server must see too.
    pub for_server: Vec<String>,
    /// Parameters for each thread, in place of the flags that the terminal refuses with an old conversation.
    pub permissions: Map<String, Value>,
    pub effort: Option<String>,
    pub names_model: bool,
    pub profile: Option<String>,
    /// From `--cd`. It is not in `for_terminal`, because a worktree can take its place.
    pub folder: Option<PathBuf>,
    pub added_folders: Vec<PathBuf>,
    pub wants_worktree: bool,
    pub start: Start,
}

/// Which conversation the terminal opens.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Start {
    #[default]
    New,
    Resume,
    Fork,
}

/// A flag with its value, or any other word.
struct Argument<'a> {
    /// The long form, for a flag that takes a value.
    name: &'a str,
    value: Option<&'a OsStr>,
    typed: &'a [OsString],
}

/// Whether the terminal gets an argument.
#[derive(PartialEq)]
enum Fate {
    Passed,
    Withheld,
}

impl Given {
    pub fn of(args: &[OsString]) -> Self {
        let end_of_flags = args.iter().position(|arg| arg == "--").unwrap_or(args.len());
        let (mut unread, after_flags) = args.split_at(end_of_flags);
        let mut arguments = Vec::new();
        while let Some(argument) = first_argument(unread) {
            unread = &unread[argument.typed.len()..];
            arguments.push(argument);
        }
        let start = match arguments.iter().map(|argument| argument.name).find(|name| !name.starts_with('-')) {
            Some("resume") => Start::Resume,
            Some("fork") => Start::Fork,
            _ => Start::New,
        };
        let mut given = Self { start, ..Self::default() };
        for argument in arguments {
            let fate = match argument.value {
                Some(value) => given.take_flag(argument.name, value),
                None => given.take_word(argument.name),
            };
            if fate == Fate::Passed {
                given.for_terminal.extend_from_slice(argument.typed);
            }
        }
        given.for_terminal.extend_from_slice(after_flags);
        given
    }

    /// Notes a config key that the person set for this session, as an argument or in a profile.
    pub fn note_setting(&mut self, key: &str, value: &str) {
        match key {
            "model_reasoning_effort" => self.effort = Some(value.to_owned()),
            // The models under `[models.codex]` are those of the usual provider.
            "model" | "model_provider" => self.names_model = true,
            _ => {}
        }
    }

    fn take_flag(&mut self, flag: &str, value: &OsStr) -> Fate {
        let text = value.to_string_lossy().into_owned();
        match flag {
            "--cd" => {
                self.folder = Some(value.into());
                return Fate::Withheld;
            }
            "--add-dir" => {
                self.added_folders.push(value.into());
                return Fate::Withheld;
            }
            "--sandbox" => return self.permit(&[("sandbox", &text)]),
            "--ask-for-approval" => return self.permit(&[("approvalPolicy", &text)]),
            "--model" => self.names_model = true,
            "--profile" => self.profile = Some(text),
            "--enable" | "--disable" => self.for_server.extend([flag.to_owned(), text]),
            "--config" => {
                self.for_server.extend([flag.to_owned(), text.clone()]);
                let (key, setting) = text.split_once('=').unwrap_or_default();
                self.note_setting(key.trim(), setting.trim_matches([' ', '"', '\'']));
                // The terminal refuses these, and only the server acts on them.
                if key.trim().starts_with("sandbox_workspace_write") && text.contains("writable_roots") {
                    return Fate::Withheld;
                }
            }
            _ => {}
        }
        Fate::Passed
    }

    fn take_word(&mut self, word: &str) -> Fate {
        match word {
            "--worktree" => {
                self.wants_worktree = true;
                return Fate::Withheld;
            }
            // The relay's server is never the shared one.
            "--no-daemon" => return Fate::Withheld,
            "--dangerously-bypass-approvals-and-sandbox" | "--yolo" => {
                return self.permit(&[("sandbox", "danger-full-access"), ("approvalPolicy", "never")]);
            }
            "--approve-for-me" => {
                return self.permit(&[
                    ("sandbox", "workspace-write"),
                    ("approvalPolicy", "on-request"),
                    ("approvalsReviewer", "auto_review"),
                ]);
            }
            "--strict-config" => self.for_server.push(word.to_owned()),
            "--oss" => self.names_model = true,
            _ => {}
        }
        Fate::Passed
    }

    /// For a new conversation the terminal sends these parameters by itself.
    fn permit(&mut self, parameters: &[(&str, &str)]) -> Fate {
        if self.start == Start::New {
            return Fate::Passed;
        }
        for (name, value) in parameters {
            self.permissions.insert((*name).to_owned(), (*value).into());
        }
        Fate::Withheld
    }
}

/// A flag that lacks its value counts as a word, so that Codex gets to complain of it.
fn first_argument(args: &[OsString]) -> Option<Argument<'_>> {
    let word = args.first()?;
    for (name, short) in WITH_VALUE {
        let is_alone = word == name || short.is_some_and(|short| word == short);
        if is_alone {
            let Some(value) = args.get(1).filter(|next| !next.as_bytes().starts_with(b"-")) else { break };
            return Some(Argument { name, value: Some(value), typed: &args[..2] });
        }
        if let Some(value) = attached_value(word.as_bytes(), name, short) {
            return Some(Argument { name, value: Some(OsStr::from_bytes(value)), typed: &args[..1] });
        }
    }
    Some(Argument { name: word.to_str().unwrap_or_default(), value: None, typed: &args[..1] })
}

/// The `x` of `--model=x`, `-m=x` or `-mx`.
fn attached_value<'a>(word: &'a [u8], long: &str, short: Option<&str>) -> Option<&'a [u8]> {
    if let Some(rest) = word.strip_prefix(long.as_bytes()) {
        return rest.strip_prefix(b"=");
    }
    let rest = word.strip_prefix(short?.as_bytes())?;
    Some(rest.strip_prefix(b"=").unwrap_or(rest))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn given(line: &str) -> Given {
        Given::of(&line.split(' ').map(OsString::from).collect::<Vec<_>>())
    }

    #[test]
    fn each_spelling_of_an_override_counts() {
        let given = given("-ca=1 --config=model_reasoning_effort=\"high\" -c b=2 -m x -p=work a=prompt");
        assert_eq!(given.for_server.join(" "), "--config a=1 --config model_reasoning_effort=\"high\" --config b=2");
        assert_eq!((given.effort.as_deref(), given.names_model), (Some("high"), true));
        assert_eq!(given.profile.as_deref(), Some("work"));
    }

    #[test]
    fn the_terminal_gets_all_that_it_does_not_refuse() {
        for (line, expected) in [
            ("--add-dir a --add-dir=b -Cc --worktree --no-daemon --search hi", "--search hi"),
            ("-s read-only -p resume -- --worktree", "-s read-only -p resume -- --worktree"),
            ("-s read-only resume --last --yolo", "resume --last"),
            ("--add-dir --search --cd", "--add-dir --search --cd"),
        ] {
            assert_eq!(given(line).for_terminal.join(" ".as_ref()), expected);
        }
    }
}
