//! `run` and `history`: managed runs from the command line.

use std::io::Write;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, ensure};
use clap::builder::{NonEmptyStringValueParser, PossibleValuesParser, TypedValueParser};

use super::recommend::Prompt;
use super::{failed, load_config, print, print_json, warn};
use crate::api::log::{Entry, Payload, Reader, RunEntry, RunStatus, Writer};
use crate::api::question;
use crate::effort::policy;
use crate::effort::runs::{self, Task};
use crate::sys::level::Level;
use crate::sys::paths::Paths;
use crate::sys::process;
use crate::sys::provider::Provider;
use crate::sys::text::{self, format};

const USUAL_CEILING: Level = Level::High;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    prompt: Prompt,
    /// Who does the task
    #[arg(long, value_parser = PossibleValuesParser::new(["claude", "codex"]).try_map(|name| <Provider as clap::ValueEnum>::from_str(&name, false)))]
    provider: Provider,
    /// The folder to work in
    #[arg(long, value_name = "DIR", default_value = ".")]
    cwd: PathBuf,
    /// Let it change files there; without this it can only read
    #[arg(long)]
    allow_write: bool,
    /// The command that judges the result, such as '["cargo","test"]'; no shell reads it
    #[arg(long, value_name = "JSON")]
    verify: Option<String>,
    /// Stop after this many attempts
    #[arg(long, value_name = "N", default_value_t = 3, value_parser = clap::value_parser!(u32).range(1..=100))]
    max_attempts: u32,
    /// For all attempts and checks together
    #[arg(long, value_name = "SECONDS", default_value_t = 120, value_parser = clap::value_parser!(u32).range(1..))]
    timeout: u32,
    /// The first attempt's effort [default: as `recommend` says]
    #[arg(long, value_name = "LEVEL")]
    effort: Option<Level>,
    /// Never go above this [default: high, or --effort if that is higher]
    #[arg(long, value_name = "LEVEL")]
    max_effort: Option<Level>,
    /// The model for every attempt [default: from `[models]`, or the provider's own]
    #[arg(long, value_parser = NonEmptyStringValueParser::new())]
    model: Option<String>,
    /// Print the plan, and start nothing
    #[arg(long)]
    dry_run: bool,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

