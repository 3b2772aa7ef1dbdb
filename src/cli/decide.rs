//! `decide`: one question to the decision model, or a whole request as JSON.

use std::io::Write;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, anyhow};
use serde_json::Value;

use super::{block_on, failed, load_config, print, print_json, warn};
use crate::api::log::{DecisionEntry, Entry, Payload, Writer};
use crate::api::question::{Decided, Form, Query, Question};
use crate::api::socket::{client, protocol};
use crate::decision::{Backend, as_text, system_one};
use crate::sys::paths::Paths;

const PATIENCE: Duration = Duration::from_secs(30);

#[derive(clap::Args)]
pub struct Args {
    /// A question, by default with a yes or no answer. Without one, a JSON request is read from stdin
    question: Option<String>,
    /// What the question is about [default: stdin]
    state: Vec<String>,
    /// Make it a choice among these labels
    #[arg(long, value_delimiter = ',', value_name = "A,B,…")]
    choice: Vec<String>,
    /// Make it a score on these levels, lowest first
    #[arg(long, value_delimiter = ',', value_name = "A,B,…", conflicts_with = "choice")]
    score: Vec<String>,
    /// Ask through this running session, and log it there
    #[arg(long)]
    session: Option<String>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(paths: &Paths, args: Args) -> anyhow::Result<()> {
    let query = query(&args)?;
    query.check().map_err(|cause| anyhow!(cause))?;
    let decided = match &args.session {
        Some(session) => {
            let (_, socket) = super::send::companion_of(paths, Some(session))?;
            block_on(async { client::post(&socket, protocol::DECIDE, &query, PATIENCE).await.map_err(failed) })?
        }
        None => ask(paths, &query)?,
    };
    if args.json { print_json(&decided) } else { Ok(print(decided.briefs())?) }
}

fn query(args: &Args) -> anyhow::Result<Query> {
    let stdin = || std::io::read_to_string(std::io::stdin()).context("cannot read stdin");
    let Some(instructions) = args.question.as_deref().filter(|question| *question != "-") else {
        return serde_json::from_str(stdin()?.trim_start_matches('\u{feff}'))
            .context("stdin is no request of `state` and `questions`");
    };
    let form = match (&args.choice[..], &args.score[..]) {
        ([], []) => Form::Noul { criteria: Value::Null },
        ([], levels) => Form::Score { criteria: levels.iter().map(|level| level.trim().into()).collect() },
        (labels, _) => {
            Form::Choice { criteria: labels.iter().map(|label| (label.trim().to_owned(), Value::Null)).collect() }
        }
    };
    let state = if args.state.is_empty() { stdin()? } else { args.state.join(" ") };
    Ok(Query::single("ask", state, "answer", Question { form, instructions: instructions.into() }))
}

fn ask(paths: &Paths, query: &Query) -> anyhow::Result<Decided> {
    let config = load_config(paths);
    if !config.decision.enabled {
        return Err(failed("the decision model is off; set `enabled = true` under [decision]"));
    }
    let (backend, began) = (Backend::of(&config.decision).map_err(|cause| anyhow!(cause))?, Instant::now());
    let result = match &backend {
        Backend::SystemOne(endpoint) => {
            system_one::ask(endpoint, query, PATIENCE).map_err(|unanswered| unanswered.cause)
        }
        Backend::Claude => ask_claude(query),
    };
    let error = result.as_ref().err().cloned();
    let decided = Decided {
        backend: backend.name().to_owned(),
        latency_ms: began.elapsed().as_millis() as i64,
        ..result.unwrap_or_default()
    };
    let payload = Payload::Decision(DecisionEntry::new(query, decided.clone(), error.clone()));
    if let Err(error) = Writer::open(&paths.log()).and_then(|mut log| log.append(&[Entry::outside_a_session(payload)]))
    {
        warn(&error.to_string());
    }
    error.map_or(Ok(decided), |cause| Err(failed(cause)))
}

/// With no session to ask through, a short-lived Claude Code without tools, hooks or plugins stands in.
fn ask_claude(query: &Query) -> Result<Decided, String> {
    let mut decided = Decided { model: Some("haiku".to_owned()), one_hot: true, ..Decided::default() };
    let mut attempt = |strict| {
        let reply = complete(&as_text::prompt(query, strict)).map_err(|error| format!("{error:#}"))?;
        decided.cost_usd = reply["total_cost_usd"].as_f64().map(|cost| cost + decided.cost_usd.unwrap_or(0.0));
        let text = reply["result"].as_str().unwrap_or_default();
        if reply["is_error"] == true {
            Err(crate::sys::text::excerpt(text, 200))
        } else {
            Ok(as_text::read(text, query))
        }
    };
    let answers = attempt(false)?.or_else(|_| attempt(true)?)?;
    Ok(Decided { answers, ..decided })
}

fn complete(prompt: &str) -> anyhow::Result<Value> {
    let mut child = Command::new("claude")
        .args([
            "--print",
            "--model",
            "haiku",
            "--output-format",
            "json",
            "--tools",
            "",
            "--safe-mode",
            "--no-session-persistence",
        ])
        .args(["--system-prompt", "You label material for a program."])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .context(crate::sys::provider::Provider::Claude.missing())?;
    child.stdin.take().context("no stdin")?.write_all(prompt.as_bytes()).ok();
    serde_json::from_slice(&child.wait_with_output()?.stdout).context("Claude Code gave no result")
}
