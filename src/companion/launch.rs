//! Finds out how our Claude Code was started. The companion is its child, and has its environment.

use std::path::Path;

use serde::Deserialize;

use super::framework::Launch;
use crate::session::claude::{registry, settings};
use crate::sys::process;
use crate::sys::text;

const EFFORT_FLAG: &str = "--effort";
const EFFORT_VARIABLE: &str = "CLAUDE_CODE_EFFORT_LEVEL";
/// What decides whose account a session runs on.
const SIGN_IN: [&str; 8] = [
    "CLAUDE_CONFIG_DIR",
    "CLAUDE_CODE_OAUTH_TOKEN",
    "ANTHROPIC_API_KEY",
    "ANTHROPIC_AUTH_TOKEN",
    "ANTHROPIC_BASE_URL",
    "CLAUDE_CODE_USE_BEDROCK",
    "CLAUDE_CODE_USE_VERTEX",
    "CLAUDE_CODE_USE_FOUNDRY",
];

pub fn of(host_pid: u32) -> Launch {
    let variable = |name: &str| std::env::var(name).unwrap_or_default();
    let arguments = job_flags().unwrap_or_else(|| process::arguments(host_pid));
    let own_effort = if !["", "auto", "unset"].contains(&variable(EFFORT_VARIABLE).to_lowercase().as_str()) {
        Some(EFFORT_VARIABLE)
    } else {
        process::has_flag(&arguments, EFFORT_FLAG).then_some(EFFORT_FLAG)
    };
    let skips_history = settings::is_on(&variable("CLAUDE_CODE_SKIP_PROMPT_HISTORY"));
    Launch {
        is_attended: registry::has_person(&variable("CLAUDE_CODE_ENTRYPOINT"), host_pid),
        own_effort,
        asks_for_summaries: arguments.join("=").contains("--thinking-display=summarized"),
        keeps_no_text: skips_history || process::has_flag(&arguments, "--no-session-persistence"),
        may_bypass: arguments.iter().any(|it| it.ends_with("dangerously-skip-permissions")),
        sign_in: format!("{:016x}", text::fingerprint(SIGN_IN.map(variable))),
    }
}

/// A conversation that the agents view has moved keeps the person's flags in its job's file.
fn job_flags() -> Option<Vec<String>> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Job {
        respawn_flags: Vec<String>,
    }
    let bytes = std::fs::read(Path::new(&std::env::var_os("CLAUDE_JOB_DIR")?).join("state.json")).ok()?;
    serde_json::from_slice::<Job>(&bytes).ok().map(|job| job.respawn_flags)
}
