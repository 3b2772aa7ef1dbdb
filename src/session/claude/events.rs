//! Turns records into events. No record's JSON is interpreted outside this folder.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::sync::LazyLock;

use memchr::memmem::Finder;
use serde_json::Value;

use super::loose::{self, Text, object};
use super::prompt::{self, Said};
use super::record::{Block, Counts, Message, Record};
use super::skim::Raw;
use super::{line, outcomes, thinking, tool};
use crate::session::call::{CallOutcome, ToolCall};
use crate::session::event::*;
use crate::sys::text;
use crate::sys::text::{excerpt, fingerprint};

/// The model of a response that Claude Code made up.
const SYNTHETIC: &str = "<synthetic>";
/// How the id begins of the call that the bridge makes up after a rule has cut a response.
const CUT_CALL: &str = "toolu_rulecut_";

/// And of the one that lets a message into a paused loop. The model never made it.
const PAUSE_CALL: &str = "toolu_paused_";

type Emit<'e> = &'e mut dyn FnMut(Kind<'_>);

/// Gives out the events of the line at offset `at`. False when some of the line had to be skipped.
pub fn of_line(at: u64, bytes: &[u8], mut on_event: impl FnMut(Event<'_>)) -> bool {
    line::parse(bytes, |record| of_record(at, record, &mut on_event))
}

pub fn of_record(at: u64, record: &Record<'_>, mut on_event: impl FnMut(Event<'_>)) {
    let place = Place {
        at,
        id: record.uuid.get(),
        parent_id: record.parent_uuid.get(),
        prompt_id: record.prompt_id.get(),
        agent_id: record.agent_id.get(),
        in_subagent: record.is_sidechain.is_set(),
        stamp: record.timestamp.get(),
        time: OnceCell::new(),
    };
    let emit: Emit<'_> = &mut |kind| on_event(Event { place: &place, kind });
    let side = match record.kind.text() {
        "user" => Some(Side::ToModel),
        "assistant" => Some(Side::FromModel),
        _ => None,
    };
    emit(Kind::Record(Setting {
        side,
        cwd: record.cwd.get(),
        branch: record.git_branch.get(),
        version: record.version.get(),
    }));
    match side {
        Some(Side::FromModel) => response(record, emit),
        Some(Side::ToModel) => {
            results(record, emit);
            said(record, emit);
        }
        None => aside(record, emit),
    }
}

/// A record that is neither side of the conversation.
fn aside(record: &Record<'_>, emit: Emit<'_>) {
    let fact = match (record.kind.text(), record.subtype.text()) {
        ("attachment", _) => {
            said(record, emit);
            chosen_model(record).map(Kind::ModelChosen)
        }
        ("queue-operation", _) if record.operation.get() == Some("enqueue") => {
            for report in prompt::notifications(&record.content_text().unwrap_or_default(), false) {
                emit(Kind::TaskEnded(report));
            }
            None
        }
        ("system", "turn_duration") => Some(Kind::TurnEnded(TurnEnd::Done)),
        ("system", "compact_boundary") => Some(Kind::Compacted(compaction(record))),
        ("system", "away_summary") => return emit(Kind::Recap(recap(&record.content_text().unwrap_or_default()))),
        ("pr-link", _) => record.pr_number.count().map(Kind::PullRequest),
        ("file-history-snapshot" | "file-history-delta", _) => return emit(Kind::Backups(&|| backups(record))),
        ("custom-title", _) => record.custom_title.get().map(Kind::CustomTitle),
        ("ai-title", _) => record.ai_title.get().map(Kind::GeneratedTitle),
        ("relocated", _) => record.relocated_cwd.get().map(Kind::Moved),
        ("continued-in", _) => record.continued_in.get().map(Kind::ContinuedIn),
        ("cost-state", _) => record.total_cost.0.map(Kind::CostStated),
        _ => None,
    };
    if let Some(fact) = fact {
        emit(fact);
    }
}

fn recap(text: &str) -> &str {
    text.trim_end().trim_end_matches("(disable recaps in /config)")
}

fn backups(record: &Record<'_>) -> Backups {
    let name = |backup: &Value| backup["backupFileName"].as_str().map(str::to_owned);
    let snapshot = decoded(record.snapshot);
    let all = snapshot["trackedFileBackups"].as_object().into_iter().flatten();
    let added = record.tracking_path.owned().map(|path| (path, name(&decoded(record.backup))));
    Backups {
        prompt: snapshot["messageId"].as_str().filter(|_| !record.is_snapshot_update.is_set()).map(str::to_owned),
        files: all.map(|(path, backup)| (path.clone(), name(backup))).chain(added).collect(),
    }
}

fn chosen_model<'a>(record: &'a Record<'_>) -> Option<&'a str> {
    let attachment = record.attachment.0.as_ref().filter(|found| found.kind.text() == "model")?;
    attachment.identity.0.as_ref()?.model_id.get()
}

fn compaction(record: &Record<'_>) -> Compaction {
    let facts = record.compact_metadata.0.as_ref();
    Compaction {
        trigger: facts.and_then(|facts| facts.trigger.get()).map(|trigger| excerpt(trigger, 20)),
        tokens_before: facts.and_then(|facts| facts.pre_tokens.count()),
        tokens_after: facts.and_then(|facts| facts.post_tokens.count()),
    }
}

fn response(record: &Record<'_>, emit: Emit<'_>) {
    let Some(message) = &record.message.0 else { return };
    let is_error = record.is_api_error_message.is_set();
    // A resume, perhaps days later, closes an unfinished turn with a made-up response.
    if message.model.text() == SYNTHETIC && !is_error {
        return;
    }
    emit(Kind::Response(figures(record, message)));
    let blocks = record.blocks();
    for block in blocks {
        match block.kind.text() {
            "text" if is_error => emit(Kind::ApiError(block.text.text())),
            "text" => emit(Kind::Reply(block.text.text())),
            "thinking" if is_progress_update(block, record) => emit(Kind::Reply(&LazyText::text(block))),
            "thinking" => emit(Kind::Thinking(block)),
            "tool_use" if block.id.text().starts_with(CUT_CALL) => emit(Kind::Cut(block.id.text())),
            "tool_use" if block.id.text().starts_with(PAUSE_CALL) => {}
            "tool_use" => emit(Kind::CallStarted(CallStarted {
                id: block.id.text(),
                tool: block.name.text(),
                purpose: tool::purpose(block.name.text()),
                input: block,
            })),
            _ => {}
        }
    }
    // Each line of a response may carry the stop reason, the thinking that precedes the answer too.
    let only_thinks = !blocks.is_empty() && blocks.iter().all(|block| block.is("thinking"));
    if is_error {
        emit(Kind::TurnEnded(TurnEnd::Error));
    } else if matches!(message.stop_reason.text(), "end_turn" | "stop_sequence" | "refusal") && !only_thinks {
        emit(Kind::TurnEnded(TurnEnd::Done));
    }
}

fn is_progress_update(block: &Block<'_>, record: &Record<'_>) -> bool {
    let has_text = block.thinking.is_some_and(|raw| raw.0 != br#""""#);
    let signature = || loose::part::<Cow<'_, str>>(block.signature).unwrap_or_default();
    has_text && thinking::is_progress_update(&signature(), record.thinking_display.get())
}

fn figures<'a>(record: &'a Record<'_>, message: &'a Message<'_>) -> Response<'a> {
    let mut response = Response {
        id: message.id.get(),
        request_id: record.request_id.get(),
        model: None,
        effort: record.sent_effort(),
        billed: None,
        context: None,
        fell_back: false,
        other_passes: Vec::new(),
    };
    if message.model.text() == SYNTHETIC {
        return response;
    }
    response.model = message.model.get();
    let Some(counts) = &message.usage.0 else { return response };
    response.billed = Some(counts.billed());
    let passes = several_passes(counts);
    response.fell_back = passes.iter().any(|pass| pass.kind.text() == "fallback_message");
    for pass in passes {
        let billed = pass.billed();
        let is_billed_apart = match pass.kind.text() {
            "advisor_message" => true,
            // The outer counts leave out an attempt that was declined. As a rule, one that gave no output is free.
            "message" if response.fell_back => billed.usage.output > 0,
            "message" | "fallback_message" => {
                response.context = Some(billed.usage.prompt()).filter(|size| *size > 0);
                false
            }
            _ => false,
        };
        if is_billed_apart {
            response.other_passes.push(Pass { model: pass.model.text().to_owned(), billed });
        }
    }
    response
}

/// Nearly every response has one pass, which only repeats its counts and is not worth parsing.
fn several_passes<'a>(counts: &Counts<'a>) -> Vec<Counts<'a>> {
    static TYPE: LazyLock<Finder<'static>> = LazyLock::new(|| Finder::new(br#""type""#));
    static ADVISOR: LazyLock<Finder<'static>> = LazyLock::new(|| Finder::new(b"advisor_message"));
    let says_more = |raw: &Raw<'_>| TYPE.find_iter(raw.0).nth(1).is_some() || ADVISOR.find(raw.0).is_some();
    loose::part(counts.iterations.filter(says_more)).unwrap_or_default()
}

