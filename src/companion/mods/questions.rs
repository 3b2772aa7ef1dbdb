//! Lets the person answer the model's questions from the panel. An answer grants nothing, so it needs no setting.
//!
//! Claude Code's own dialog stays up all the while. A question that is dropped here is left to it.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::api::reply::Reply;
use crate::api::socket::protocol::Live;
use crate::api::socket::steering::{Asking, Inquiry, Question};
use crate::companion::bridge::hold::{Ask, Hold};
use crate::companion::bridge::hook::Hook;
use crate::companion::bridge::protocol::{CallId, HostEvent, QuestionAnswer, QuestionRequest};
use crate::companion::framework::{Event, Mod, Out, World};
use crate::session::call::{Purpose, ToolCall};
use crate::sys::clock::DAY;
use crate::sys::text::excerpt;

#[derive(Default)]
pub struct Questions {
    open: Vec<Open>,
    /// The main conversation's question or plan, whatever the setting. Claude Code may keep it from the transcript until it is answered.
    asking: Option<(CallId, Arc<Asking>)>,
}

struct Open {
    shown: Arc<Inquiry>,
    call_id: CallId,
    hold: Hold<QuestionAnswer>,
}

impl Mod for Questions {
    fn on(&mut self, event: &Event<'_>, world: &World, _: &mut Out) {
        match event {
            Event::Asked(Hook::Question(request, ask)) => self.hold(request, ask, world),
            Event::Host(HostEvent::ToolCall(call)) if call.agent_id.is_none() && call.purpose() == Purpose::Asking => {
                let asking = Asking { tool: call.tool.clone(), input: call.input.clone() };
                self.asking = Some((call.call_id.clone(), Arc::new(asking)));
            }
            Event::Host(HostEvent::ToolDone { call_id, .. }) => {
                self.open.retain(|open| open.call_id != *call_id);
                self.asking.take_if(|(id, _)| id == call_id);
            }
            Event::SessionEnded => *self = Self::default(),
            Event::Host(HostEvent::TurnEnded { agent_id, .. }) => {
                self.asking.take_if(|_| agent_id.is_none());
                self.open.retain(|open| open.shown.agent_id.as_deref() != agent_id.as_deref());
            }
            _ => {}
        }
    }

    fn publish(&self, live: &mut Live) {
        live.asking = self.asking.as_ref().map(|(_, asking)| asking.clone());
        live.questions = self.open.iter().map(|open| open.shown.clone()).collect();
    }
}

impl Questions {
    fn hold(&mut self, request: &QuestionRequest, ask: &Ask<QuestionAnswer>, world: &World) {
        let ToolCall::Questions(questions) = ToolCall::from_input("AskUserQuestion", &request.input) else { return };
        if questions.is_empty() {
            return;
        }
        // The bridge asks again after it has missed a reply, and no longer waits for the first.
        self.open.retain(|open| open.call_id != request.call_id);
        let shown = Inquiry {
            id: ask.ticket().number(),
            agent_id: request.agent_id.as_deref().map(str::to_owned),
            questions: questions.iter().map(Question::from).collect(),
            since: world.now,
        };
        self.open.push(Open { shown: Arc::new(shown), call_id: request.call_id.clone(), hold: ask.hold(DAY) });
    }

    pub(super) fn answer(&mut self, id: u64, answers: &BTreeMap<String, String>) -> Reply {
        let Some(place) = self.open.iter().position(|open| open.shown.id == id) else {
            return Reply::failed("that question is no longer open");
        };
        if let Err(cause) = check(&self.open[place].shown.questions, answers) {
            return Reply::failed(cause);
        }
        self.open.remove(place).hold.answer(|answer| answer.answers = Some(answers.clone()));
        Reply::noted("Your answer is sent")
    }
}

/// Each question needs an answer, and each answer a question.
fn check(questions: &[Question], answers: &BTreeMap<String, String>) -> Result<(), String> {
    let was_asked = |text: &String| questions.iter().any(|question| question.question == *text);
    if let Some(text) = answers.keys().find(|text| !was_asked(text)) {
        return Err(format!("`{}` was not asked", excerpt(text, 100)));
    }
    for Question { question, .. } in questions {
        if answers.get(question).is_none_or(|answer| answer.trim().is_empty()) {
            return Err(format!("`{}` has no answer", excerpt(question, 100)));
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use crate::api::reply::Status;
    use crate::companion::bridge::protocol::Ticket;
    use crate::companion::testing::Bench;

    fn ask(bench: &mut Bench) -> Ticket {
        let questions = json!([{"question": "Which?", "options": [{"label": "a"}]}, {"question": "When?"}]);
        bench.event(json!({"type": "question", "call_id": "c", "input": {"questions": questions}}))
    }

    fn answer(id: &str, request: Ticket, answers: Value) -> Value {
        json!({"id": id, "action": "answer", "request": request, "answers": answers})
    }

    #[test]
    fn only_an_answer_to_every_question_is_passed_on() {
        let mut bench = Bench::new("2.1.358", "");
        let request = ask(&mut bench);
        for (answers, cause) in [
            (json!({"Which?": "a"}), "`When?` has no answer"),
            (json!({"Which?": " ", "When?": "now"}), "`Which?` has no answer"),
            (json!({"Which?": "a", "When?": "now", "Why?": "so"}), "`Why?` was not asked"),
        ] {
            assert_eq!(bench.write(answer(cause, request, answers)).unwrap().note.unwrap(), cause);
        }
        assert_eq!(bench.answer(request), None);
        let whole = json!({"Which?": "a", "When?": "now"});
        assert_eq!(bench.write(answer("w", request, whole.clone())).unwrap().status, Status::Accepted);
        assert_eq!(bench.answer(request).unwrap()["answers"], whole);
        assert_eq!(bench.write(answer("again", request, whole)).unwrap().status, Status::Failed);
    }
}
