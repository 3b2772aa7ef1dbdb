//! The one table of actions and their keys. It drives the keys, the footer, the help, the palette and the list in `docs/keys.md`.

/// A row of the table.
pub struct Usual {
    pub verb: Verb,
    /// Its heading in the manual.
    pub group: &'static str,
    pub keys: &'static [&'static str],
    /// The word in the footer.
    pub short: &'static str,
    pub help: &'static str,
}

pub const IN_THE_BOX: &str = "In the send box";

macro_rules! table {
    ($($group:literal { $($verb:ident $keys:tt $short:literal $help:literal,)+ })+) => {
        /// An action. A pane is known by the one that opens it.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::IntoStaticStr)]
        #[strum(serialize_all = "snake_case")]
        pub enum Verb { $($($verb,)+)+ }

        pub const TABLE: &[Usual] =
            &[$($(Usual { verb: Verb::$verb, group: $group, keys: &$keys, short: $short, help: $help },)+)+];
    };
}

table! {
    "Go to" {
        Turns ["1"] "" "Go to the newest turn",
        Agents ["2"] "" "Go to the newest agent",
        Changes ["C"] "changes" "Go to the changed files: of the chosen turn or agent, or else of the session",
        Decisions ["3"] "" "Go to the newest decision",
        Rules ["4"] "" "Go to the newest rule hit; zoomed, the section lists every rule",
        Journal [] "journal" "Every entry of the log for this session",
        Timeline [] "timeline" "Where the selected turn's time went; there [ and ] go to its neighbours",
        Context [] "context" "What fills the context, and the largest outputs",
        Kernel [] "" "The eval kernel's cells and variables; there x interrupts and resets",
        Runs [] "runs" "Managed runs, and the providers on this machine",
        Providers [] "" "The providers on this machine",
        CatchUp ["u"] "new" "Go to what is new since you last looked",
        Jump ["t"] "turn" "Jump to the selection's turn",
        NextSection ["tab"] "" "Next section",
        PreviousSection ["backtab"] "" "Previous section",
    }
    "Move" {
        Up ["up", "k"] "" "Up",
        Down ["down", "j"] "" "Down",
        PageUp ["pageup", "ctrl-u"] "" "A page up",
        PageDown ["pagedown", "ctrl-d", "space"] "" "A page down",
        ScrollUp [] "" "Three lines up, as the wheel does",
        ScrollDown [] "" "Three lines down",
        Top ["home", "g"] "" "To the top",
        Bottom ["end", "G"] "" "To the end, and follow",
        Open ["enter", "right", "l"] "open" "Open the selection; while reading, show the call whole",
        Back ["esc", "left", "h"] "back" "Go back, or clear the filter",
        Follow [] "" "Follow or pause",
        Filter ["/"] "find" "Filter the section; while reading, look for a text",
        Zoom ["z"] "zoom" "Give the section the whole pane",
    }
    "Read" {
        PreviousRow ["["] "" "While reading: the row before",
        NextRow ["]"] "" "While reading: the row after",
        Expand ["o"] "expand" "Show outputs and prompts whole; in a diff, all of it and not only what is new",
        NextError [] "error" "While reading: the next failed call",
        NextEdit ["+"] "edit" "While reading: the next edit, or a diff's next hunk",
        PreviousHunk ["-"] "" "In a file's diff: the hunk before",
        NextMatch ["."] "again" "While reading: the next place that holds the text looked for",
        Copy ["y"] "copy" "Copy the answer, the entry, or the file's patch",
        CopyAll [] "" "Copy the whole turn or agent",
    }
    "Steer" {
        Send ["s"] "send" "Write to the selected agent, or to the main conversation",
        Stop ["x"] "stop" "Stop the selected agent, shell or workflow, or interrupt the turn; in Rules, switch the rule for this session",
        Pause ["P"] "pause" "Pause the selected agent, or else the session, or let it go on",
        Limits ["$"] "limits" "Set or raise a limit on spending or on agents, for this session",
        SendAll [] "to all" "Write to all running agents",
        NewAgent [] "new agent" "Start an agent, with a prompt, type, model and effort",
        Effort ["e"] "effort" "Pin an effort, or a model for new agents",
        TooHigh [] "" "Mark the turn's effort as too high",
        TooLow [] "" "Mark it as too low, and offer to run it again one level up",
        Rate [] "rate" "Rate a prompt without running it",
        Permission ["p"] "answer" "Open the permission prompt, question, plan or loop that needs you",
        Compact [] "" "Compact the idle session: shake, handoff or native",
        Mods [","] "mods" "Turn mods on and off",
    }
    "The queue" {
        Queue ["Q"] "queue" "The prompts that wait for a turn; there E edits one, and x cancels it",
        Release ["U"] "go" "Let a held queue go on",
        Sooner ["{"] "sooner" "In the queue: move the prompt up",
        Later ["}"] "later" "In the queue: move the prompt down",
    }
    "Undo" {
        Undo ["Z"] "undo" "Undo the selected hunk, file, call, turn or agent, after a preview; it can widen to the session",
        Redo ["ctrl-r"] "redo" "Take the last undo back",
    }
    "Review" {
        Reviewed ["r"] "reviewed" "Mark the file as reviewed and go to the next, or take its mark off; on a comment, settle it",
        Commit ["c"] "commit" "Commit the reviewed files, through your own git commit",
        Select ["V"] "select" "In a file's diff: start or end a selection of lines",
        Comment ["#"] "comment" "Comment on the selected lines, or on the cursor's; in the list, edit the comment or write back",
        Comments ["O"] "list" "The comments, with their receipts; there x drops one",
        SendComments ["="] "send" "Send the unsent comments to the authors of their lines, or to the main conversation",
    }
    "The check" {
        Verify ["!"] "verify" "Run the project's check, or stop it; while reading a turn, go to its next failed call",
        ChooseCheck [] "" "Choose the project's check, or have it run after each piece of work",
        CheckOutput [] "" "The output of the project's check",
        UntilGreen [] "" "Have the main conversation work at the check until it passes",
        BackOut ["b"] "" "Undo what the latest author changed since the check passed",
    }
    "The verdict" {
        FirstStep ["n"] "" "Send the verdict's first next step",
        SecondStep ["m"] "" "Send its second",
        EditFirstStep ["N"] "" "Edit the first in the send box",
        EditSecondStep ["M"] "" "Edit the second",
        Dismiss ["d"] "" "Hide the verdict",
        Verdict ["v"] "verdict" "Go to the turn's evidence and verdict, or ask for one",
        Wrong ["W"] "wrong" "There: mark the finding or the verdict as wrong",
    }
    "Rules" {
        Draft ["D"] "rule" "Draft a rule from the selected call, diff line or finding",
        ReloadRules [] "reload" "Reload the rules",
        EditRule ["E"] "edit" "Open the rule, or the changed file at the line, in $EDITOR",
    }
    "All sessions" {
        Sessions ["S"] "sessions" "All sessions",
        Attention ["A"] "attention" "What needs you, in all sessions",
        NextNeed ["a"] "next" "Follow the next session that needs you",
        Pane ["w"] "pane" "Go to the session's tmux pane, or show its resume command",
        Search ["F"] "search" "Search all sessions",
        Stats [] "stats" "Tokens, cost and effort over all sessions",
    }
    "The panel" {
        Palette [":"] "commands" "Find any action by its name",
        Help ["?"] "help" "The keys that matter here",
        Mouse ["ctrl-o"] "" "Give the mouse back to the terminal, or take it",
        Redraw ["ctrl-l"] "" "Draw the screen anew",
        Suspend ["ctrl-z"] "" "Suspend",
        Quit ["q", "ctrl-c"] "quit" "Quit; q first leaves what is open",
    }
    "In the send box" {
        Submit ["enter"] "send" "Send",
        Newline ["ctrl-j", "alt-enter", "shift-enter"] "new line" "New line",
        Timing ["tab"] "when" "To the main conversation: now, or after the turn. After @: complete the path",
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
