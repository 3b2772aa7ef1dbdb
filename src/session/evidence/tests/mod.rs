//! Whole transcripts, read as the panel reads them.

mod checks;
mod findings;

use serde_json::{Value, json};

use crate::session::Session;
use crate::session::sample::{self, Sample};
use crate::session::turns::findings::Evidence;

const PASSED: &str = "test result: ok. 41 passed; 0 failed; 1 ignored; 0 measured";
const FAILED: &str =
    "Exit code 101\ntest auth::expires ... FAILED\ntest result: FAILED. 40 passed; 1 failed; 0 ignored";

/// A call's id is its place in its transcript, from `c1`.
#[derive(Clone)]
struct Script {
    sample: Sample,
    calls: u32,
}

fn turn() -> Script {
    Script { sample: Sample::new("s1", 0).prompt("Fix the login"), calls: 0 }
}

impl Script {
    fn with(self, more: impl FnOnce(Sample) -> Sample) -> Self {
        Self { sample: more(self.sample), calls: self.calls }
    }

    fn call(mut self, tool: &str, input: Value, output: &str) -> Self {
        self.calls += 1;
        let id = format!("c{}", self.calls);
        let failed = output.starts_with("Exit code");
        self.with(|sample| sample.call("low", &id, tool, input).result(&id, output, failed))
    }

    fn run(self, command: &str, output: &str) -> Self {
        self.call("Bash", json!({"command": command}), output)
    }

    fn edit(self, path: &str, old: &str, new: &str) -> Self {
        self.call("Edit", json!({"file_path": path, "old_string": old, "new_string": new}), "updated")
    }

    fn create(self, path: &str, content: &str) -> Self {
        self.call("Write", json!({"file_path": path, "content": content}), "File created successfully")
    }

    fn fix(self) -> Self {
        self.edit("src/auth.rs", "let limit = 1;", "let limit = 2;")
    }

    fn pass(self) -> Self {
        self.run("cargo test", PASSED)
    }

    fn say(self, reply: &str) -> Self {
        self.with(|sample| sample.answer("low", reply))
    }

    fn session(&self) -> Session {
        let folder = tempfile::tempdir().unwrap();
        self.sample.save(folder.path());
        sample::read(folder.path())
    }

    /// Of the last turn.
    fn evidence(&self) -> Evidence {
        self.session().last_turn().unwrap().evidence.as_deref().unwrap().clone()
    }

    fn findings(&self) -> Vec<String> {
        self.evidence().findings.iter().map(|finding| format!("{} {}", finding.call_id, finding.sentence())).collect()
    }
}
