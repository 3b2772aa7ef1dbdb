//! `report`: one session as text or JSON. The JSON's fields are public; unknown values are `null`.

use std::fs::File;

use jiff::Timestamp;
use serde::Serialize;

use super::{failed, load_config, print, print_json, transcript_of, warn};
use crate::session::claude::registry;
use crate::session::evidence::{CheckOutcome, FindingKind};
use crate::session::reading::body;
use crate::session::turns::piece::Piece;
use crate::session::turns::shipped::PullRequest;
use crate::session::{
    AgentStatus, Compaction, LINE_LIMIT_MIB, Origin, Outcome, Session, SessionReader, Turn, Work, target,
};
use crate::sys::clock::{self, Millis};
use crate::sys::level::Effort;
use crate::sys::paths::Paths;
use crate::sys::prices::short_name;
use crate::sys::text::{fit, format};
use crate::sys::usage::{Tally, Usage};

#[derive(clap::Args)]
pub struct Args {
    /// An id, a unique prefix of one, a name, `latest`, or a transcript's path
    session: String,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Report<'a> {
    session_id: &'a str,
    title: Option<&'a str>,
    path: String,
    cwd: Option<&'a str>,
    branch: Option<&'a str>,
    claude_version: Option<&'a str>,
    prompts: u32,
    skipped_lines: u32,
    cost_usd: Option<f64>,
    claude_cost_usd: Option<f64>,
    unpriced_models: Vec<&'a str>,
    usage: Option<Usage>,
    context_tokens: Option<u64>,
    commits: usize,
    pull_requests: &'a [PullRequest],
    turns: Vec<TurnReport<'a>>,
    compactions: Vec<&'a Compaction>,
    agents: Vec<AgentReport<'a>>,
}

#[derive(Serialize)]
struct TurnReport<'a> {
    number: Option<u32>,
    prompt_id: Option<&'a str>,
    prompt: String,
    origin: Origin,
    outcome: Outcome,
    rewound: bool,
    #[serde(flatten)]
    work: WorkReport<'a>,
    evidence: Option<EvidenceReport<'a>>,
    reports: Vec<LaterReport<'a>>,
}

/// A report from the background, and what the model did on it.
#[derive(Serialize)]
struct LaterReport<'a> {
    prompt_id: Option<&'a str>,
    prompt: String,
    origin: Origin,
    outcome: Outcome,
    #[serde(flatten)]
    work: WorkReport<'a>,
}

#[derive(Serialize)]
struct EvidenceReport<'a> {
    checks: Vec<CheckReport<'a>>,
    findings: Vec<FindingReport<'a>>,
}

#[derive(Serialize)]
struct CheckReport<'a> {
    call_id: &'a str,
    command: &'a str,
    outcome: CheckOutcome,
    stale: bool,
    counts: Option<&'a str>,
}

#[derive(Serialize)]
struct FindingReport<'a> {
    kind: FindingKind,
    grave: bool,
    call_id: &'a str,
    text: String,
    path: Option<&'a str>,
    line: Option<u64>,
}

impl<'a> EvidenceReport<'a> {
    fn of(piece: &Piece<'a>, session: &Session) -> Option<Self> {
        piece.evidence().next()?;
        let checks = piece.evidence().flat_map(|evidence| &evidence.checks).map(|check| CheckReport {
            call_id: &check.call_id,
            command: &check.command,
            outcome: check.outcome,
            stale: check.is_stale(session.last_change.as_ref()),
            counts: check.counts.as_deref(),
        });
        let findings = piece.evidence().flat_map(|evidence| &evidence.findings).map(|finding| FindingReport {
            grave: finding.is_grave,
            kind: finding.kind,
            call_id: &finding.call_id,
            text: finding.sentence(),
            path: finding.path.as_deref(),
            line: finding.line,
        });
        Some(Self { checks: checks.collect(), findings: findings.collect() })
    }
}

#[derive(Serialize)]
struct AgentReport<'a> {
    id: Option<&'a str>,
    parent_id: Option<&'a str>,
    description: &'a str,
    #[serde(rename = "type")]
    kind: Option<&'a str>,
    status: AgentStatus,
    #[serde(flatten)]
    work: WorkReport<'a>,
}

#[derive(Serialize)]
struct WorkReport<'a> {
    started: Option<Timestamp>,
    duration_ms: Option<Millis>,
    model: Option<&'a str>,
    effort: Option<&'a Effort>,
    steps: u32,
    tool_calls: u32,
    usage: Option<Usage>,
    cost_usd: Option<f64>,
}

impl<'a> WorkReport<'a> {
    fn new(work: &'a Work, total: Tally) -> Self {
        Self {
            started: work.started.map(clock::timestamp),
            duration_ms: work.duration(),
            model: work.model.as_deref(),
            effort: work.effort.as_ref(),
            steps: work.tally.responses,
            tool_calls: work.tools,
            usage: total.known_usage(),
            cost_usd: total.dollars(),
        }
    }

    fn of_piece(piece: &Piece<'a>) -> Self {
        Self {
            duration_ms: piece.duration(),
            steps: piece.parts().map(|part| part.work.tally.responses).sum(),
            tool_calls: piece.parts().map(|part| part.work.tools).sum(),
            ..Self::new(&piece.turn.work, piece.total())
        }
    }
}

