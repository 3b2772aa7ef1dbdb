//! `rules`: list the rules, and try them on a text, on a past session or on files. Nothing here is logged.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, ensure};

use super::{failed, print, print_json, transcript_of, warn};
use crate::rules::replay::{Firing, Tester};
use crate::rules::subject::{Source, Subject};
use crate::rules::{self, RuleSet};
use crate::session::SessionReader;
use crate::session::claude::registry;
use crate::sys::paths::Paths;
use crate::sys::text::excerpt;

const LARGEST_SCANNED: u64 = 2 << 20;

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Every rule of this folder: its faults, its hits, and whether the model then complied
    List,
    /// What would fire on a text, or would have fired in a past session
    Test(Test),
    /// What would match in existing files, were they written now
    Scan {
        /// [default: this folder]
        dir: Option<PathBuf>,
    },
}

#[derive(clap::Args)]
struct Test {
    /// The content, the new text or the command [default: stdin]
    #[arg(allow_hyphen_values = true)]
    input: Option<String>,
    /// The tool that is given the text [default: Write with --path, else the model's own text]
    #[arg(long)]
    tool: Option<String>,
    /// The file that the text is written to
    #[arg(long)]
    path: Option<String>,
    /// Take it as the model's text
    #[arg(long)]
    text: bool,
    /// Take it as the model's thinking
    #[arg(long, conflicts_with_all = ["text", "tool", "path"])]
    thinking: bool,
    /// `main`, or a subagent's type
    #[arg(long, default_value = "main")]
    agent: String,
    /// Replay this session's transcript instead
    #[arg(long, conflicts_with_all = ["input", "tool", "path", "text", "thinking"])]
    session: Option<String>,
}

pub fn run(paths: &Paths, args: Args) -> anyhow::Result<()> {
    let cwd = std::env::current_dir()?;
    let firings = match args.command {
        Command::List => return super::rule_list::run(paths, &cwd, args.json),
        Command::Test(Test { session: Some(session), .. }) => replay(paths, &cwd, &session)?,
        Command::Test(test) => {
            let text =
                test.input.filter(|text| text != "-").map_or_else(|| std::io::read_to_string(std::io::stdin()), Ok)?;
            if let Some(Err(cause)) = test.tool.as_deref().map(rules::check_tool) {
                warn(&cause);
            }
            let prose = if test.thinking { Source::Thinking } else { Source::Text };
            let source = test
                .tool
                .or((test.path.is_some() && !test.text).then(|| "Write".to_owned()))
                .map_or(prose, Source::Tool);
            let subjects = Subject::new(source, test.path, text).with_redirections();
            with_tester(RuleSet::load(paths, &cwd), |tester| tester.test(subjects, &test.agent))?
        }
        Command::Scan { dir } => scan(paths, &cwd, &dir.map_or_else(|| cwd.clone(), |dir| cwd.join(dir)))?,
    };
    if args.json {
        return print_json(&firings);
    }
    for Firing { entry, line, turn, question, .. } in &firings {
        let place =
            entry.path.as_ref().map_or_else(|| entry.tool.clone(), |path| format!("{} {path}:{line}", entry.tool));
        let turn = turn.map(|turn| format!("turn {turn:<3} {:<8} ", entry.agent)).unwrap_or_default();
        let action = if question.is_some() { "ask" } else { entry.action.name() };
        print(format!("{turn}{action:<6} {}  {place}  {}", entry.rule, excerpt(&entry.matched, 80)))?;
    }
    if firings.is_empty() {
        warn("no rule fires");
    }
    Ok(())
}

fn scan(paths: &Paths, cwd: &Path, dir: &Path) -> anyhow::Result<Vec<Firing>> {
    let dir = dir.canonicalize().with_context(|| format!("cannot scan {}", dir.display()))?;
    let is_project =
        !dir.starts_with(cwd) || [".claude/ttsr", ".omp/rules"].iter().any(|folder| dir.join(folder).is_dir());
    let own = RuleSet::load(paths, if is_project { &dir } else { cwd });
    let set = if own.rules.is_empty() { RuleSet { project: own.project, ..RuleSet::load(paths, cwd) } } else { own };
    with_tester(set, |tester| scan_files(tester, &dir))
}

fn scan_files(tester: &mut Tester, dir: &Path) -> Result<Vec<Firing>, String> {
    let mut firings = Vec::new();
    for entry in ignore::WalkBuilder::new(dir)
        .require_git(false)
        .max_filesize(Some(LARGEST_SCANNED))
        .sort_by_file_path(Ord::cmp)
        .build()
        .flatten()
    {
        let is_file = entry.file_type().is_some_and(|kind| kind.is_file());
        let Some(text) = is_file.then(|| std::fs::read_to_string(entry.path()).ok()).flatten() else { continue };
        let subject = |tool: &str| {
            Subject::new(Source::Tool(tool.to_owned()), Some(entry.path().display().to_string()), text.clone())
        };
        firings.extend(
            tester
                .test(vec![subject("Write"), subject("Edit")], "main")?
                .into_iter()
                .filter(|it| it.question.is_none()),
        );
    }
    Ok(firings)
}

/// With this folder's rules, or with those of the session's own folder if there are none here.
fn replay(paths: &Paths, cwd: &Path, query: &str) -> anyhow::Result<Vec<Firing>> {
    let session =
        SessionReader::snapshot(&transcript_of(paths, &registry::hosts(paths), query)?, &Arc::default(), None);
    ensure!(session.trouble.is_none(), session.trouble.unwrap_or_default());
    let project = session.about.cwd.as_deref().map_or(cwd, Path::new);
    let here = Some(RuleSet::load(paths, cwd)).filter(|set| !set.rules.is_empty());
    let set = here.map_or_else(|| RuleSet::load(paths, project), |set| RuleSet { project: project.to_owned(), ..set });
    with_tester(set, |tester| tester.replay(&session, || true))
}

fn with_tester(
    set: RuleSet,
    work: impl FnOnce(&mut Tester) -> Result<Vec<Firing>, String>,
) -> anyhow::Result<Vec<Firing>> {
    let mut tester = Tester::new(set);
    let firings = work(&mut tester);
    for warning in &tester.warnings {
        warn(warning);
    }
    firings.map_err(failed)
}
