//! Owns the terminal, and gives it back as it was after an exit, a panic, a signal or a suspension.

use std::io::{self, BufWriter, Stdout};
use std::pin::Pin;
use std::time::Duration;

use crossterm::event::{DisableBracketedPaste, EnableBracketedPaste, Event, EventStream};
use crossterm::style::Print;
use crossterm::terminal::{BeginSynchronizedUpdate, EndSynchronizedUpdate, EnterAlternateScreen, LeaveAlternateScreen};
use crossterm::{cursor, execute, queue};
use futures_util::Stream;
use ratatui::backend::CrosstermBackend;
use ratatui::buffer::Buffer;
use rustix::event::{PollFd, PollFlags};

use super::background;
use crate::panel::widgets::tint::Rgb;
use crate::sys::config::Notify;

/// Presses and the wheel only. crossterm's own command also asks for every movement, each of which would wake us.
const MOUSE_ON: &str = "\x1b[?1000h\x1b[?1006h";
const MOUSE_OFF: &str = "\x1b[?1006l\x1b[?1000l";

pub struct Terminal {
    screen: ratatui::Terminal<CrosstermBackend<BufWriter<Stdout>>>,
    events: Option<EventStream>,
    mouse: bool,
    answer: background::Answer,
}

impl Terminal {
    pub fn enter() -> io::Result<Self> {
        let report = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            restore();
            report(panic);
            // A panel whose feed has died would show old news as if it were live.
            std::process::exit(101);
        }));
        std::thread::spawn(exit_when_terminal_goes);
        let screen = ratatui::Terminal::new(CrosstermBackend::new(BufWriter::with_capacity(1 << 16, io::stdout())))?;
        let terminal = Self { screen, events: None, mouse: false, answer: Default::default() };
        take_over()?;
        Ok(terminal)
    }

    /// Waits for an event, and adds all others that are ready. The terminal's background may be among them.
    pub async fn input(&mut self) -> io::Result<(Vec<Event>, Option<Rgb>)> {
        let stream = self.events.get_or_insert_with(EventStream::new);
        let first = std::future::poll_fn(|context| Pin::new(&mut *stream).poll_next(context)).await;
        let mut events = vec![first.ok_or(io::ErrorKind::UnexpectedEof)??];
        while crossterm::event::poll(Duration::ZERO)? {
            events.push(crossterm::event::read()?);
        }
        let colour = self.answer.take_from(&mut events);
        Ok((events, colour))
    }

    pub fn ask_for_background(&mut self) -> io::Result<()> {
        // Linux's console would print the question.
        if std::env::var_os("TERM").is_none_or(|name| name == "linux" || name == "dumb") {
            return Ok(());
        }
        execute!(io::stdout(), Print(background::QUESTION))
    }

    pub fn draw<T: Default>(&mut self, draw: impl FnOnce(&mut Buffer) -> T) -> io::Result<T> {
        let mut drawn = T::default();
        queue!(self.screen.backend_mut(), BeginSynchronizedUpdate)?;
        self.screen.draw(|frame| drawn = draw(frame.buffer_mut()))?;
        execute!(self.screen.backend_mut(), EndSynchronizedUpdate)?;
        Ok(drawn)
    }

    /// Makes the next frame a whole one.
    pub fn clear(&mut self) -> io::Result<()> {
        // `clear` would ask the terminal where its cursor is, and wait for the answer.
        let size = self.screen.size()?;
        self.screen.resize(size.into())
    }

    pub fn set_mouse(&mut self, on: bool) -> io::Result<()> {
        if self.mouse != on {
            self.mouse = on;
            execute!(io::stdout(), Print(if on { MOUSE_ON } else { MOUSE_OFF }))?;
        }
        Ok(())
    }

    /// Gives the terminal to something else for a while.
    pub fn lend<T>(&mut self, borrower: impl FnOnce() -> T) -> io::Result<T> {
        self.events = None;
        self.mouse = false;
        restore();
        let result = borrower();
        take_over()?;
        self.clear()?;
        Ok(result)
    }

    pub fn suspend(&mut self) -> io::Result<()> {
        use rustix::process::{Signal, getpid, kill_process};
        Ok(self.lend(|| kill_process(getpid(), Signal::STOP))??)
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        restore();
    }
}

