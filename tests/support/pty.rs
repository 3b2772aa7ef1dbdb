//! A program in a pseudo-terminal, with its screen as a person would see it.

use std::io::{Read, Write};
use std::process::Command;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use portable_pty::{Child, CommandBuilder, MasterPty, PtySize};

use super::until;

pub struct Pty {
    pub pid: u32,
    child: Box<dyn Child + Send + Sync>,
    master: Box<dyn MasterPty + Send>,
    keyboard: Box<dyn Write + Send>,
    /// The screen, and every byte that made it.
    seen: Arc<Mutex<(vt100::Parser, Vec<u8>)>>,
    /// For our panel, which tells commands from running text by the pauses between them.
    is_paced: bool,
    /// When a key was last pressed, or its effect last seen.
    last_key: Option<Instant>,
}

/// Longer than the panel's own.
const PAUSE: Duration = Duration::from_millis(500);

/// The program gets exactly the command's environment.
pub fn start(command: &Command, cols: u16, rows: u16) -> (Box<dyn MasterPty + Send>, Box<dyn Child + Send + Sync>) {
    let pair = portable_pty::native_pty_system().openpty(PtySize { rows, cols, ..PtySize::default() }).unwrap();
    let mut builder = CommandBuilder::new(command.get_program());
    builder.args(command.get_args());
    builder.env_clear();
    command.get_envs().for_each(|(name, value)| builder.env(name, value.unwrap_or_default()));
    builder.cwd(command.get_current_dir().unwrap());
    let child = pair.slave.spawn_command(builder).unwrap();
    (pair.master, child)
}

impl Pty {
    pub fn spawn(command: &Command, cols: u16, rows: u16) -> Self {
        let (master, child) = start(command, cols, rows);
        let seen = Arc::new(Mutex::new((
            vt100::Parser::new(rows.try_into().unwrap(), cols.try_into().unwrap(), 0),
            Vec::new(),
        )));
        let (mut output, shared) = (master.try_clone_reader().unwrap(), seen.clone());
        std::thread::spawn(move || {
            let mut bytes = [0; 8192];
            while let Ok(count @ 1..) = output.read(&mut bytes) {
                let mut seen = shared.lock().unwrap();
                seen.0.process(&bytes[..count]);
                seen.1.extend(&bytes[..count]);
            }
        });
        Self {
            pid: child.process_id().unwrap(),
            child,
            keyboard: master.take_writer().unwrap(),
            master,
            seen,
            is_paced: false,
            last_key: None,
        }
    }

    /// From now on each `press` and each `enter` follows a pause, as a person's do.
    pub fn paced(mut self) -> Self {
        self.is_paced = true;
        self
    }

    pub fn inspect<T>(&self, look: impl FnOnce(&vt100::Screen) -> T) -> T {
        look(self.seen.lock().unwrap().0.screen())
    }

    pub fn screen(&self) -> String {
        self.inspect(|screen| screen.rows(0, screen.size().1.get()).collect::<Vec<_>>().join("\n"))
    }

    pub fn output(&self) -> String {
        String::from_utf8_lossy(&self.seen.lock().unwrap().1).into_owned()
    }

    pub fn press(&mut self, keys: &str) -> &mut Self {
        if let Some(last_key) = self.last_key.filter(|_| self.is_paced) {
            std::thread::sleep(PAUSE.saturating_sub(last_key.elapsed()));
        }
        self.press_at_once(keys)
    }

    /// Runs an action from the palette.
    #[track_caller]
    pub fn command(&mut self, name: &str) -> &mut Self {
        self.press(":").see("Commands").press(name).see(&format!(": {name}")).press("\r")
    }

    pub fn press_at_once(&mut self, keys: &str) -> &mut Self {
        self.keyboard.write_all(keys.as_bytes()).unwrap();
        self.last_key = Some(Instant::now());
        self
    }

    /// For a program that is not paced, and needs a moment between two keys.
    pub fn pause(&mut self) -> &mut Self {
        std::thread::sleep(Duration::from_millis(700));
        self
    }

    #[track_caller]
    pub fn wait_until(&mut self, what: &str, holds: impl Fn(&str) -> bool) -> &mut Self {
        until(|| format!("{what} on this screen:\n{}", self.screen()), || holds(&self.screen()).then_some(()));
        // On a busy machine the panel may have read the key only now.
        self.last_key = self.last_key.map(|_| Instant::now());
        self
    }

