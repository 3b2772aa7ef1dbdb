use rustix::process::Signal;

use crate::following::prompt_line;
use crate::support::pty::Pty;
use crate::support::stage::{BINARY, Stage};
use crate::support::{process_state, signal, until};

fn panel(stage: &Stage) -> Pty {
    let answer = serde_json::json!({"type": "assistant", "effort": "max", "message": {"content": "the answer"}});
    let path =
        stage.write("s.jsonl", &format!("{}{answer}\n{}", prompt_line("first turn"), prompt_line("second turn")));
    let mut panel = stage.panel(&["--follow", path.to_str().unwrap()]);
    panel.see("second turn");
    panel
}

#[track_caller]
fn assert_restored(panel: &Pty) {
    let is_plain = |screen: &vt100::Screen| {
        !screen.alternate_screen()
            && !screen.hide_cursor()
            && !screen.bracketed_paste()
            && screen.mouse_protocol_mode() == vt100::MouseProtocolMode::None
    };
    until(|| "a restored terminal".to_owned(), || (panel.inspect(is_plain) && !panel.is_raw()).then_some(()));
}

#[test]
fn the_terminal_is_restored_after_quit_and_each_signal() {
    let stage = Stage::bare();
    for ending in [None, Some(Signal::TERM), Some(Signal::INT), Some(Signal::HUP), Some(Signal::QUIT)] {
        let mut panel = panel(&stage);
        assert!(panel.is_raw());
        match ending {
            Some(ending) => signal(panel.pid, ending),
            None => drop(panel.press("q")),
        }
        assert_eq!(panel.exit_code(), 0);
        assert_restored(&panel);
    }
}

#[test]
fn suspending_gives_the_terminal_back_and_resuming_takes_it() {
    let stage = Stage::bare();
    let mut panel = panel(&stage);
    for by_key in [true, false] {
        if by_key {
            panel.press("\x1a");
        } else {
            signal(panel.pid, Signal::TSTP)
        }
        until(|| "a stop".to_owned(), || (process_state(panel.pid) == Some('T')).then_some(()));
        assert_restored(&panel);
        signal(panel.pid, Signal::CONT);
        panel.see("second turn").press("?").see("Keys").press("?").see_no("Keys");
    }
}

#[test]
fn the_panel_ends_when_its_terminal_goes_even_without_a_hangup_signal() {
    let stage = Stage::bare();
    let pair = portable_pty::native_pty_system().openpty(portable_pty::PtySize::default()).unwrap();
    let tty = || std::fs::File::options().read(true).write(true).open(pair.master.tty_name().unwrap()).unwrap();
    let mut child = stage.command(BINARY, &[]).stdin(tty()).stdout(tty()).spawn().unwrap();
    std::io::Read::read_exact(&mut pair.master.try_clone_reader().unwrap(), &mut [0; 60]).unwrap();
    drop(pair);
    until(|| "the panel to end".to_owned(), || child.try_wait().unwrap());
    child.wait().unwrap();
}

#[test]
fn the_mouse_selects_and_opens_and_can_be_given_back_and_copy_goes_through_the_terminal() {
    let stage = Stage::bare();
    let mut panel = panel(&stage);
    panel.click("max").see("▌ 1 first turn").click("max").see("❯ first turn").press("y").see("copied 10 characters");
    assert!(panel.output().contains("\x1b]52;c;dGhlIGFuc3dlcg=="));
    panel.press("\x0f").see("mouse off");
    assert_eq!(panel.inspect(vt100::Screen::mouse_protocol_mode), vt100::MouseProtocolMode::None);
    panel.resize(1, 1).resize(160, 30).see("second turn").see("❯ first turn");
}

#[test]
fn the_config_is_read_anew_and_no_color_means_none() {
    let mut stage = Stage::bare();
    let is_coloured = |panel: &Pty| panel.output().contains("38;");
    let mut coloured = panel(&stage);
    stage.configure("[ui]\ntheme = \"nord\"\nmuose = false\n[keys]\nquit = \"Q\"\nsend = \"W\"\nzoom = \"Y\"\n");
    coloured
        .see("config.toml:3")
        .see("`mouse`?")
        .see("Y zoom")
        .press("W")
        .see("this session is not running")
        .pause()
        .press("Q");
    assert!(coloured.exit_code() == 0 && coloured.output().contains("48;2;46;52;64"));
    stage.extra_env.push(("NO_COLOR", "1".to_owned()));
    assert!(is_coloured(&coloured) && !is_coloured(&panel(&stage)));
}

#[test]
fn a_disk_that_does_not_answer_holds_up_neither_the_first_frame_nor_quitting() {
    let stage = Stage::bare();
    // Opening a pipe waits for a writer, as opening a file does for a server that is gone.
    let path = stage.home.join("stalled.jsonl");
    assert!(std::process::Command::new("mkfifo").arg(&path).status().unwrap().success());
    let mut panel = stage.panel(&["--follow", path.to_str().unwrap()]);
    panel.see("? help").press("q");
    assert_eq!(panel.exit_code(), 0);
    assert_restored(&panel);
}
