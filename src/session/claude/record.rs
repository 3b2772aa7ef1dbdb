//! The fields of a transcript record that we read. Large parts are put aside as raw JSON and parsed only if needed.

use std::borrow::Cow;

use super::loose::{self, Field, Loose, Object, Text, object};
use super::skim::{Raw, Read, Skim};
use crate::sys::clock::{self, Millis};
use crate::sys::level::Effort;
use crate::sys::prices::Billed;
use crate::sys::usage::Usage;

object! {
    pub struct Record<'a> {
        b"type" => pub kind: Text<'a>,
        b"subtype" => pub subtype: Text<'a>,
        b"uuid" => pub uuid: Text<'a>,
        b"parentUuid" => pub parent_uuid: Text<'a>,
        b"sessionId" => pub session_id: Text<'a>,
        b"promptId" => pub prompt_id: Text<'a>,
        b"scheduledTaskId" => pub scheduled_task_id: Text<'a>,
        b"requestId" => pub request_id: Text<'a>,
        b"thinkingDisplay" => pub thinking_display: Text<'a>,
        b"agentId" => pub agent_id: Text<'a>,
        b"timestamp" => pub timestamp: Text<'a>,
        b"cwd" => pub cwd: Text<'a>,
        b"gitBranch" => pub git_branch: Text<'a>,
        b"version" => pub version: Text<'a>,
        b"isSidechain" => pub is_sidechain: Loose<bool>,
        b"isMeta" => pub is_meta: Loose<bool>,
        b"isCompactSummary" => pub is_compact_summary: Loose<bool>,
        b"isApiErrorMessage" => pub is_api_error_message: Loose<bool>,
        b"origin" => pub origin: Loose<Sender<'a>>,
        b"effort" => pub effort: Loose<Effort>,
        b"perTurnEffort" => pub per_turn_effort: Loose<Effort>,
        b"message" => pub message: Loose<Message<'a>>,
        b"attachment" => pub attachment: Loose<Attachment<'a>>,
        b"toolUseResult" => pub tool_use_result: Option<Raw<'a>>,
        b"toolDenialKind" => pub tool_denial_kind: Text<'a>,
        b"operation" => pub operation: Text<'a>,
        b"content" => pub content: Option<Raw<'a>>,
        b"compactMetadata" => pub compact_metadata: Loose<CompactMetadata<'a>>,
        b"snapshot" => pub snapshot: Option<Raw<'a>>,
        b"isSnapshotUpdate" => pub is_snapshot_update: Loose<bool>,
        b"trackingPath" => pub tracking_path: Text<'a>,
        b"backup" => pub backup: Option<Raw<'a>>,
        b"customTitle" => pub custom_title: Text<'a>,
        b"aiTitle" => pub ai_title: Text<'a>,
        b"relocatedCwd" => pub relocated_cwd: Text<'a>,
        b"continuedInSessionId" => pub continued_in: Text<'a>,
        b"prNumber" => pub pr_number: Loose<f64>,
        b"totalCostUSD" => pub total_cost: Loose<f64>,
    }
}

object! {
    pub struct Sender<'a> {
        b"kind" => pub kind: Text<'a>,
    }
}

object! {
    pub struct Message<'a> {
        b"id" => pub id: Text<'a>,
        b"model" => pub model: Text<'a>,
        b"stop_reason" => pub stop_reason: Text<'a>,
        b"content" => pub content: Loose<Content<'a>>,
        b"usage" => pub usage: Loose<Counts<'a>>,
    }
}

/// A plain string counts as one text block.
#[derive(Default)]
pub struct Content<'a>(pub Vec<Block<'a>>);

object! {
    pub struct Block<'a> {
        b"type" => pub kind: Text<'a>,
        b"text" => pub text: Text<'a>,
        b"thinking" => pub thinking: Option<Raw<'a>>,
        b"signature" => pub signature: Option<Raw<'a>>,
        b"id" => pub id: Text<'a>,
        b"name" => pub name: Text<'a>,
        b"input" => pub input: Option<Raw<'a>>,
        b"tool_use_id" => pub tool_use_id: Text<'a>,
        b"is_error" => pub is_error: Loose<bool>,
        b"content" => pub content: Option<Raw<'a>>,
    }
}

object! {
    pub struct Counts<'a> {
        b"type" => pub kind: Text<'a>,
        b"model" => pub model: Text<'a>,
        b"input_tokens" => input_tokens: Loose<f64>,
        b"output_tokens" => output_tokens: Loose<f64>,
        b"cache_creation_input_tokens" => cache_creation_input_tokens: Loose<f64>,
        b"cache_read_input_tokens" => cache_read_input_tokens: Loose<f64>,
        b"cache_creation" => cache_creation: Loose<Lifetimes>,
        b"server_tool_use" => server_tool_use: Loose<ServerTools>,
        b"speed" => speed: Text<'a>,
        b"inference_geo" => inference_geo: Text<'a>,
        b"iterations" => pub iterations: Option<Raw<'a>>,
    }
}

