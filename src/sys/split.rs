//! How to get a second pane without tmux, in the terminal that the environment points to.

const ITERM: &str = "in iTerm2, split with Cmd-D";
const WEZTERM: &str = "in WezTerm, split with Ctrl-Shift-Alt-%";
const KITTY: &str = "in kitty, split with Ctrl-Shift-Enter";
const GHOSTTY: &str =
    if cfg!(target_os = "macos") { "in Ghostty, split with Cmd-D" } else { "in Ghostty, split with Ctrl-Shift-O" };
const VS_CODE: &str =
    if cfg!(target_os = "macos") { "in VS Code, split with Cmd-\\" } else { "in VS Code, split with Ctrl-Shift-5" };

/// A variable that gives a terminal away.
struct Sign {
    variable: &'static str,
    /// Without one, any value will do.
    value: Option<&'static str>,
    advice: &'static str,
}

/// The first that fits counts. A terminal inherits the variables of the one that started it, so those that it
/// overwrites come before those that only one terminal sets. Zellij runs inside any of them.
const SIGNS: [Sign; 12] = [
    Sign { variable: "ZELLIJ", value: None, advice: "in Zellij, split with Ctrl-P, then R" },
    Sign { variable: "TERM", value: Some("xterm-kitty"), advice: KITTY },
    Sign { variable: "TERM", value: Some("xterm-ghostty"), advice: GHOSTTY },
    Sign { variable: "TERM_PROGRAM", value: Some("iTerm.app"), advice: ITERM },
    Sign { variable: "TERM_PROGRAM", value: Some("WezTerm"), advice: WEZTERM },
    Sign { variable: "TERM_PROGRAM", value: Some("ghostty"), advice: GHOSTTY },
    Sign { variable: "TERM_PROGRAM", value: Some("vscode"), advice: VS_CODE },
    // Its Cmd-D shows one shell twice.
    Sign { variable: "TERM_PROGRAM", value: Some("Apple_Terminal"), advice: "in Terminal, open a window with Cmd-N" },
    // SSH passes this one on.
    Sign { variable: "LC_TERMINAL", value: Some("iTerm2"), advice: ITERM },
    Sign { variable: "KITTY_WINDOW_ID", value: None, advice: KITTY },
    Sign { variable: "KONSOLE_VERSION", value: None, advice: "in Konsole, split with Ctrl-(" },
    Sign { variable: "WT_SESSION", value: None, advice: "in Windows Terminal, split with Alt-Shift-+" },
];

pub fn is_inside_tmux() -> bool {
    std::env::var_os("TMUX").is_some_and(|value| !value.is_empty())
}

/// A clause that names the terminal's default key.
pub fn advice() -> &'static str {
    advice_from(|variable| std::env::var(variable).ok())
}

fn advice_from(environment: impl Fn(&str) -> Option<String>) -> &'static str {
    let fits = |sign: &&Sign| {
        let found = environment(sign.variable).unwrap_or_default();
        sign.value.map_or(!found.is_empty(), |value| found == value)
    };
    SIGNS.iter().find(fits).map_or("split your terminal, or open a second window", |sign| sign.advice)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_innermost_terminal_is_named() {
        let cases = [
            ("TERM_PROGRAM=iTerm.app", "in iTerm2, split with Cmd-D"),
            ("LC_TERMINAL=iTerm2", "in iTerm2,"),
            ("TERM_PROGRAM=WezTerm", "in WezTerm,"),
            ("KITTY_WINDOW_ID=1", "in kitty,"),
            ("TERM=xterm-kitty TERM_PROGRAM=Apple_Terminal", "in kitty,"),
            ("TERM_PROGRAM=ghostty", "in Ghostty,"),
            ("TERM=xterm-ghostty", "in Ghostty,"),
            ("ZELLIJ=0 TERM_PROGRAM=iTerm.app", "in Zellij,"),
            ("TERM_PROGRAM=vscode KITTY_WINDOW_ID=1 WT_SESSION=a", "in VS Code,"),
            ("WT_SESSION=a", "in Windows Terminal,"),
            ("KONSOLE_VERSION=240800", "in Konsole,"),
            ("TERM_PROGRAM=Apple_Terminal", "in Terminal, open a window"),
            ("TERM=xterm TERM_PROGRAM=other ZELLIJ=", "split your terminal"),
        ];
        for (settings, start) in cases {
            let advice = advice_from(|variable| {
                let prefix = format!("{variable}=");
                settings.split(' ').find_map(|setting| setting.strip_prefix(&prefix)).map(str::to_owned)
            });
            assert!(advice.starts_with(start), "{settings}: {advice}");
        }
    }
}