fn task_of(paths: &Paths, args: &Args) -> anyhow::Result<Task> {
    let (prompt, config) = (args.prompt.read()?, load_config(paths));
    let cwd = args.cwd.canonicalize().with_context(|| format!("cannot use --cwd {}", args.cwd.display()))?;
    ensure!(cwd.is_dir(), "--cwd {} is not a folder", cwd.display());
    let check: Vec<String> = match &args.verify {
        None => Vec::new(),
        Some(json) => serde_json::from_str(json)
            .ok()
            .filter(|words: &Vec<String>| words.first().is_some_and(|program| !program.is_empty()))
            .context(r#"--verify takes a JSON array of a program and its arguments, such as '["cargo","test"]'"#)?,
    };
    let usual = USUAL_CEILING.min(config.effort.ceiling);
    let max_effort = args.max_effort.unwrap_or(args.effort.unwrap_or(usual).max(usual));
    let (effort, reason) = match args.effort {
        Some(effort) => (effort, "given with --effort".to_owned()),
        None => {
            let rating = policy::rate(&prompt, &cwd).within(config.effort.floor, max_effort);
            (rating.effort, rating.reasons.join("; "))
        }
    };
    ensure!(effort <= max_effort, "--effort {effort} is above --max-effort {max_effort}");
    Ok(Task {
        prompt,
        cwd,
        check,
        effort,
        reason,
        max_effort,
        provider: args.provider,
        allow_write: args.allow_write,
        max_attempts: args.max_attempts,
        timeout: Duration::from_secs(args.timeout.into()),
        model: args.model.clone(),
        prices: config.prices(),
        cache: paths.cache.clone(),
        models: config.models,
    })
}

pub async fn run(paths: &Paths, args: &Args) -> anyhow::Result<()> {
    let task = task_of(paths, args)?;
    if args.dry_run {
        return print_plan(&task, args.json);
    }
    let (mut told, mut can_log) = (0, true);
    let changed = |run: &RunEntry| {
        for line in story(run).skip(told) {
            let _ = writeln!(std::io::stderr(), "{}", text::clean(&line));
            told += 1;
        }
        // A locked log must not cost every step its wait, but the result is always worth one.
        let is_due = can_log || run.status != RunStatus::Running;
        let logged =
            is_due.then(|| Writer::append_one(&paths.log(), Entry::outside_a_session(Payload::Run(run.clone()))));
        if let Some(Err(error)) = logged
            && can_log
        {
            can_log = false;
            warn(&format!("{error}; the run goes on without it"));
        }
    };
    let report = runs::run(&task, process::told_to_stop()?, changed).await;
    let printed = match &report.answer {
        _ if args.json => print_json(&report),
        answer => answer.iter().try_for_each(print).map_err(Into::into),
    };
    let ending = format!("{}: {}", report.run.status.name(), report.run.reason.as_deref().unwrap_or_default());
    if matches!(report.run.status, RunStatus::Verified | RunStatus::Unverified) {
        let _ = writeln!(std::io::stderr(), "{ending}");
        return printed;
    }
    let detail = report.detail.as_deref().map(|detail| format!("\n{}", text::tail(detail.trim_end(), 2_000)));
    Err(failed(ending + &detail.unwrap_or_default()))
}

/// The progress so far. A later state only adds lines.
fn story(run: &RunEntry) -> impl Iterator<Item = String> {
    run.attempts.iter().zip(1..).flat_map(|(attempt, number)| {
        let began = format!("attempt {number} of {} at {}: {}", run.max_attempts, attempt.effort, attempt.reason);
        let worked = attempt
            .duration_ms
            .zip(attempt.usage)
            .map(|(took, usage)| format!("  {} · {}", format::duration(took), format::usage(&usage)));
        let checked = attempt
            .check
            .as_ref()
            .map(|check| format!("  check: {} after {}", check.outcome.words(), format::duration(check.duration_ms)));
        [Some(began), worked, checked].into_iter().flatten()
    })
}

fn print_plan(task: &Task, json: bool) -> anyhow::Result<()> {
    let plan = serde_json::json!({
        "status": "dry_run", "provider": task.provider, "effort": task.effort, "reason": task.reason,
        "model": task.model_at(task.effort), "max_effort": task.max_effort, "max_attempts": task.max_attempts,
        "timeout_seconds": task.timeout.as_secs(), "cwd": task.cwd.to_string_lossy(), "allow_write": task.allow_write,
        "verify": (!task.check.is_empty()).then_some(&task.check), "attempts": [],
    });
    if json {
        return print_json(&plan);
    }
    for (name, value) in
        plan.as_object().into_iter().flatten().filter(|(name, value)| *name != "attempts" && !value.is_null())
    {
        print(format!("{:<17}{}", name.replace('_', " "), question::words(value)))?;
    }
    Ok(())
}

pub fn history(paths: &Paths, limit: u32, json: bool) -> anyhow::Result<()> {
    let runs = Reader::new(&paths.log()).runs(limit).map_err(failed)?;
    if json {
        return print_json(&runs);
    }
    if runs.is_empty() {
        warn("there are no runs yet; `claude-mods-tui run` starts one");
    }
    let zone = jiff::tz::TimeZone::system();
    for run in runs {
        let (id, started) =
            (text::head(&run.run_id, 8), format::local(run.started.as_millisecond(), &zone, "%Y-%m-%d %H:%M"));
        let took = run.duration_ms.map(format::duration).unwrap_or_default();
        print(format!(
            "{id}  {started}  {:<6}  {:<10} {took:>5}  {}  {}",
            run.provider,
            run.status.name(),
            run.project(),
            run.ladder()
        ))?;
    }
    Ok(())
}
