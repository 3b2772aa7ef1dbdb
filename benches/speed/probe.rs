//! Measures other processes: time to a screen, time to exit, memory and wake-ups.

use std::io::{Read, Write};
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::{Duration, Instant};

use portable_pty::{Child, MasterPty};

use crate::support::stage::Stage;

pub const CCUSAGE: [&str; 4] = ["claude", "session", "--offline", "--json"];
/// How long a text is waited for.
pub const PATIENCE: Duration = Duration::from_secs(30);

/// The program that is measured: the one that `BENCH_BINARY` names, or else this build.
pub fn binary() -> PathBuf {
    let named = std::env::var_os("BENCH_BINARY").unwrap_or_else(|| crate::support::stage::BINARY.into());
    std::path::absolute(named).unwrap()
}

pub fn median(runs: usize, measure: impl FnMut() -> f64) -> f64 {
    median_of(std::iter::repeat_with(measure).take(runs))
}

pub fn median_of(figures: impl IntoIterator<Item = f64>) -> f64 {
    let mut figures = Vec::from_iter(figures);
    figures.sort_by(f64::total_cmp);
    figures[figures.len() / 2]
}

/// Our median and the peer's. They run in turns, so that a drift in the machine's speed falls on both.
pub fn in_turns(runs: usize, ours: impl Fn() -> f64, peer: Option<impl Fn() -> f64>) -> (f64, Option<f64>) {
    let Some(peer) = peer else { return (median(runs, ours), None) };
    let (theirs, own): (Vec<f64>, Vec<f64>) = (0..runs).map(|_| (peer(), ours())).unzip();
    (median_of(own), Some(median_of(theirs)))
}

pub fn millis(since: Instant) -> f64 {
    since.elapsed().as_secs_f64() * 1e3
}

pub fn row(what: &str, ours: f64, peer: Option<(&str, f64)>) {
    println!(
        "  {what:<52}{ours:>9.1}{}",
        peer.map(|(name, theirs)| format!("{theirs:>9.1}  {name}")).unwrap_or_default()
    );
}

pub fn on_path(program: &str) -> Option<PathBuf> {
    let found = std::env::split_paths(&std::env::var_os("PATH")?)
        .map(|folder| folder.join(program))
        .find(|path| path.is_file());
    found.or_else(|| {
        println!("  ({program} is not on the PATH)");
        None
    })
}

/// A core that this process may run on.
pub fn first_core() -> String {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let allowed = status.lines().find_map(|line| line.strip_prefix("Cpus_allowed_list:")).unwrap();
    allowed.trim().chars().take_while(char::is_ascii_digit).collect()
}

fn status_field(path: impl AsRef<std::path::Path>, name: &str) -> f64 {
    let status = std::fs::read_to_string(path).unwrap_or_default();
    status.lines().find_map(|line| line.strip_prefix(name)?.split_whitespace().next()?.parse().ok()).unwrap_or(0.0)
}

/// Without the program's code, which all its processes share and the system can take back.
pub fn own_memory(pid: u32) -> f64 {
    status_field(format!("/proc/{pid}/status"), "RssAnon:") / 1024.0
}

/// The median time of a command, and the most memory that was seen.
pub fn run(runs: usize, command: impl Fn() -> Command) -> (f64, f64) {
    let mut memory = 0.0_f64;
    let time = median(runs, || {
        let (mut command, began) = (command(), Instant::now());
        let mut child = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        while child.try_wait().unwrap().is_none() {
            memory = memory.max(own_memory(child.id()));
            std::thread::sleep(Duration::from_millis(2));
        }
        assert!(child.wait().unwrap().success(), "{command:?}");
        millis(began)
    });
    (time, memory)
}