fn results(record: &Record<'_>, emit: Emit<'_>) {
    // A fork is handed its task beside a stand-in for the result of the call that started it.
    if prompt::fork_task(record.blocks()).is_some() {
        return;
    }
    for block in record.blocks().iter().filter(|block| block.is("tool_result")) {
        let id = block.tool_use_id.text();
        if id.starts_with(CUT_CALL) || id.starts_with(PAUSE_CALL) {
            continue;
        }
        emit(Kind::CallEnded(CallEnded {
            id,
            failed: block.is_error.is_set(),
            ends_turn: record.ends_an_interrupted_call(),
            result: &ToolResult { block, record },
        }));
    }
}

fn said(record: &Record<'_>, emit: Emit<'_>) {
    match prompt::said(record) {
        Some(Said::Prompt { origin, text, queued, images }) => {
            let headline = prompt::headline(origin, &text);
            let is_notification = origin == Origin::Notification;
            let is_report = is_notification || (origin == Origin::Other && prompt::is_from_teammate(&text));
            let result = if is_notification { text::tag(&text, "result") } else { None };
            let title = prompt::title(headline);
            emit(Kind::Prompt(Prompt { origin, text: &text, headline, title, is_report, result, images, queued }));
            if is_notification {
                for report in prompt::notifications(&text, true) {
                    emit(Kind::TaskEnded(report));
                }
            } else if origin == Origin::Other {
                for (name, status) in prompt::rested_teammates(&text) {
                    emit(Kind::TeammateRested { name, status });
                }
            }
        }
        Some(Said::StoppedByPerson(task_id)) => emit(Kind::StoppedByPerson(&task_id)),
        Some(Said::Message(text)) => emit(Kind::Message(&text)),
        Some(Said::Output(text)) => emit(Kind::Output(&text)),
        Some(Said::Summary(text)) => emit(Kind::Summary(&text)),
        Some(Said::Interrupt) => emit(Kind::TurnEnded(TurnEnd::Interrupted)),
        None => {}
    }
}

