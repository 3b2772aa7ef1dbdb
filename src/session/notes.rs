//! The words by which our own messages to the model are known again in a transcript.

/// How our own handoff begins. Claude Code stores it as it does a typed prompt.
pub const HANDOFF: &str = "The conversation so far was replaced by this handoff";
/// What stands around a task's id in our note that the person stopped it.
pub(super) const STOP_NOTE: [&str; 2] =
    ["The user stopped the background task `", "` on purpose. Start it again only if they ask."];

pub fn stop_note(task_id: &str) -> String {
    STOP_NOTE.join(task_id)
}
