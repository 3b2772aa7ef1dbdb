//! The fields of a transcript record that we read. Large parts are put aside as raw JSON and parsed only if needed.

use std::borrow::Cow;

use serde::Deserialize;
use serde::de::{MapAccess, SeqAccess};
use serde_json::value::RawValue;

use super::loose::{self, Loose, Shape, Text, objects};
use crate::clock::{self, Millis};
use crate::effort::Effort;
use crate::prices::Billed;
use crate::usage::Usage;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
pub struct Record<'a> {
    #[serde(rename = "type")]
    pub kind: Text<'a>,
    pub subtype: Text<'a>,
    pub uuid: Text<'a>,
    pub parent_uuid: Text<'a>,
    pub session_id: Text<'a>,
    pub prompt_id: Text<'a>,
    pub request_id: Text<'a>,
    pub agent_id: Text<'a>,
    pub timestamp: Text<'a>,
    pub cwd: Text<'a>,
    pub git_branch: Text<'a>,
    pub version: Text<'a>,
    pub is_sidechain: Loose<bool>,
    pub is_meta: Loose<bool>,
    pub is_compact_summary: Loose<bool>,
    pub is_api_error_message: Loose<bool>,
    pub origin: Loose<Sender<'a>>,
    pub effort: Loose<Effort>,
    pub per_turn_effort: Loose<Effort>,
    pub message: Loose<Message<'a>>,
    pub attachment: Loose<Attachment<'a>>,
    pub tool_use_result: Option<&'a RawValue>,
    pub tool_denial_kind: Text<'a>,
    pub operation: Text<'a>,
    pub content: Option<&'a RawValue>,
    pub compact_metadata: Loose<CompactMetadata<'a>>,
    pub custom_title: Text<'a>,
    pub ai_title: Text<'a>,
    #[serde(rename = "totalCostUSD")]
    pub total_cost: Loose<f64>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub struct Sender<'a> {
    pub kind: Text<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub struct Message<'a> {
    pub id: Text<'a>,
    pub model: Text<'a>,
    pub stop_reason: Text<'a>,
    pub content: Loose<Content<'a>>,
    pub usage: Loose<Counts<'a>>,
}

/// A plain string counts as one text block.
#[derive(Default)]
pub struct Content<'a>(pub Vec<Block<'a>>);

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub struct Block<'a> {
    #[serde(rename = "type")]
    pub kind: Text<'a>,
    pub text: Text<'a>,
    pub thinking: Option<&'a RawValue>,
    pub id: Text<'a>,
    pub name: Text<'a>,
    pub input: Option<&'a RawValue>,
    pub tool_use_id: Text<'a>,
    pub is_error: Loose<bool>,
    pub content: Option<&'a RawValue>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub struct Counts<'a> {
    #[serde(rename = "type")]
    pub kind: Text<'a>,
    pub model: Text<'a>,
    input_tokens: Loose<f64>,
    output_tokens: Loose<f64>,
    cache_creation_input_tokens: Loose<f64>,
    cache_read_input_tokens: Loose<f64>,
    cache_creation: Loose<Lifetimes>,
    speed: Text<'a>,
    inference_geo: Text<'a>,
    pub iterations: Option<&'a RawValue>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Lifetimes {
    ephemeral_1h_input_tokens: Loose<f64>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
pub struct Attachment<'a> {
    #[serde(rename = "type")]
    pub kind: Text<'a>,
    pub prompt: Loose<Content<'a>>,
    pub command_mode: Text<'a>,
    pub origin: Loose<Sender<'a>>,
    pub is_meta: Loose<bool>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
pub struct CompactMetadata<'a> {
    pub trigger: Text<'a>,
    pub pre_tokens: Loose<f64>,
    pub post_tokens: Loose<f64>,
}

/// What an Agent call's result says of its agent.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
pub struct AgentResult<'a> {
    pub agent_id: Text<'a>,
    pub status: Text<'a>,
}

objects!(
    Sender<'a>,
    Message<'a>,
    Block<'a>,
    Counts<'a>,
    Lifetimes,
    Attachment<'a>,
    CompactMetadata<'a>,
    AgentResult<'a>
);

impl<'de: 'a, 'a> Shape<'de> for Content<'a> {
    fn text(text: Cow<'de, str>) -> Option<Self> {
        Some(Self(vec![Block { kind: Loose(Some("text".into())), text: Loose(Some(text)), ..Block::default() }]))
    }

    fn list<A: SeqAccess<'de>>(list: A) -> Result<Option<Self>, A::Error> {
        Ok(Vec::list(list)?.map(Self))
    }
}

impl<'de> Shape<'de> for Effort {
    fn text(word: Cow<'de, str>) -> Option<Self> {
        (!word.is_empty()).then(|| Self::from_word(&word))
    }

    fn number(budget: f64) -> Option<Self> {
        Some(Self::from_word(&budget.to_string()))
    }

    fn object<A: MapAccess<'de>>(map: A) -> Result<Option<Self>, A::Error> {
        #[derive(Default, Deserialize)]
        #[serde(default)]
        struct Wrapped {
            level: Loose<Effort>,
        }
        Ok(loose::fields::<Wrapped, _>(map)?.and_then(|wrapped| wrapped.level.0))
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
        let output = parts.collect::<Vec<_>>().join("\n");
        // An agent's report comes behind a paragraph that is meant for the model.
        match output.split_once('\n').filter(|_| output.starts_with("[Subagent hand-back]")) {
            Some((_, report)) => report.to_owned(),
            None => output,
        }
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
            hour_writes: self.cache_creation.0.as_ref().map_or(0, |writes| count(&writes.ephemeral_1h_input_tokens)),
            fast: self.speed.get() == Some("fast"),
            us_only: self.inference_geo.get() == Some("us"),
        }
    }
}