pub fn run(paths: &Paths, args: &Args) -> anyhow::Result<()> {
    let hosts = registry::hosts(paths);
    let path = transcript_of(paths, &hosts, &args.session)?;

    let id = target::id_of(&path);
    let host_started = hosts.iter().find(|host| host.session_id == id).map(|host| host.started);
    let session = SessionReader::snapshot_with_work(&path, paths, &load_config(paths), host_started);
    if let Some(trouble) = &session.trouble {
        return Err(failed(format!("{}: {trouble}", path.display())));
    }
    for notice in passed_over(&session) {
        warn(&notice);
    }
    if args.json { print_json(&report(&session, &File::open(&path)?)) } else { Ok(print(text(&session))?) }
}

/// What the figures leave out, a sentence for each cause.
pub(super) fn passed_over(session: &Session) -> Vec<String> {
    let mut notices = Vec::new();
    let lines = (session.skipped_lines as usize).saturating_sub(session.unreadable.len());
    if lines > 0 {
        let mut notice = format::count(lines, "line") + " skipped";
        if session.oversize_lines > 0 {
            notice += &format!(", {} of them over {LINE_LIMIT_MIB} MiB", session.oversize_lines);
        }
        notices.push(notice);
    }
    notices.extend(session.unreadable.iter().map(|file| format!("cannot read {file}")));
    notices
}

fn report<'a>(session: &'a Session, file: &File) -> Report<'a> {
    let prompt = |turn: &Turn| turn.prompt_at.and_then(|at| body::prompt_at(file, at)).unwrap_or_default();
    let later = |turn: &'a Turn| LaterReport {
        prompt_id: turn.prompt_id.as_deref(),
        prompt: prompt(turn),
        origin: turn.origin,
        outcome: turn.work.outcome,
        work: WorkReport::new(&turn.work, turn.total()),
    };
    let turns = Piece::all(session).filter(|piece| piece.turn.compaction.is_none()).map(|piece| TurnReport {
        number: piece.turn.number,
        prompt_id: piece.turn.prompt_id.as_deref(),
        prompt: prompt(piece.turn),
        origin: piece.turn.origin,
        outcome: piece.latest().work.outcome,
        rewound: piece.turn.rewound,
        work: WorkReport::of_piece(&piece),
        evidence: EvidenceReport::of(&piece, session),
        reports: piece.reports.iter().copied().map(later).collect(),
    });
    let agents = session.agents.iter().map(|agent| AgentReport {
        id: agent.id.as_deref(),
        parent_id: agent.parent_id.as_deref(),
        description: &agent.description,
        kind: agent.kind.as_deref(),
        status: agent.status,
        work: WorkReport::new(&agent.work, agent.work.tally),
    });
    Report {
        session_id: &session.id,
        title: session.about.title(),
        path: session.path.display().to_string(),
        cwd: session.about.cwd.as_deref(),
        branch: session.about.branch.as_deref(),
        claude_version: session.about.version.as_deref(),
        prompts: session.prompts,
        skipped_lines: session.skipped_lines,
        cost_usd: session.total.dollars(),
        claude_cost_usd: session.about.claude_cost,
        unpriced_models: session.unpriced_models.iter().map(AsRef::as_ref).collect(),
        usage: session.total.known_usage(),
        context_tokens: session.latest.as_ref().map(|latest| latest.context),
        commits: session.shipped.commits,
        pull_requests: &session.shipped.pull_requests,
        turns: turns.collect(),
        compactions: session.turns.iter().filter_map(|turn| turn.compaction.as_deref()).collect(),
        agents: agents.collect(),
    }
}

fn text(session: &Session) -> String {
    let figures = |work: &Work, duration: Option<Millis>, total: &Tally| {
        let effort = work.effort.as_ref().map_or("-", Effort::name);
        let took = duration.filter(|span| *span > 0).map(format::duration);
        format!("{effort:<6} {:>6} {:>7}", took.unwrap_or_default(), format::cost(total))
    };
    let prompts = format::count(session.prompts as usize, "prompt");
    let mut lines = vec![
        format!("{}  {}", session.id, session.about.title().unwrap_or_default()),
        format!("{prompts} · {} · {}", format::usage(&session.total.usage), format::cost(&session.total)),
    ];
    lines.extend(passed_over(session));
    lines.push("\nTurns".to_owned());
    for piece in Piece::all(session) {
        let turn = piece.turn;
        let number = turn.number.map(|number| number.to_string()).unwrap_or_default();
        let mark = match piece.latest().work.outcome {
            _ if turn.rewound => "(rewound) ",
            Outcome::Interrupted => "(interrupted) ",
            Outcome::Error => "(API error) ",
            _ => "",
        };
        let figures = figures(&turn.work, piece.duration(), &piece.total());
        lines.push(format!("{number:>4} {figures}  {mark}{}", fit(&turn.prompt, 70)));
        for finding in piece.evidence().flat_map(|evidence| &evidence.findings) {
            let sign = if finding.is_grave { '✗' } else { '!' };
            lines.push(format!("     {sign} {}", finding.sentence()));
        }
    }
    if !session.agents.is_empty() {
        lines.push("\nAgents".to_owned());
    }
    lines.extend(session.agents.iter().map(|agent| {
        let (id, model) = (agent.id.as_deref().unwrap_or("-"), agent.work.model.as_deref().map_or("-", short_name));
        let name = "  ".repeat(agent.depth) + &fit(&agent.description, 50);
        let figures = figures(&agent.work, agent.work.duration(), &agent.work.tally);
        format!("  {id:<17} {:<9} {model:<10} {figures}  {name}", agent.status.name())
    }));
    lines.join("\n")
}