    #[track_caller]
    pub fn see(&mut self, text: &str) -> &mut Self {
        self.wait_until(&format!("`{text}`"), |screen| screen.contains(text))
    }

    #[track_caller]
    pub fn see_no(&mut self, text: &str) -> &mut Self {
        self.wait_until(&format!("no `{text}`"), |screen| !screen.contains(text))
    }

    /// Waits for one line that holds all the words.
    #[track_caller]
    pub fn see_line(&mut self, words: &[&str]) -> &mut Self {
        self.wait_until(&format!("a line with {words:?}"), |screen| {
            screen.lines().any(|line| words.iter().all(|it| line.contains(it)))
        })
    }

    /// Waits until the hint for a key is bold. While it is dim, the panel ignores the key.
    #[track_caller]
    pub fn see_armed(&mut self, hint: &str) -> &mut Self {
        let is_armed = || self.text_where(vt100::Cell::bold).contains(hint).then_some(());
        until(|| format!("`{hint}` in bold on this screen:\n{}", self.screen()), is_armed);
        self
    }

    /// The characters of the cells that are drawn in some way, run together.
    pub fn text_where(&self, is_wanted: impl Fn(&vt100::Cell) -> bool) -> String {
        self.inspect(|screen| {
            let (rows, columns) = screen.size();
            let places = (0..rows.get()).flat_map(|row| (0..columns.get()).map(move |column| (row, column)));
            let cells = places.filter_map(|(row, column)| screen.cell(row, column));
            cells.filter(|cell| is_wanted(cell)).map(vt100::Cell::contents).collect()
        })
    }

    /// For another program's dialog that ignores keys for a while and does not show it: presses them again until their
    /// effect is seen.
    #[track_caller]
    pub fn press_until(&mut self, keys: &str, what: &str, holds: impl Fn(&Self) -> bool) -> &mut Self {
        assert!(!self.is_paced, "our own panel must not drop a key");
        const RETRY: Duration = Duration::from_secs(1);
        self.press(keys);
        let mut pressed = Instant::now();
        until(
            || what.to_owned(),
            || {
                if holds(self) {
                    return Some(());
                }
                if pressed.elapsed() > RETRY {
                    self.press(keys);
                    pressed = Instant::now();
                }
                None
            },
        );
        self
    }

    /// Types a line, and presses Enter once it shows: Claude Code takes both together for a paste.
    #[track_caller]
    pub fn enter(&mut self, text: &str) -> &mut Self {
        let end = &text[text.floor_char_boundary(text.len().saturating_sub(12))..];
        let before = self.screen();
        // A count alone misleads when a short text also stands in a clock or a spinner that changes meanwhile.
        let is_new_line = |line: &str| line.trim_end().ends_with(end) && !before.contains(line.trim_end());
        self.press(text).wait_until(&format!("`{end}` typed"), |screen| {
            screen.matches(end).count() > before.matches(end).count() || screen.lines().any(is_new_line)
        });
        self.press_at_once("\r")
    }

    #[track_caller]
    pub fn click(&mut self, text: &str) -> &mut Self {
        let screen = self.see(text).screen();
        let (row, line) = screen.lines().enumerate().find(|(_, line)| line.contains(text)).unwrap();
        let (column, row) = (line[..line.find(text).unwrap()].chars().count() + 1, row + 1);
        self.press(&format!("\x1b[<0;{column};{row}M\x1b[<0;{column};{row}m"))
    }

    pub fn resize(&mut self, cols: u16, rows: u16) -> &mut Self {
        self.seen.lock().unwrap().0.screen_mut().set_size(rows.try_into().unwrap(), cols.try_into().unwrap());
        self.master.resize(PtySize { rows, cols, ..PtySize::default() }).unwrap();
        self
    }

    pub fn is_raw(&self) -> bool {
        !format!("{:?}", self.master.get_termios().unwrap().local_flags).contains("ICANON")
    }

    #[track_caller]
    pub fn exit_code(&mut self) -> u32 {
        until(|| "the program to end".to_owned(), || self.child.try_wait().unwrap()).exit_code()
    }
}

impl Drop for Pty {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("--- the screen of process {}\n{}", self.pid, self.screen().trim_end());
        }
        if self.child.try_wait().is_ok_and(|status| status.is_none()) {
            super::signal(self.pid, rustix::process::Signal::KILL);
            let _ = self.child.wait();
        }
    }
}
