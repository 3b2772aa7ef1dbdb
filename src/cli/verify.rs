//! `verify`: has a running session run the project's check, and waits for its result.

use std::io::Write as _;

use super::output::{failed, print, print_json};
use super::send::{companion_of, deliver};
use crate::api::log::Stage;
use crate::api::reply::Status;
use crate::api::socket::client;
use crate::api::socket::protocol::{Action, Write};
use crate::api::socket::verify::Verification;
use crate::sys::paths::Paths;
use crate::sys::{process, text};

#[derive(clap::Args)]
pub struct Args {
    /// The session [default: the one running in this folder, or the only one running]
    #[arg(long)]
    session: Option<String>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// Whether it also runs by itself after each piece of work that changed files; this is remembered
    #[arg(long, value_name = "true|false")]
    automatic: Option<bool>,
    /// A shell line, which is remembered for the project [default: the one that is remembered]
    #[arg(last = true)]
    command: Vec<String>,
}

pub async fn run(paths: &Paths, args: Args) -> anyhow::Result<()> {
    let (found, socket) = companion_of(paths, args.session.as_deref())?;
    let write = Write::new(&found.id, Action::Verify { command: line_of(&args.command)?, automatic: args.automatic });
    let mut stopping = std::pin::pin!(process::told_to_stop()?);
    let reply = deliver(&socket, &write).await.map_err(failed)?;
    if reply.status == Status::Failed {
        return Err(failed(reply.note.unwrap_or_default()));
    }
    let mut revision = None;
    let mut printed = String::new();
    let result = loop {
        let live = tokio::select! {
            live = client::state(&socket, revision) => live.map_err(failed)?,
            () = &mut stopping => {
                let _ = deliver(&socket, &Write::new(&found.id, Action::StopVerify)).await;
                return Err(failed("the check was stopped"));
            }
        };
        revision = Some(live.revision);
        let run = live.verification.filter(|run| run.id == write.id).ok_or_else(|| failed("the check was stopped"))?;
        if !args.json {
            std::io::stdout().write_all(unseen(&printed, &run.output).as_bytes())?;
            printed = run.output.to_string();
        }
        if run.run.outcome != Stage::Running {
            break run;
        }
    };
    if args.json {
        print_json(&result)?;
    }
    conclude(&result, args.json)
}

/// One word is the line itself. Of several, those with blanks were quoted for the person's shell, and are quoted again.
fn line_of(words: &[String]) -> anyhow::Result<Option<String>> {
    if let [] | [_] = words {
        return Ok(words.first().cloned());
    }
    let quoted = |word: &String| {
        Ok(if word.contains(char::is_whitespace) { shlex::try_quote(word)?.into() } else { word.clone() })
    };
    Ok(Some(words.iter().map(quoted).collect::<anyhow::Result<Vec<String>>>()?.join(" ")))
}

/// The state has only the end of the output, so what is new is found by the end of what was printed.
fn unseen<'a>(printed: &str, output: &'a str) -> &'a str {
    let after_end = || output.rsplit_once(text::tail(printed, 500)).map(|(_, rest)| rest);
    output.strip_prefix(printed).or_else(after_end).unwrap_or(output)
}

fn conclude(result: &Verification, is_quiet: bool) -> anyhow::Result<()> {
    let stale = if result.stale { ", but the files changed while it ran" } else { "" };
    if result.run.outcome == Stage::Passed {
        return Ok(if is_quiet { Ok(()) } else { print(format!("{}{stale}", result.run.in_words())) }?);
    }
    let files =
        result.run.changed.iter().map(|file| format!("\n  {}  {}", file.path, file.by.as_deref().unwrap_or("no call")));
    let changed: String = files.collect();
    let since = if changed.is_empty() { "" } else { "\nChanged since it last passed:" };
    Err(failed(format!("{}{stale}{since}{changed}", result.run.in_words())))
}
