//! The command line: its grammar, and which code each command runs.

mod auto;
mod changes;
mod context;
mod decide;
mod demo;
mod doctor;
mod entry;
mod export;
mod fleet;
mod install;
mod launch;
mod log;
mod man;
mod output;
mod playback;
mod prune;
mod queue;
mod recommend;
mod report;
mod rule_list;
mod rules;
mod run;
mod send;
mod undo;
mod verify;

use std::ffi::OsString;
use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

pub use self::context::{block_on, check_panel, load_config, transcript_of};
pub use self::output::{Failed, failed, print, print_json, warn};
use crate::companion;
use crate::companion::bridge::files;
use crate::effort::mcp;
use crate::panel::runtime;
use crate::rules::worker;
use crate::session::claude::locate::{self, Unresolved};
use crate::session::claude::registry;
use crate::session::target::{Found, Target};
use crate::sys::debug_log;
use crate::sys::paths::Paths;
use crate::sys::process;
use crate::sys::process::ProcessId;
use crate::sys::provider::Provider;

/// A terminal control panel that runs beside Claude Code.
///
/// With no command it opens the panel. A SESSION is an id, a unique prefix of one, a name, `latest`, or a
/// transcript's path.
#[derive(Parser)]
#[command(version, args_conflicts_with_subcommands = true)]
struct Cli {
    /// The session to follow [default: the newest of this folder, moving on as new ones start]
    #[arg(long, value_name = "SESSION")]
    follow: Option<String>,
    /// Turn all writes off
    #[arg(long)]
    read_only: bool,
    /// terminal, light, high-contrast, catppuccin, gruvbox, nord, or one of your own
    #[arg(long)]
    theme: Option<String>,
    /// For `launch`: follow the Claude Code of this process, and end with it
    #[arg(long, hide = true, conflicts_with = "follow")]
    beside: Option<u32>,
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(Subcommand)]
enum Command {
    /// Print one session, whole
    Report(report::Args),
    /// Print one session as Markdown or as an HTML page, with likely secrets masked
    Export(export::Args),
    /// List the files that a session changed, or print its patch
    Changes(changes::Args),
    /// Take back the changes of a turn, an agent, a call or the session, and keep all others
    Undo(undo::UndoArgs),
    /// Take the last undo back
    Redo(undo::Args),
    /// Run the project's check on the files as they are, and wait for it
    Verify(verify::Args),
    /// List every session, running ones first
    Sessions {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Search the prompts, answers, commands, paths and edits of all sessions
    Search {
        /// Words that must all be in one text
        #[arg(required = true)]
        words: Vec<String>,
        /// At most this many
        #[arg(long, default_value_t = 200)]
        limit: usize,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Tokens and cost by day, project, model, agent and effort
    Stats {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Print entries of the decision log
    Log(log::Args),
    /// Send a message to a running session or to one of its subagents
    Send(send::Args),
    /// List, change or release the prompts that wait for a turn
    Queue(queue::Args),
    /// Put a question to the decision model
    Decide(decide::Args),
    /// List TTSR rules, and try them
    Rules(rules::Args),
    /// Say which effort a prompt needs, by local rules
    Recommend(recommend::Args),
    /// Have Claude Code or Codex do a task, check the result, and raise the effort if it keeps failing
    Run(run::Args),
    /// List managed runs, newest first
    History {
        /// At most this many
        #[arg(long, default_value_t = 50)]
        limit: u32,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Start Claude Code or Codex with an effort chosen for each prompt
    Auto {
        provider: Provider,
        /// Arguments for it
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        args: Vec<OsString>,
    },
    /// Serve the effort policy over MCP, on standard input and output
    Mcp,
    /// Print the entry that adds the MCP server to an agent; nothing is edited
    Config {
        provider: Provider,
        /// Print OpenCode's plugin file instead
        #[arg(long)]
        plugin: bool,
    },
    /// Add the bridge to Claude Code
    Install,
    /// Take the bridge out of Claude Code
    Uninstall,
    /// Check each link from Claude Code to the panel
    Doctor,
    /// Open Claude Code and the panel side by side in tmux, with nothing installed
    Launch {
        /// Arguments for `claude`
        #[arg(last = true)]
        claude_args: Vec<OsString>,
    },
    /// Remove old log entries, and files that compactions saved
    Prune(prune::Args),
    /// Print a completion script for a shell
    Completions { shell: clap_complete::Shell },
    /// Print the man page
    Man,
    /// Replay a recorded session in the panel; nothing of yours is read or changed
    Demo {
        /// As for the panel
        #[arg(long)]
        theme: Option<String>,
    },
    #[command(hide = true)]
    Matcher,
    #[command(hide = true)]
    OpencodeHook,
    #[command(hide = true)]
    Companion {
        #[arg(long)]
        bridge: String,
        #[arg(long)]
        home: Option<PathBuf>,
        #[arg(long)]
        replaces: Option<u32>,
    },
}

pub fn main() -> ExitCode {
    let cli = match Cli::try_parse() {
        Ok(cli) => cli,
        Err(error) => {
            let _ = error.print();
            return ExitCode::from(u8::from(error.use_stderr()));
        }
    };
    match run(cli) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error)
            if error.downcast_ref::<std::io::Error>().is_some_and(|it| it.kind() == std::io::ErrorKind::BrokenPipe) =>
        {
            ExitCode::SUCCESS
        }
        Err(error) => {
            warn(&format!("{error:#}"));
            ExitCode::from(if error.is::<Failed>() { 2 } else { 1 })
        }
    }
}

fn run(cli: Cli) -> anyhow::Result<()> {
    let installed_home = if let Some(Command::Companion { home, .. }) = &cli.command { home.clone() } else { None };
    let paths = Paths::from_env(installed_home)?;
    if debug_log::is_on()
        && let Err(error) = debug_log::start(&paths)
    {
        warn(&format!("there is no debug log: cannot write {}: {error}", debug_log::path(&paths).display()));
    }
    if let Err(error) = files::follow_move(&paths) {
        warn(&format!(
            "the bridge may not find this program in its new place ({error}); run `claude-mods-tui install`"
        ));
    }
    match cli.command {
        None => open_panel(paths, cli),
        Some(Command::Report(args)) => report::run(&paths, &args),
        Some(Command::Export(args)) => export::run(&paths, &args),
        Some(Command::Changes(args)) => changes::run(&paths, &args),
        Some(Command::Undo(args)) => undo::undo(&paths, args),
        Some(Command::Redo(args)) => undo::redo(&paths, &args),
        Some(Command::Verify(args)) => block_on(verify::run(&paths, args)),
        Some(Command::Sessions { json }) => fleet::sessions(&paths, json),
        Some(Command::Search { words, limit, json }) => fleet::search(&paths, &words, limit, json),
        Some(Command::Stats { json }) => fleet::stats(&paths, json),
        Some(Command::Log(args)) => log::run(&paths, &args),
        Some(Command::Send(args)) => block_on(send::run(&paths, args)),
        Some(Command::Queue(args)) => block_on(queue::run(&paths, args)),
        Some(Command::Decide(args)) => decide::run(&paths, args),
        Some(Command::Rules(args)) => rules::run(&paths, args),
        Some(Command::Recommend(args)) => recommend::run(&paths, &args),
        Some(Command::Run(args)) => block_on(run::run(&paths, &args)),
        Some(Command::History { limit, json }) => run::history(&paths, limit, json),
        Some(Command::Auto { provider, args }) => auto::run(&paths, provider, &args),
        Some(Command::Mcp) => block_on(mcp::serve(paths.config_file())),
        Some(Command::Config { provider, plugin }) => entry::run(provider, plugin),
        Some(Command::OpencodeHook) => auto::opencode_hook(&paths),
        Some(Command::Man) => Ok(std::io::stdout().write_all(&man::page(Cli::command())?)?),
        Some(Command::Demo { theme }) => demo::run(theme),
        Some(Command::Matcher) => Ok(worker::serve()?),
        Some(Command::Prune(args)) => prune::run(&paths, &args),
        Some(Command::Install) => install::install(&paths),
        Some(Command::Uninstall) => install::uninstall(&paths),
        Some(Command::Doctor) => block_on(doctor::run(&paths)),
        Some(Command::Launch { claude_args }) => launch::run(&paths, &claude_args),
        Some(Command::Completions { shell }) => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "claude-mods-tui", &mut script);
            Ok(std::io::stdout().write_all(&script)?)
        }
        Some(Command::Companion { bridge, replaces, .. }) => {
            block_on(companion::run(paths, &bridge, replaces)).map_err(failed)
        }
    }
}

fn open_panel(paths: Paths, cli: Cli) -> anyhow::Result<()> {
    let target = match (&cli.follow, cli.beside) {
        (Some(query), _) => match locate::resolve(&paths, &registry::hosts(&paths), query) {
            // `claude --session-id` may be about to start it.
            Err(Unresolved::Unknown(_)) if uuid::Uuid::try_parse(query).is_ok() => {
                Target::Session(Found::with_id(&paths, query))
            }
            Err(Unresolved::NoSessions(_)) => Target::Newest(std::env::current_dir()?),
            found => Target::Session(found?),
        },
        (None, Some(pid)) => Target::Beside(pid),
        (None, None) => Target::Newest(std::env::current_dir()?),
    };
    check_panel(&paths, cli.theme.as_deref())?;
    let panel =
        runtime::run(paths, runtime::Options { target, read_only: cli.read_only, theme: cli.theme, is_demo: false });
    block_on(async {
        let Some(pid) = cli.beside else { return panel.await };
        tokio::select! {
            result = panel => result,
            () = process::ended(ProcessId::of(pid)) => Ok(()),
        }
    })
}
