//! What a command line lets through of one command's output and exit status.

use crate::sys::shell::{Command, Join, Redirection};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Shown {
    /// It is piped into `head`, which shows this many lines.
    pub first_lines: Option<usize>,
    /// It goes to a file, or through a filter that may hide any line.
    pub is_filtered: bool,
    echo: Option<Echo>,
}

/// What the line prints to tell of the status.
#[derive(Clone, Debug, PartialEq)]
enum Echo {
    /// With the text in front of it.
    Status(String),
    IfPassed(String),
    IfFailed(String),
}

impl Shown {
    /// `rest` begins with the command.
    pub fn of(rest: &[Command]) -> Self {
        let length = rest.iter().position(|command| command.after != Join::Pipe).map_or(rest.len(), |last| last + 1);
        let (pipeline, following) = rest.split_at(length);
        let is_redirected =
            |command: &Command| command.redirections.iter().any(|it| matches!(it, Redirection::Write { .. }));
        let mut shown = Self { is_filtered: pipeline.iter().any(is_redirected), ..Self::default() };
        for filter in &pipeline[1..] {
            let count = filter.words.iter().skip(1).find_map(|word| word.trim_start_matches(['-', 'n']).parse().ok());
            match filter.words.first().map(String::as_str) {
                Some("head") => shown.first_lines = Some(count.unwrap_or(10)),
                // The last line or two are often blank.
                Some("tail") => shown.is_filtered |= count.is_some_and(|count| count < 3),
                Some("tee" | "cat") => {}
                _ => shown.is_filtered = true,
            }
        }
        shown.echo = following.first().and_then(|next| Echo::of(next, length > 1));
        shown
    }

    /// Whether it passed, by what the line echoed. The same words twice could be another command's.
    pub fn echoed(&self, output: &str) -> Option<bool> {
        let has_line = |words: &str| output.lines().any(|line| line.trim() == words);
        match self.echo.as_ref()? {
            Echo::IfPassed(words) => has_line(words).then_some(true),
            Echo::IfFailed(words) => has_line(words).then_some(false),
            Echo::Status(before) => {
                let status = |line: &str| {
                    let rest = line.strip_prefix(before.as_str())?;
                    let digits =
                        if before.is_empty() { rest } else { rest.split(|c: char| !c.is_ascii_digit()).next()? };
                    digits.parse::<u8>().ok()
                };
                let statuses: Vec<bool> = output.lines().filter_map(status).map(|status| status == 0).collect();
                statuses.first().copied().filter(|first| statuses.iter().all(|other| other == first))
            }
        }
    }
}

impl Echo {
    fn of(next: &Command, is_piped: bool) -> Option<Self> {
        let text = next.words.split_first().filter(|(program, _)| *program == "echo")?.1.join(" ");
        let variables: &[&str] = if is_piped { &["${PIPESTATUS[0]}", "${pipestatus[1]}"] } else { &["$?"] };
        if let Some((before, _)) = variables.iter().find_map(|variable| text.split_once(variable)) {
            return (next.before == Join::Sequence).then(|| Self::Status(before.to_owned()));
        }
        let words = Some(text.trim().to_owned()).filter(|words| !is_piped && !words.is_empty())?;
        match next.before {
            Join::And => Some(Self::IfPassed(words)),
            Join::Or => Some(Self::IfFailed(words)),
            _ => None,
        }
    }
}