/// A program in a 160 by 50 terminal, whose output is timed as it comes.
pub struct Screen {
    pub pid: u32,
    pub began: Instant,
    child: Box<dyn Child + Send + Sync>,
    keyboard: Box<dyn Write + Send>,
    output: mpsc::Receiver<(Instant, Vec<u8>)>,
    parser: vt100::Parser,
    _master: Box<dyn MasterPty + Send>,
}

impl Screen {
    pub fn open(command: &Command) -> Self {
        let (master, child) = crate::support::pty::start(command, 160, 50);
        let (began, mut reader, (sender, output)) =
            (Instant::now(), master.try_clone_reader().unwrap(), mpsc::channel());
        std::thread::spawn(move || {
            let mut bytes = [0; 1 << 16];
            while reader
                .read(&mut bytes)
                .is_ok_and(|count| count > 0 && sender.send((Instant::now(), bytes[..count].to_vec())).is_ok())
            {
            }
        });
        let parser = vt100::Parser::new(50.try_into().unwrap(), 160.try_into().unwrap(), 0);
        Self {
            pid: child.process_id().unwrap(),
            began,
            child,
            keyboard: master.take_writer().unwrap(),
            output,
            parser,
            _master: master,
        }
    }

    fn next(&mut self, patience: Duration) -> Option<f64> {
        let (time, bytes) = self.output.recv_timeout(patience).ok()?;
        self.parser.process(&bytes);
        Some(time.saturating_duration_since(self.began).as_secs_f64() * 1e3)
    }

    pub fn time_until(&mut self, text: &str) -> f64 {
        self.time_within_patience(text)
            .unwrap_or_else(|| panic!("no `{text}` on:\n{}", self.parser.screen().contents()))
    }

    pub fn time_within_patience(&mut self, text: &str) -> Option<f64> {
        let deadline = Instant::now() + PATIENCE;
        loop {
            let time = self.next(deadline.checked_duration_since(Instant::now())?)?;
            if self.parser.screen().contents().contains(text) {
                return Some(time);
            }
        }
    }

    /// Waits until the program has stopped using the processor.
    pub fn rest(&mut self) {
        let deadline = Instant::now() + PATIENCE;
        let mut used = String::new();
        while used != self.processor_time() && Instant::now() < deadline {
            used = self.processor_time();
            std::thread::sleep(Duration::from_millis(60));
        }
        self.settle();
    }

    /// Its ticks as a user and in the system.
    fn processor_time(&self) -> String {
        let stat = std::fs::read_to_string(format!("/proc/{}/stat", self.pid)).unwrap();
        stat.rsplit_once(") ").unwrap().1.split(' ').skip(11).take(2).collect()
    }

    /// Takes in what comes for a moment.
    pub fn settle(&mut self) {
        let began = Instant::now();
        while began.elapsed() < Duration::from_millis(250) && self.next(Duration::from_millis(37)).is_some() {}
    }

    /// Times are counted from here on.
    pub fn press(&mut self, key: &str) {
        self.settle();
        self.began = Instant::now();
        self.keyboard.write_all(key.as_bytes()).unwrap();
    }

    pub fn time_to_frame(&mut self, key: &str) -> f64 {
        self.press(key);
        self.next(PATIENCE).unwrap()
    }

    pub fn wakeups(&mut self) -> f64 {
        let tasks = || std::fs::read_dir(format!("/proc/{}/task", self.pid)).unwrap().flatten();
        let count =
            || tasks().map(|task| status_field(task.path().join("status"), "voluntary_ctxt_switches:")).sum::<f64>();
        std::thread::sleep(Duration::from_secs(2));
        let before = count();
        std::thread::sleep(Duration::from_secs(3));
        count() - before
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        crate::support::signal(self.pid, rustix::process::Signal::TERM);
        let _ = self.child.wait();
    }
}

/// Deletes the index of sessions, so that the command has to read them all.
pub fn without_index(stage: &Stage, command: Command) -> Command {
    let _ = std::fs::remove_dir_all(stage.home.join("mods/cache"));
    command
}
