//! Asks GitHub about a commit through the person's own `gh`. It only reads.

use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, ensure};
use serde::Deserialize;

use crate::api::log::Stage;
use crate::sys::paths::trusted_folders;
use crate::sys::text;

const PATIENCE: Duration = Duration::from_secs(30);
const LOG_KEPT: usize = 16_000;

pub struct Forge {
    gh: PathBuf,
    host: String,
    /// `owner/name`.
    repository: String,
}

pub struct Check {
    pub name: String,
    pub stage: Stage,
    /// For a check of GitHub Actions, this is also its job's.
    id: Option<u64>,
    summary: String,
}

#[derive(Deserialize)]
struct Runs {
    check_runs: Vec<Run>,
}

#[derive(Deserialize)]
struct Run {
    id: u64,
    name: String,
    conclusion: Option<String>,
    #[serde(default)]
    output: Output,
}

#[derive(Default, Deserialize)]
struct Output {
    summary: Option<String>,
    text: Option<String>,
}

#[derive(Deserialize)]
struct Statuses {
    statuses: Vec<Status>,
}

#[derive(Deserialize)]
struct Status {
    context: String,
    state: String,
    description: Option<String>,
}

impl Forge {
    /// `None` without `gh`. An agent can change a remote's address, so no host is asked but GitHub's and `GH_HOST`.
    pub fn at(address: &str, project: &Path) -> Option<Self> {
        let (host, repository) = parse(address)?;
        let is_known = host == "github.com" || std::env::var("GH_HOST").is_ok_and(|known| known == host);
        let gh =
            trusted_folders(project).into_iter().map(|folder| folder.join("gh")).find(|program| program.is_file())?;
        is_known.then(|| Self { gh, host: host.to_owned(), repository: repository.to_owned() })
    }

    pub async fn checks(&self, commit: &str) -> anyhow::Result<Vec<Check>> {
        let pages = self.get(&format!("commits/{commit}/check-runs?per_page=100"), &["--paginate"]).await?;
        let mut checks = Vec::new();
        for page in serde_json::Deserializer::from_slice(&pages).into_iter::<Runs>() {
            checks.extend(page.context("gh gave no list of checks")?.check_runs.into_iter().filter_map(Check::of_run));
        }
        // Other services report in the older way, which a token may have no right to read.
        let statuses = self.get(&format!("commits/{commit}/status?per_page=100"), &[]).await.ok();
        let statuses = statuses.and_then(|json| serde_json::from_slice::<Statuses>(&json).ok());
        checks.extend(statuses.into_iter().flat_map(|all| all.statuses).map(Check::of_status));
        Ok(checks)
    }

    /// Its end, or what the check says of itself where it has no log.
    pub async fn log_of(&self, check: &Check) -> String {
        let log = match check.id {
            Some(id) => self.get(&format!("actions/jobs/{id}/logs"), &[]).await.ok(),
            None => None,
        };
        let log = log.map_or_else(|| check.summary.clone(), |bytes| String::from_utf8_lossy(&bytes).into_owned());
        // The job's cleaning up follows its last error.
        let last_error = log.rfind("##[error]").and_then(|at| Some(at + log[at..].find('\n')?));
        text::clean(text::tail(&log[..last_error.unwrap_or(log.len())], LOG_KEPT)).into_owned()
    }

    async fn get(&self, route: &str, flags: &[&str]) -> anyhow::Result<Vec<u8>> {
        let mut gh = tokio::process::Command::new(&self.gh);
        gh.args(["api", "--hostname", &self.host]).args(flags).arg(format!("repos/{}/{route}", self.repository));
        gh.envs([("GH_PROMPT_DISABLED", "1"), ("GH_NO_UPDATE_NOTIFIER", "1"), ("NO_COLOR", "1")])
            .env_remove("CLICOLOR_FORCE");
        let output = gh.current_dir("/").stdin(Stdio::null()).kill_on_drop(true).output();
        let output = tokio::time::timeout(PATIENCE, output).await.context("gh did not answer")??;
        ensure!(output.status.success(), "{}", text::loggable(&String::from_utf8_lossy(&output.stderr)));
        Ok(output.stdout)
    }
}

impl Check {
    /// One that was cancelled or waits for approval has neither passed nor failed.
    fn of_run(run: Run) -> Option<Self> {
        let stage = match run.conclusion.as_deref() {
            None => Stage::Running,
            Some("success" | "neutral") => Stage::Passed,
            Some("failure" | "timed_out" | "startup_failure") => Stage::Failed,
            Some("skipped") => return None,
            Some(_) => Stage::Running,
        };
        let summary = [run.output.summary, run.output.text].into_iter().flatten().collect::<Vec<_>>().join("\n");
        Some(Self { name: text::excerpt(&run.name, 80), stage, id: Some(run.id), summary })
    }

    fn of_status(status: Status) -> Self {
        let stage = match status.state.as_str() {
            "success" => Stage::Passed,
            "failure" | "error" => Stage::Failed,
            _ => Stage::Running,
        };
        Self {
            name: text::excerpt(&status.context, 80),
            stage,
            id: None,
            summary: status.description.unwrap_or_default(),
        }
    }
}

/// The host and `owner/name`, from a URL or from `git@host:owner/name`.
fn parse(address: &str) -> Option<(&str, &str)> {
    let (host, path) = match address.split_once("://") {
        Some((_, rest)) => rest.split_once('/')?,
        None => address.split_once(':')?,
    };
    let host = host.rsplit('@').next()?;
    let host = if address.starts_with("ssh://") { host.split(':').next()? } else { host };
    let repository = path.trim_matches('/').trim_end_matches(".git");
    let is_name =
        |name: &str| name != ".." && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(&byte));
    let (owner, name) = repository.split_once('/')?;
    (is_name(owner) && is_name(name)).then_some((host, repository))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_spelling_of_a_remote_gives_its_repository_and_nothing_else_does() {
        for address in [
            "https://github.com/a/b",
            "https://x:y@github.com/a/b.git/",
            "git@github.com:a/b.git",
            "ssh://git@github.com:22/a/b",
        ] {
            assert_eq!(parse(address), Some(("github.com", "a/b")), "{address}");
        }
        for address in
            ["/srv/b.git", "https://github.com/a/b/../../user", "https://github.com/a/b?x", "git@github.com:../b"]
        {
            assert_eq!(parse(address), None, "{address}");
        }
    }
}
