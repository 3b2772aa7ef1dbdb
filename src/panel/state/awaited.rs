//! What the followed session waits for the person to answer: a permission prompt, a plan or questions.
//!
//! The companion has those that the panel may answer. The rest can only be read, from it or from the transcript.

use std::sync::Arc;

use super::shared::Shared;
use crate::api::socket::protocol::Permission;
use crate::api::socket::steering::{HOW_TO_PERMIT, Question};
use crate::session::call::ToolCall;
use crate::session::host::Status;

#[derive(Clone, Debug, PartialEq)]
pub enum Awaited {
    Permission(Arc<Permission>),
    /// `request` is absent where the companion does not hold it.
    Plan {
        request: Option<u64>,
        text: String,
    },
    Questions {
        request: Option<u64>,
        questions: Vec<Question>,
    },
}

impl Awaited {
    pub fn of(shared: &Shared) -> Option<Self> {
        if let Some(inquiry) = shared.live().and_then(|live| live.questions.first()) {
            return Some(Self::Questions { request: Some(inquiry.id), questions: inquiry.questions.clone() });
        }
        shared.permission().map(Self::of_permission).or_else(|| Self::read_only(shared))
    }

    /// Claude Code's own word for a waiting plan is "permission prompt".
    pub fn name(shared: &Shared) -> Option<&'static str> {
        match Self::of(shared)? {
            Self::Plan { .. } => Some("plan to approve"),
            Self::Questions { .. } => Some("question"),
            Self::Permission(_) => None,
        }
    }

    pub fn of_permission(permission: &Arc<Permission>) -> Self {
        if !permission.is_plan() {
            return Self::Permission(permission.clone());
        }
        let text = permission.input["plan"].as_str().unwrap_or_default().to_owned();
        Self::Plan { request: Some(permission.id), text }
    }

    fn read_only(shared: &Shared) -> Option<Self> {
        if !matches!(shared.followed.host.as_ref()?.status, Status::Waiting(_) | Status::Unknown) {
            return None;
        }
        let told =
            shared.live().and_then(|live| live.asking.as_ref()).map(|it| ToolCall::from_input(&it.tool, &it.input));
        let told = told.filter(|call| matches!(call, ToolCall::Plan { .. } | ToolCall::Questions(_)));
        match told.as_ref().or_else(|| shared.session()?.asking.as_deref())? {
            ToolCall::Plan { text } => Some(Self::Plan { request: None, text: text.clone() }),
            ToolCall::Questions(questions) if !questions.is_empty() => {
                Some(Self::Questions { request: None, questions: questions.iter().map(Question::from).collect() })
            }
            _ => None,
        }
    }

    fn request(&self) -> Option<u64> {
        match self {
            Self::Permission(permission) => Some(permission.id),
            Self::Plan { request, .. } | Self::Questions { request, .. } => *request,
        }
    }

    /// Whether both say the same. One question has another id after a restart of the companion, and none during it.
    pub fn reads_as(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Plan { text, .. }, Self::Plan { text: other, .. }) => text == other,
            (Self::Questions { questions, .. }, Self::Questions { questions: other, .. }) => questions == other,
            _ => self == other,
        }
    }

    /// The id that an answer must name, or why the panel cannot answer.
    pub fn answerable(&self, shared: &Shared) -> Result<u64, String> {
        shared.may_write()?;
        if let Some(request) = self.request() {
            return Ok(request);
        }
        Err(match shared.policy() {
            _ if matches!(self, Self::Questions { .. }) => "the bridge has not passed this question on".to_owned(),
            Some(policy) => policy,
            _ if !shared.settings.config.permissions.answer_from_panel => HOW_TO_PERMIT.to_owned(),
            _ => "`answer_from_panel` takes effect when that next starts".to_owned(),
        })
    }
}