/// Null for a part that is absent or cannot be decoded.
fn decoded(raw: Option<Raw<'_>>) -> Value {
    raw.and_then(|raw| serde_json::from_str(&raw.json()).ok()).unwrap_or_default()
}

impl LazyText for Block<'_> {
    fn text(&self) -> Cow<'_, str> {
        loose::part(self.thinking).unwrap_or_default()
    }
}

impl LazyInput for Block<'_> {
    fn call(&self) -> ToolCall {
        ToolCall::from_input(self.name.text(), &decoded(self.input))
    }

    fn label(&self) -> String {
        tool::short_name(self.name.text())
    }

    fn subject(&self, cwd: Option<&str>) -> Option<String> {
        tool::Input::of(self.input).subject(cwd)
    }

    fn json(&self) -> String {
        match decoded(self.input) {
            Value::Null => self.input.map_or_else(|| "{}".to_owned(), |raw| raw.json().into_owned()),
            input => input.to_string(),
        }
    }

    fn undecoded(&self) -> &[u8] {
        self.input.map_or(&[], |input| input.0)
    }

    fn fingerprint(&self) -> u64 {
        fingerprint((self.name.text(), self.input.map(|input| input.0)))
    }
}

struct ToolResult<'a> {
    block: &'a Block<'a>,
    record: &'a Record<'a>,
}

impl LazyResult for ToolResult<'_> {
    fn outcome(&self) -> CallOutcome {
        let structured = decoded(self.record.tool_use_result);
        let mut outcome = CallOutcome::from_result(&self.block.output(), self.block.is_error.is_set(), &structured);
        outcome.interrupted |= self.record.ends_an_interrupted_call();
        outcome
    }

    fn output(&self) -> String {
        outcomes::readable(&self.block.output())
    }

    fn is_structured(&self) -> bool {
        self.record.tool_use_result.is_some()
    }

    fn has_side_effects(&self) -> bool {
        static KEYS: LazyLock<[Finder<'static>; 2]> =
            LazyLock::new(|| [br#""bashEditDiff""#.as_slice(), br#""backgroundTaskId""#].map(Finder::new));
        self.record.tool_use_result.is_some_and(|raw| KEYS.iter().any(|key| key.find(raw.0).is_some()))
    }
}

/// Reads an agent's `.meta.json`. `None` when it is not whole yet.
pub fn agent_note(bytes: &[u8]) -> Option<AgentNote> {
    object! {
        struct File<'a> {
            b"toolUseId" => tool_use_id: Text<'a>,
            b"description" => description: Text<'a>,
            b"agentType" => agent_type: Text<'a>,
            b"parentAgentId" => parent_agent_id: Text<'a>,
        }
    }
    let file: File<'_> = loose::part(Some(Raw(line::trimmed(bytes))))?;
    Some(AgentNote {
        call_id: file.tool_use_id.owned(),
        description: file.description.owned(),
        kind: file.agent_type.owned(),
        parent_id: file.parent_agent_id.owned(),
    })
}
