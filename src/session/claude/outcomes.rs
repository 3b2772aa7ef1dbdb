//! Builds a `CallOutcome` from the text of a result and from its structured part, where there is one.

use std::collections::HashSet;
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;

use serde_json::Value;

use super::calls::{as_text, id, list, text};
use crate::session::call::{
    AgentStatus, Answer, BackgroundTask, CallOutcome, Detail, FileChange, Hunk, HunkLine, ShellOutcome,
};
use crate::sys::text::tag;

impl CallOutcome {
    /// `output` is what the model is shown. `result` is a transcript's `toolUseResult` or a hook's tool response, and
    /// may be null.
    pub fn from_result(output: &str, failed: bool, result: &Value) -> Self {
        let opening = output.lines().take(2);
        let mut refusals =
            opening.filter(|line| line.contains("interrupted by") || line.contains("n't want to proceed"));
        let interrupted = result["interrupted"] == true || (failed && refusals.next().is_some());
        let failed = failed || (result["success"] == false && result.get("taskId").is_some());
        let detail = if failed { failure(output) } else { detail(output, result) };
        let saved = result["persistedOutputPath"].as_str().and_then(|path| saved_output(Path::new(path)));
        Self { failed, interrupted, output: saved.unwrap_or_else(|| readable(output)), detail }
    }

    pub fn has_printed_nothing(&self) -> bool {
        matches!(self.output.trim(), "" | "(Bash completed with no output)")
    }

    /// Whether `output` is only the start of one that was saved to a file, which has gone.
    pub fn is_preview(&self) -> bool {
        self.output.trim_start().starts_with("<persisted-output>")
    }

    /// Whether Write made a new file, going by the text alone.
    pub fn created_a_file(&self) -> bool {
        self.output.starts_with("File created successfully")
    }
}

impl ShellOutcome {
    /// The changed files alone, from a result's `bashEditDiff`.
    pub fn from_diff(diff: &Value) -> Self {
        let files: Vec<FileChange> = list(diff, "files").filter_map(|file| file_change(file, "hunks")).collect();
        let shown: HashSet<&str> = files.iter().map(|file| file.path.as_str()).collect();
        let named = list(diff, "changedFiles").filter_map(Value::as_str);
        let more_paths = named.filter(|path| !shown.contains(path)).map(str::to_owned).collect();
        Self {
            files,
            more_files: diff["moreFiles"].as_u64().unwrap_or(0),
            more_paths,
            deleted_paths: list(diff, "deletedFiles").filter_map(Value::as_str).map(str::to_owned).collect(),
            files_unknown: diff["unavailable"] == true || diff["skipped"] == true,
            ..Self::default()
        }
    }
}

/// Both ends of an output that was too long for the transcript.
fn saved_output(path: &Path) -> Option<String> {
    const AT_EACH_END: u64 = 100_000;
    let facts = path.symlink_metadata().ok().filter(|facts| facts.is_file())?;
    path.parent().filter(|folder| folder.ends_with("tool-results"))?;
    let mut file = std::fs::File::open(path).ok()?;
    let mut bytes = Vec::new();
    file.by_ref().take(AT_EACH_END).read_to_end(&mut bytes).ok()?;
    if facts.len() > 2 * AT_EACH_END {
        bytes.extend("\n…\n".bytes());
        file.seek(SeekFrom::Start(facts.len() - AT_EACH_END)).ok()?;
    }
    file.take(AT_EACH_END).read_to_end(&mut bytes).ok()?;
    Some(String::from_utf8_lossy(&bytes).into_owned())
}

/// A result without the words that tell the model how to treat it.
pub(super) fn readable(output: &str) -> String {
    if is_launch(output) {
        return "started in the background".to_owned();
    }
    if output.starts_with("[Subagent hand-back]") {
        let report = output.split_once('\n').map_or(output, |(_, report)| report);
        return report.rsplit_once("\nagentId: ").map_or(report, |(report, _)| report).to_owned();
    }
    // `contains` is much quicker than the searches below.
    if !output.contains("\nagentId: ") && !output.contains("tool_use_error>") {
        return output.to_owned();
    }
    let report = match output.rsplit_once("\nagentId: ") {
        Some((report, rest)) if rest.lines().next().is_some_and(|line| line.contains(" (")) => report,
        _ => output,
    };
    report.replace("<tool_use_error>", "").replace("</tool_use_error>", "")
}

fn is_launch(output: &str) -> bool {
    output.starts_with("Async agent launched")
}

fn failure(output: &str) -> Detail {
    let first_line = output.lines().next().unwrap_or_default().trim_start_matches("Error: ");
    match first_line.strip_prefix("Exit code ").and_then(|status| status.trim().parse().ok()) {
        Some(status) => Detail::Shell(ShellOutcome { exit_status: Some(status), ..ShellOutcome::default() }),
        None => Detail::None,
    }
}

fn detail(output: &str, result: &Value) -> Detail {
    let readers = [shell, file, notebook, workflow, agent, background, created_task, answers];
    readers.into_iter().find_map(|read| read(output, result)).unwrap_or_default()
}

/// The rest of the line that begins with `label`.
fn labelled<'a>(output: &'a str, label: &str) -> Option<&'a str> {
    output.lines().find_map(|line| line.strip_prefix(label)).map(str::trim)
}

