//! Plays the bundled recording back as a session would make it: into transcripts, the log and a control socket.
//!
//! `tests/demo` makes the recording, with the real Claude Code and the scripted model.

use std::io::Write;
use std::path::PathBuf;
use std::time::Duration;

use axum::Router;
use regex::{Captures, Regex};
use serde::Deserialize;
use serde_json::Value;
use tokio::sync::watch;

use crate::api::log::{Entry, Payload, Row, Writer};
use crate::api::socket::protocol::{self, Live};
use crate::api::socket::{place, state};
use crate::sys::clock::{self, Millis, SECOND};
use crate::sys::paths::{self, Paths};
use crate::sys::process::ProcessId;

const RECORDING: &str = include_str!("../../assets/demo/recording.jsonl");
/// What comes before this last stretch is history, and is there at once.
const PLAYED: Millis = 8 * SECOND;

#[derive(Deserialize)]
struct Frame {
    at: Millis,
    #[serde(flatten)]
    change: Change,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Change {
    /// One more line in a file under Claude Code's `projects`.
    Line {
        file: PathBuf,
        record: Value,
    },
    Entry {
        session_id: Option<String>,
        prompt_id: Option<String>,
        agent_id: Option<String>,
        kind: String,
        payload: Value,
    },
    State {
        live: Box<Live>,
    },
    /// The session's entry in Claude Code's registry.
    Host {
        entry: serde_json::Map<String, Value>,
    },
}

pub struct Player {
    frames: std::iter::Peekable<std::vec::IntoIter<Frame>>,
    claude: PathBuf,
    socket: PathBuf,
    log: Writer,
    live: watch::Sender<Live>,
}

impl Player {
    /// Writes the history.
    pub fn start(paths: &Paths) -> anyhow::Result<Self> {
        let end = serde_json::from_str::<Frame>(RECORDING.lines().last().unwrap_or_default())?.at;
        let recording = shifted(RECORDING, clock::now() + PLAYED - end)?;
        let frames: Vec<Frame> = recording.lines().map(serde_json::from_str).collect::<Result<_, _>>()?;
        let (socket, live) = (place::prepare(paths)?, watch::Sender::default());
        let router = Router::new().route(protocol::STATE, state::route(live.subscribe()));
        tokio::spawn(axum::serve(tokio::net::UnixListener::bind(&socket)?, router).into_future());
        let (frames, log) = (frames.into_iter().peekable(), Writer::open(&paths.log())?);
        let mut player = Self { frames, claude: paths.claude[0].clone(), socket, log, live };
        while let Some(frame) = player.frames.next_if(|frame| frame.at <= clock::now()) {
            player.apply(frame)?;
        }
        Ok(player)
    }

    /// Plays the rest, and then holds the last state. It ends only with an error.
    pub async fn play(mut self) -> anyhow::Result<()> {
        while let Some(frame) = self.frames.next() {
            tokio::time::sleep(Duration::from_millis((frame.at - clock::now()).max(0) as u64)).await;
            self.apply(frame)?;
        }
        std::future::pending().await
    }

    fn apply(&mut self, Frame { at, change }: Frame) -> anyhow::Result<()> {
        match change {
            Change::Line { file, record } => {
                let path = self.claude.join("projects").join(file);
                path.parent().map_or(Ok(()), paths::create_private_dir)?;
                std::fs::OpenOptions::new()
                    .create(true)
                    .append(true)
                    .open(path)?
                    .write_all(format!("{record}\n").as_bytes())?;
            }
            Change::Entry { session_id, prompt_id, agent_id, kind, payload } => {
                let mut entry = Entry::from(Row {
                    id: 0,
                    time: at,
                    session_id,
                    prompt_id,
                    agent_id,
                    kind,
                    payload: payload.to_string(),
                });
                if let Payload::Session(session) = &mut entry.payload {
                    session.socket = self.socket.clone();
                    session.host = ProcessId::of(std::process::id());
                }
                self.log.append(&[entry])?;
            }
            Change::State { live } => drop(self.live.send_replace(*live)),
            Change::Host { mut entry } => {
                entry.insert("pid".to_owned(), std::process::id().into());
                paths::write_atomically(&self.claude.join("sessions/demo.json"), &serde_json::to_vec(&entry)?)?;
            }
        }
        Ok(())
    }
}

/// Moves every time in the text, whether it is RFC 3339 or Unix milliseconds.
fn shifted(text: &str, by: Millis) -> Result<String, regex::Error> {
    let times = Regex::new(r#"(\d{4}-\d\d-\d\dT[\d:.]+Z)|":(\d{13})\b"#)?;
    let shift = |found: &Captures<'_>| match (
        clock::parse(&found[0]),
        found.get(2).and_then(|it| it.as_str().parse::<Millis>().ok()),
    ) {
        (Some(time), _) => clock::timestamp(time + by).to_string(),
        (_, Some(time)) => format!("\":{}", time + by),
        _ => found[0].to_owned(),
    };
    Ok(times.replace_all(text, shift).into_owned())
}
