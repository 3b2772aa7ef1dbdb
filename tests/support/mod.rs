//! What the stories stand on: real programs in a scratch home, a PTY, and a scripted model on loopback.

pub mod http;
pub mod judge;
pub mod model;
pub mod npm;
pub mod pty;
pub mod runs;
pub mod stage;

use std::time::{Duration, Instant};

/// Generous, because it is only ever reached by a test that fails.
pub const PATIENCE: Duration = Duration::from_secs(30);

/// Waits until `probe` has a value. On giving up, shows what `describe` says.
#[track_caller]
pub fn until<T>(describe: impl Fn() -> String, mut probe: impl FnMut() -> Option<T>) -> T {
    let began = Instant::now();
    loop {
        if let Some(value) = probe() {
            return value;
        }
        assert!(began.elapsed() < PATIENCE, "gave up waiting for {}", describe());
        std::thread::sleep(Duration::from_millis(20));
    }
}

pub fn signal(pid: u32, signal: rustix::process::Signal) {
    rustix::process::kill_process(rustix::process::Pid::from_raw(pid as i32).unwrap(), signal).unwrap();
}

/// The first letter of `ps`'s state, or nothing once the process has gone.
pub fn process_state(pid: u32) -> Option<char> {
    let output = std::process::Command::new("ps").args(["-o", "stat=", "-p", &pid.to_string()]).output().unwrap();
    String::from_utf8_lossy(&output.stdout).trim().chars().next().filter(|state| *state != 'Z')
}

/// The children of a process whose command line holds `word`.
pub fn children(parent: u32, word: &str) -> Vec<u32> {
    let output = std::process::Command::new("pgrep").args(["-P", &parent.to_string(), "-f", word]).output().unwrap();
    String::from_utf8_lossy(&output.stdout).lines().map(|pid| pid.parse().unwrap()).collect()
}