object! {
    pub struct Lifetimes {
        b"ephemeral_1h_input_tokens" => hour: Loose<f64>,
    }
}

object! {
    pub struct Attachment<'a> {
        b"type" => pub kind: Text<'a>,
        b"prompt" => pub prompt: Loose<Content<'a>>,
        b"identity" => pub identity: Loose<Identity<'a>>,
        b"commandMode" => pub command_mode: Text<'a>,
        b"content" => pub content: Option<Raw<'a>>,
        b"heldContent" => pub held_content: Option<Raw<'a>>,
        b"origin" => pub origin: Loose<Sender<'a>>,
        b"isMeta" => pub is_meta: Loose<bool>,
    }
}

object! {
    pub struct CompactMetadata<'a> {
        b"trigger" => pub trigger: Text<'a>,
        b"preTokens" => pub pre_tokens: Loose<f64>,
        b"postTokens" => pub post_tokens: Loose<f64>,
    }
}

object! {
    pub struct Identity<'a> {
        b"modelId" => pub model_id: Text<'a>,
    }
}

object! {
    pub struct ServerTools {
        b"web_search_requests" => web_searches: Loose<f64>,
    }
}

object! {
    struct WrappedEffort {
        b"level" => level: Loose<Effort>,
    }
}

impl<'a> Field<'a> for Loose<Content<'a>> {
    fn read(&mut self, json: &mut Skim<'a>) -> Read {
        let mut blocks = Loose::default();
        if json.peek()? == b'"' {
            let (kind, text) = (Loose(Some("text".into())), Loose(Some(json.text()?)));
            blocks.0 = Some(vec![Block { kind, text, ..Block::default() }]);
        } else {
            blocks.read(json)?;
        }
        self.0 = blocks.0.map(Content);
        Ok(())
    }
}

impl Field<'_> for Loose<Effort> {
    fn read(&mut self, json: &mut Skim<'_>) -> Read {
        self.0 = match json.peek()? {
            b'"' => Some(json.text()?).filter(|word| !word.is_empty()).map(|word| Effort::from_word(&word)),
            b'0'..=b'9' => json.number().ok().map(|budget| Effort::from_word(&budget.to_string())),
            b'{' => {
                let mut wrapped = WrappedEffort::default();
                wrapped.fill(json).map(|()| wrapped.level.0)?
            }
            _ => json.pass_over().map(|_| None)?,
        };
        Ok(())
    }
}

impl<'a> Record<'a> {
    pub fn time(&self) -> Option<Millis> {
        clock::parse(self.timestamp.get()?)
    }

    pub fn blocks(&self) -> &[Block<'a>] {
        self.message.0.as_ref().and_then(|message| message.content.0.as_ref()).map_or(&[], |content| &content.0)
    }

    pub fn sent_effort(&self) -> Option<&Effort> {
        self.effort.0.as_ref().or(self.per_turn_effort.0.as_ref())
    }

    pub fn ends_an_interrupted_call(&self) -> bool {
        // The mark of a command that was left running comes last, behind output that is not worth searching.
        let is_left_running = |result: Raw<'_>| result.0.ends_with(br#""backgroundedByTurnAbort":true}"#);
        self.tool_denial_kind.get() == Some("interrupted") || self.tool_use_result.is_some_and(is_left_running)
    }

    /// The text of a system or queue record.
    pub fn content_text(&self) -> Option<Cow<'a, str>> {
        loose::part(self.content)
    }
}

impl Block<'_> {
    pub fn is(&self, kind: &str) -> bool {
        self.kind.get() == Some(kind)
    }

    /// A tool result as text.
    pub fn output(&self) -> String {
        let content: Content<'_> = loose::part(self.content).unwrap_or_default();
        let parts = content.0.iter().filter_map(|block| block.text.get().or(block.is("image").then_some("[image]")));
        parts.collect::<Vec<_>>().join("\n")
    }
}

impl Counts<'_> {
    pub fn billed(&self) -> Billed {
        let count = |field: &Loose<f64>| field.count().unwrap_or(0);
        Billed {
            usage: Usage {
                input: count(&self.input_tokens),
                output: count(&self.output_tokens),
                cache_write: count(&self.cache_creation_input_tokens),
                cache_read: count(&self.cache_read_input_tokens),
            },
            hour_writes: self.cache_creation.0.as_ref().map_or(0, |writes| count(&writes.hour)),
            web_searches: self.server_tool_use.0.as_ref().map_or(0, |tools| count(&tools.web_searches)),
            fast: self.speed.get() == Some("fast"),
            us_only: self.inference_geo.get() == Some("us"),
        }
    }
}
