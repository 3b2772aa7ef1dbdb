//! The one table of the events that a hook can wait on, each with the type of its answer.

use super::hold::{Ask, Waiting};
use super::protocol::*;

macro_rules! hooks {
    ($($kind:ident $(($name:ident: $request:ty))? -> $answer:ty,)+) => {
        /// A request, and the hook that waits for its answer.
        #[derive(Debug)]
        pub enum Hook<'a> {
            $($kind($(&'a $request,)? Ask<$answer>),)+
        }

        impl<'a> Hook<'a> {
            /// `None` for an event that is no request.
            pub fn open(event: &'a HostEvent, ticket: Ticket, waiting: &mut Waiting) -> Option<Self> {
                match event {
                    $(HostEvent::$kind $(($name))? => Some(Self::$kind($($name,)? waiting.open(ticket))),)+
                    _ => None,
                }
            }
        }

        /// Has the table's rows as its fields, for the bridge's TypeScript.
        #[cfg(test)]
        #[derive(ts_rs::TS)]

        #[allow(non_snake_case, dead_code, reason = "only its declaration is used")]
        pub struct Answers {
            $($kind: $answer,)+
        }
    };
}

hooks! {
    Briefing -> Heard,
    Step(step: StepRequest) -> StepAnswer,
    Clearance(step: ClearanceRequest) -> ClearanceAnswer,
    Said(said: SaidRequest) -> Heard,
    Stream(piece: StreamRequest) -> StreamAnswer,
    Describe -> DescriptionAnswer,
    ToolCall(call: ToolCallRequest) -> ToolCallAnswer,
    Writing(writing: WritingRequest) -> Heard,
    ShellEdits(edits: ShellEditsRequest) -> ShellEditsAnswer,
    Permission(permission: PermissionRequest) -> PermissionAnswer,
    Question(question: QuestionRequest) -> QuestionAnswer,
    Compact(compact: CompactRequest) -> CompactAnswer,
    ReadCheck(read: ReadCheckRequest) -> ReadCheckAnswer,
    EvalOffer -> DescriptionAnswer,
    Cell(cell: CellRequest) -> CellAnswer,
    CellPoll(poll: CellPollRequest) -> CellAnswer,
    Spawning(spawning: SpawningRequest) -> SpawningAnswer,
    Decide(decide: DecideRequest) -> DecideAnswer,
    Command(command: CommandRequest) -> CommandAnswer,
}