fn shell(output: &str, result: &Value) -> Option<Detail> {
    let announced = output.strip_prefix("Command running in background with ID: ");
    let announced_id = announced.and_then(|rest| rest.split(['.', ' ', '\n']).next()).map(str::to_owned);
    let background = text(result, "backgroundTaskId").or(announced_id);
    if background.is_none() && !result["stdout"].is_string() {
        return None;
    }
    let is_excused = result["returnCodeInterpretation"].is_string();
    let has_succeeded = background.is_none() && result["interrupted"] != true && !is_excused;

    Some(Detail::Shell(ShellOutcome {
        exit_status: if has_succeeded { Some(0) } else { None },
        background: background.map(|id| BackgroundTask { id, output_path: output_path(output) }),
        hides_failure: result["hiddenRunFailure"].is_string(),
        ..ShellOutcome::from_diff(&result["bashEditDiff"])
    }))
}

/// More sentences may follow the path on its line.
fn output_path(output: &str) -> Option<String> {
    let (_, rest) = output.split_once("Output is being written to: ")?;
    let line = rest.lines().next()?;
    Some(line.split_once(". ").map_or(line, |(path, _)| path).trim_end_matches('.').to_owned())
}

fn file(_: &str, result: &Value) -> Option<Detail> {
    result["structuredPatch"].as_array()?;
    file_change(result, "structuredPatch").map(Detail::File)
}

fn notebook(_: &str, result: &Value) -> Option<Detail> {
    Some(Detail::File(FileChange {
        path: text(result, "notebook_path")?,
        original: Some(text(result, "original_file")?),
        updated: Some(text(result, "updated_file")?),
        ..FileChange::default()
    }))
}

fn file_change(file: &Value, hunks: &str) -> Option<FileChange> {
    // An Edit makes a file by replacing nothing in nothing.
    let is_edit_of_nothing = file["oldString"] == "" && file["originalFile"].as_str().is_none_or(str::is_empty);
    Some(FileChange {
        path: text(file, "filePath")?,
        hunks: list(file, hunks).filter_map(hunk).collect(),
        original: text(file, "originalFile").or_else(|| text(file, "originalFileContents")),
        updated: None,
        created: file["created"] == true || file["type"] == "create" || is_edit_of_nothing,
        deleted: file["deleted"] == true,
        user_modified: file["userModified"] == true,
    })
}

fn hunk(hunk: &Value) -> Option<Hunk> {
    let line = |line: &str| match line.split_at_checked(1) {
        Some(("+", rest)) => HunkLine::Added(rest.to_owned()),
        Some(("-", rest)) => HunkLine::Removed(rest.to_owned()),
        Some((" ", rest)) => HunkLine::Same(rest.to_owned()),
        Some(("\\", _)) => HunkLine::NoNewline,
        _ => HunkLine::Same(line.to_owned()),
    };
    Some(Hunk {
        old_start: hunk["oldStart"].as_u64()?,
        old_lines: hunk["oldLines"].as_u64()?,
        new_start: hunk["newStart"].as_u64()?,
        new_lines: hunk["newLines"].as_u64()?,
        lines: list(hunk, "lines").filter_map(Value::as_str).map(line).collect(),
    })
}

fn workflow(output: &str, result: &Value) -> Option<Detail> {
    let announced = output.strip_prefix("Workflow launched").and_then(|rest| labelled(rest, "Run ID:"));
    let run_id = text(result, "runId").or(announced.map(str::to_owned))?;
    Some(Detail::Workflow { run_id, task_id: text(result, "taskId") })
}

fn agent(output: &str, result: &Value) -> Option<Detail> {
    let word = result["status"].as_str().unwrap_or_default();
    let id = text(result, "agentId");
    if word == "teammate_spawned" || output.starts_with("Spawned successfully") {
        let teammate = text(result, "name").or_else(|| labelled(output, "name:").map(str::to_owned));
        return Some(Detail::Agent { id, teammate, status: AgentStatus::Running });
    }
    if word.ends_with("launched") || is_launch(output) {
        return Some(Detail::Agent { id, teammate: None, status: AgentStatus::Running });
    }
    let status = AgentStatus::ended_as(word).unwrap_or(AgentStatus::Completed);
    Some(Detail::Agent { id: Some(id?), teammate: None, status })
}

fn background(output: &str, result: &Value) -> Option<Detail> {
    let status_of = |word: &str| AgentStatus::ended_as(word).unwrap_or(AgentStatus::Running);
    let task = &result["task"];
    if let Some(task_id) = text(task, "task_id") {
        return Some(Detail::Background { task_id, status: status_of(task["status"].as_str()?) });
    }
    if output.starts_with("<retrieval_status>") {
        let task_id = tag(output, "task_id")?.to_owned();
        return Some(Detail::Background { task_id, status: status_of(tag(output, "status")?) });
    }
    let message = result["message"].as_str()?;
    if message.starts_with("Successfully stopped") {
        return Some(Detail::Background { task_id: text(result, "task_id")?, status: AgentStatus::Stopped });
    }
    None
}

fn created_task(output: &str, result: &Value) -> Option<Detail> {
    let announced = output.strip_prefix("Task #").and_then(|rest| rest.split_once(" created"));
    let id = id(&result["task"], "id").or(announced.map(|(id, _)| id.to_owned()))?;
    Some(Detail::TaskCreated { id })
}

fn answers(_: &str, result: &Value) -> Option<Detail> {
    let given = result["answers"].as_object()?.iter();
    let answers = given.map(|(question, answer)| Answer { question: question.clone(), answer: as_text(answer) });
    Some(Detail::Answers(answers.collect()))
}
