//! What the stories of managed runs share, whichever provider they use.

use std::process::{Child, Stdio};

use serde_json::Value;

use super::stage::{BINARY, Stage, text};
use super::{process_state, until};

/// Fails twice alike but for noise, then passes.
pub const THIRD_TIME: &str = r#"["sh","-c","echo . >> ../tries; [ $(wc -l < ../tries) = 3 ] && exit; echo \"test authentication ... FAILED in 0.$$s (pid $$)\"; exit 1"]"#;

impl Stage {
    pub fn start_run(&self, provider: &str, args: &[&str]) -> Child {
        let mut command = self.command(BINARY, &[&["run", "--json", "--provider", provider], args].concat());
        command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
    }

    #[track_caller]
    pub fn managed(&self, provider: &str, status: &str, args: &[&str]) -> Value {
        ends_as(self.start_run(provider, args), status)
    }

    pub fn script(&self, name: &str, body: &str) {
        let _ = std::fs::remove_file(self.home.join("bin").join(name));
        let path = self.write(&format!("bin/{name}"), &format!("#!/bin/sh\n{body}\n"));
        std::fs::set_permissions(path, std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
    }
}

/// Checks the status and its exit code, and returns the report.
#[track_caller]
pub fn ends_as(run: Child, status: &str) -> Value {
    let output = run.wait_with_output().unwrap();
    let all = text(&output.stdout) + &text(&output.stderr);
    let report: Value = serde_json::from_slice(&output.stdout).expect(&all);
    assert_eq!(report["status"], status, "{all}");
    assert_eq!(output.status.code(), Some(if status.ends_with("verified") { 0 } else { 2 }), "{all}");
    report
}

pub fn efforts(report: &Value) -> Vec<&str> {
    report["attempts"].as_array().unwrap().iter().map(|attempt| attempt["effort"].as_str().unwrap()).collect()
}

pub fn descendants(pid: u32) -> Vec<u32> {
    super::children(pid, ".").into_iter().flat_map(|child| [vec![child], descendants(child)].concat()).collect()
}

#[track_caller]
pub fn all_end(pids: &[u32]) {
    assert!(!pids.is_empty());
    until(|| format!("the end of {pids:?}"), || pids.iter().all(|pid| process_state(*pid).is_none()).then_some(()));
}