fn take_over() -> io::Result<()> {
    crossterm::terminal::enable_raw_mode()?;
    execute!(io::stdout(), EnterAlternateScreen, EnableBracketedPaste, cursor::Hide)
}

/// Each step is tried, whatever became of the one before.
fn restore() {
    let _ = execute!(io::stdout(), EndSynchronizedUpdate, Print(MOUSE_OFF), DisableBracketedPaste);
    let _ = execute!(io::stdout(), LeaveAlternateScreen, cursor::Show);
    let _ = crossterm::terminal::disable_raw_mode();
}

/// crossterm spins for ever on a terminal that has gone, and no SIGHUP comes unless it was the controlling one.
fn exit_when_terminal_goes() {
    let stdout = io::stdout();
    // Linux reports a hang-up unasked. macOS must be asked, and may then also wake with nothing when a key comes.
    let mut watched = [PollFd::new(&stdout, PollFlags::HUP)];
    while matches!(rustix::event::poll(&mut watched, None), Ok(0) | Err(rustix::io::Errno::INTR)) {
        std::thread::sleep(Duration::from_millis(100));
    }
    if watched[0].revents().intersects(PollFlags::HUP | PollFlags::ERR) {
        std::process::exit(0);
    }
}

/// Through the terminal, so that it also works over SSH.
pub fn copy(text: &str) -> io::Result<()> {
    execute!(io::stdout(), crossterm::clipboard::CopyToClipboard::to_clipboard_from(text))
}

/// `text` must hold no control characters.
pub fn notify(way: Notify, text: &str) -> io::Result<()> {
    // OSC 9 takes a text that begins with a number and `;` as a command.
    let desktop = format!("\x1b]9;Claude Code, {text}\x07");
    let sequence = match way {
        Notify::Desktop if std::env::var_os("TMUX").is_some() => {
            format!("\x1bPtmux;\x1b{desktop}\x1b\\\x07")
        }
        Notify::Desktop => desktop,
        _ => "\x07".to_owned(),
    };
    execute!(io::stdout(), Print(sequence))
}

#[cfg(test)]
mod tests {
    use std::io::Read;

    use super::*;

    /// It runs itself again in a PTY, since nothing that a user can do makes the program panic.
    #[test]
    fn a_panic_on_any_thread_gives_the_terminal_back_and_ends_the_program() {
        if std::env::var_os("PANIC_IN_PTY").is_some() {
            let mut terminal = Terminal::enter().unwrap();
            terminal.set_mouse(true).unwrap();
            let _ = std::thread::spawn(|| panic!("a feed has died")).join();
            std::process::exit(0);
        }
        let pty = portable_pty::native_pty_system().openpty(Default::default()).unwrap();
        let before = pty.master.get_termios().unwrap();
        let mut command = portable_pty::CommandBuilder::new(std::env::current_exe().unwrap());
        command.args(["--nocapture", "a_panic_on_any_thread"]);
        command.env("PANIC_IN_PTY", "1");
        let mut child = pty.slave.spawn_command(command).unwrap();
        drop(pty.slave);
        let side = 200.try_into().unwrap();
        let (mut output, mut parser) = (Vec::new(), vt100::Parser::new(side, side, 0));
        let _ = pty.master.try_clone_reader().unwrap().read_to_end(&mut output);
        parser.process(&output);
        assert_eq!(child.wait().unwrap().exit_code(), 101);
        assert!(String::from_utf8_lossy(&output).contains(MOUSE_ON));
        let screen = parser.screen();
        assert!(screen.contents().contains("a feed has died"));
        assert!(!screen.alternate_screen() && !screen.hide_cursor() && !screen.bracketed_paste());
        assert_eq!(screen.mouse_protocol_mode(), vt100::MouseProtocolMode::None);
        assert_eq!(pty.master.get_termios().unwrap(), before);
    }
}
