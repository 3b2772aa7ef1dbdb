//! The one table of actions and their keys. It drives the keys, the footer, the help and the table in `docs/keys.md`.

/// A row of the table.
pub struct Usual {
    pub verb: Verb,
    pub keys: &'static [&'static str],
    /// The word in the footer.
    pub short: &'static str,
    pub help: &'static str,
}

macro_rules! table {
    ($($group:ident { $($verb:ident $keys:tt $short:literal $help:literal,)+ })+) => {
        /// An action. A pane is known by the one that opens it.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::IntoStaticStr)]
        #[strum(serialize_all = "snake_case")]
        pub enum Verb { $($($verb,)+)+ }

        $(pub const $group: &[Usual] = &[$(Usual { verb: Verb::$verb, keys: &$keys, short: $short, help: $help },)+];)+
    };
}

table! {
    BROWSE {
        Turns ["1"] "" "Go to the newest turn",
        Agents ["2"] "" "Go to the newest agent",
        Decisions ["3"] "" "Go to the newest decision",
        Rules ["4"] "" "Go to the newest rule hit; zoomed, the section lists every rule",
        NextSection ["tab"] "" "Next section",
        PreviousSection ["backtab"] "" "Previous section",
        Up ["up", "k"] "" "Up",
        Down ["down", "j"] "" "Down",
        PageUp ["pageup", "ctrl-u"] "" "A page up",
        PageDown ["pagedown", "ctrl-d", "space"] "" "A page down",
        Top ["home", "g"] "" "To the top",
        Bottom ["end", "G"] "" "To the end, and follow",
        Open ["enter", "right"] "open" "Open the selection",
        Back ["esc", "left"] "back" "Go back, or clear the filter",
        PreviousRow ["["] "" "While reading: the row before",
        NextRow ["]"] "" "While reading: the row after",
        Expand ["o"] "expand" "Show outputs, diffs and prompts whole",
        Jump ["t"] "turn" "Jump to the selection's turn",
        Follow ["f"] "" "Follow or pause",
        Filter ["/"] "find" "Filter the section",
        Zoom ["z"] "zoom" "Give the section the whole pane",
        Copy ["y"] "copy" "Copy the answer, or the entry",
        CopyAll ["Y"] "" "Copy the whole turn or agent",
        Send ["s"] "send" "Write to the selected agent, or to the main conversation",
        Stop ["x"] "stop" "Stop the selected agent, or interrupt the turn; in Rules, switch the rule for this session",
        Effort ["e"] "effort" "Pin an effort, or a model for new agents",
        Rate ["r"] "rate" "Rate a prompt without running it",
        FirstStep ["n"] "" "Send the verdict's first next step",
        SecondStep ["m"] "" "Send its second",
        EditFirstStep ["N"] "" "Edit the first in the send box",
        EditSecondStep ["M"] "" "Edit the second",
        Dismiss ["d"] "" "Hide the verdict",
        Verdict ["v"] "" "Open the turn's verdict, or ask for one",
        ReloadRules ["R"] "reload" "Reload the rules",
        EditRule ["E"] "edit" "Open the rule in $EDITOR",
        Permission ["p"] "" "Review the permission prompt; then y allows once, and n denies",
        Sessions ["S"] "sessions" "All sessions",
        Attention ["A"] "queue" "What needs you, in all sessions",
        NextNeed ["a"] "next" "Follow the next session that needs you",
        Pane ["w"] "pane" "Go to the session's tmux pane, or show its resume command",
        Search ["F"] "search" "Search all sessions",
        Stats ["T"] "stats" "Tokens, cost and effort over all sessions",
        Compact ["c"] "" "Compact the idle session: shake, handoff or native",
        Kernel ["K"] "" "The eval kernel's cells and variables; there x interrupts and resets",
        Runs ["5"] "runs" "Managed runs, and the providers on this machine",
        Providers [] "" "The providers on this machine",
        Mods [","] "mods" "Turn mods on and off",
        Mouse ["ctrl-o"] "" "Give the mouse back to the terminal, or take it",
        Help ["?"] "help" "These keys",
        Redraw ["ctrl-l"] "" "Draw the screen anew",
        Suspend ["ctrl-z"] "" "Suspend",
        Quit ["q", "ctrl-c"] "quit" "Quit",
    }
    COMPOSE {
        Submit ["enter"] "send" "Send",
        Newline ["ctrl-j", "alt-enter", "shift-enter"] "new line" "New line",
        Timing ["tab"] "when" "To the main conversation: now, or after the turn",
        Older ["ctrl-p"] "" "An earlier message; also ↑ on the first line",
        Newer ["ctrl-n"] "" "A later message; also ↓ on the last line",
        Close ["esc", "ctrl-c"] "close" "Close the box and keep the draft",
    }
}

impl Verb {
    /// As `[keys]` in the config spells it.
    pub fn name(self) -> &'static str {
        self.into()
    }
}
