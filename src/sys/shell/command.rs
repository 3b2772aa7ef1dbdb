//! What a command line is made of.

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Command {
    pub kind: Kind,
    /// Those in front of the words, or alone.
    pub assignments: Vec<Assignment>,
    /// Without quotes. A variable is filled in if the line gave it a literal value; any other expansion stays as written.
    pub words: Vec<String>,
    pub redirections: Vec<Redirection>,
    /// The commands of a compound one, and one of `Kind::Substitution` for each substitution in its words.
    pub inner: Vec<Command>,
    /// How it is joined to its neighbours, among the commands that are nested as it is.
    pub before: Join,
    pub after: Join,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Kind {
    #[default]
    Simple,
    /// `( … )`
    Subshell,
    /// `{ … }`
    Block,
    /// `for`, `while` or `until`
    Loop,
    /// `if` or `case`
    Branch,
    /// A definition, which runs nothing yet.
    Function,
    /// `$( … )`, backquotes or `<( … )`
    Substitution,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Join {
    /// `;`, a new line, or no neighbour.
    #[default]
    Sequence,
    Pipe,
    And,
    Or,
    Background,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Assignment {
    pub name: String,
    pub value: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Redirection {
    /// `> path`, `>> path` and their like.
    Write { from: Stream, path: String },
    /// `< path`
    Read { path: String },
    /// A here-document or a here-string, with its text.
    Here { text: String },
    /// `2>&1`, or with `-` a stream that is closed.
    Duplicate { from: Stream, to: String },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stream {
    Output,
    Errors,
    /// `&>`
    Both,
    Other,
}

/// Every simple command that has words, at any depth. A substitution comes before the command that it is part of.
pub fn simple_commands(commands: &[Command]) -> Vec<&Command> {
    let mut found = Vec::new();
    for command in commands {
        found.extend(simple_commands(&command.inner));
        if !command.words.is_empty() {
            found.push(command);
        }
    }
    found
}
