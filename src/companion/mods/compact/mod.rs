//! Two more ways to compact: shake, which moves old tool outputs to files, and handoff, which starts over from a
//! document. The conversation is changed only after the files are safely on disk.

mod shake;

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use crate::api::log::{CompactEntry, Payload, SavedFile, StepEntry};
use crate::api::reply::Reply;
use crate::api::socket::protocol::Write;
use crate::companion::bridge::hold::{Ask, Hold};
use crate::companion::bridge::hook::Hook;
use crate::companion::bridge::protocol::{CallResult, CompactAnswer, CompactRequest, HostCall, Message, Ticket};
use crate::companion::framework::command_words::split_word;
use crate::companion::framework::{Effect, Event, Mod, Out, World};
use crate::decision::as_text::fenced;
use crate::session::HANDOFF;
use crate::sys::clock::{MINUTE, Millis};
use crate::sys::config::Method;
use crate::sys::level::Level;
use crate::sys::text::{self, format};

const NAME: &str = "compact";
const PATIENCE: Millis = 4 * MINUTE;
const WORTH_SAVING: u64 = 4_000;

#[derive(Default)]
pub struct Compact {
    /// By the ticket of what each waits for.
    open: HashMap<Ticket, (Job, Stage)>,
    started: Option<Ticket>,
}

struct Job {
    hold: Hold<CompactAnswer>,
    entry: CompactEntry,
    folder: PathBuf,
}

enum Stage {
    /// With the prompt for a plain completion, if a fork is being tried first.
    Writing(Option<String>),
    Saving(CompactAnswer),
}

impl Mod for Compact {
    fn on(&mut self, event: &Event<'_>, world: &World, out: &mut Out) {
        match event {
            Event::Asked(Hook::Compact(request, ask)) => self.begin(request, ask, world, out),
            Event::Asked(Hook::ReadCheck(read, ask)) => {
                ask.answer(|answer| answer.allow = is_saved_here(&read.path, world))
            }
            Event::Done(ticket, CallResult::Failed { cause, .. }) if self.started == Some(*ticket) => {
                out.warn(world, &format!("compaction: {cause}"))
            }
            Event::Done(ticket, result) => self.go_on(*ticket, result, world, out),
            Event::Timer(ticket) => self.go_on(*ticket, &CallResult::failed("no answer in time"), world, out),
            _ => {}
        }
    }
}

impl Compact {
    pub(super) fn start(
        &mut self,
        write: &Write,
        method: Method,
        focus: Option<&str>,
        world: &World,
        out: &mut Out,
    ) -> Reply {
        if world.running_turn().is_some() || !self.open.is_empty() {
            return Reply::failed("the session is busy; compact it when it is idle");
        }
        let word = if method == Method::Native { "" } else { method.name() };
        let args = format!("{word} {}", focus.unwrap_or_default()).trim().to_owned();
        // `$.session.compact` would pass our own hook by.
        self.started = Some(out.call(Some(&write.id), HostCall::Command { name: NAME.to_owned(), args }));
        Reply::noted(format!("{} compaction started", method.name()))
    }

    fn begin(&mut self, request: &CompactRequest, ask: &Ask<CompactAnswer>, world: &World, out: &mut Out) {
        let CompactRequest { automatic, ref instructions, ref messages } = *request;
        let (method, focus) = match split_word(instructions.trim()) {
            ("shake", "") => (Method::Shake, ""),
            ("handoff", focus) => (Method::Handoff, focus),
            _ if automatic => (world.config.compact.auto_method, ""),
            _ => (Method::Native, ""),
        };
        let tokens_before = messages.iter().map(shake::size).sum::<u64>().max(world.gauges.context_tokens.unwrap_or(0));
        let entry =
            CompactEntry { method, automatic, tokens_before, tokens_after: 0, files: Vec::new(), cost_usd: None };
        let folder = world.saved.join(&world.session_id).join(world.now.to_string());
        let mut job = Job { hold: ask.hold(2 * PATIENCE + MINUTE), entry, folder };
        match method {
            Method::Native => {}
            _ if world.launch.keeps_no_text => give_up(job, "it needs files, and this session keeps none", world, out),
            Method::Shake => {
                let moves = shake::plan(messages, if automatic { 16_000 } else { 4_000 }, &job.folder);
                let saved: u64 =
                    moves.iter().map(|it| it.file.tokens.saturating_sub(shake::tokens(&it.replacement.text))).sum();
                if moves.is_empty() || (automatic && saved < WORTH_SAVING) {
                    return give_up(job, &format!("it would save only {} tokens", format::tokens(saved)), world, out);
                }
                job.entry.tokens_after = tokens_before.saturating_sub(saved);
                job.entry.files = moves.iter().map(|it| it.file.clone()).collect();
                let (files, replacements) =
                    moves.into_iter().map(|it| ((it.file.path, it.content), it.replacement)).unzip();
                self.save(job, files, CompactAnswer { replacements, ..CompactAnswer::default() }, out);
            }

            Method::Handoff => {
                let order = handoff_prompt(focus);
                let effort = world.cheap_fork().then_some(Level::Low);
                let fallback = format!("{}\n\n{order}", fenced("conversation", &as_text(messages)));
                self.write(job, HostCall::Fork { prompt: order, effort }, Some(fallback), world, out);
            }
        }
    }

    fn write(&mut self, job: Job, call: HostCall, fallback: Option<String>, world: &World, out: &mut Out) {
        // One by hand takes the place of Claude Code's own, which would be paid for too.
        let started = if job.entry.automatic {
            out.spend(world, NAME, call)
        } else {
            Ok(out.spend_regardless(world, NAME, call))
        };
        let ticket = match started {
            Ok(ticket) => ticket,
            Err(cause) => return give_up(job, &cause, world, out),
        };
        out.effect(Effect::Timer(ticket, PATIENCE));
        self.open.insert(ticket, (job, Stage::Writing(fallback)));
    }

    fn save(&mut self, job: Job, files: Vec<(PathBuf, String)>, answer: CompactAnswer, out: &mut Out) {
        let ticket = out.ticket();
        out.effect(Effect::SaveFiles(ticket, files));
        self.open.insert(ticket, (job, Stage::Saving(answer)));
    }

    fn go_on(&mut self, ticket: Ticket, result: &CallResult, world: &World, out: &mut Out) {
        let Some((mut job, stage)) = self.open.remove(&ticket) else { return };
        if let Some(cost) = out.take_cost() {
            *job.entry.cost_usd.get_or_insert(0.0) += cost;
        }
        match (stage, result) {
            (Stage::Saving(answer), CallResult::Ok) => {
                let tokens = Some([job.entry.tokens_before, job.entry.tokens_after]);
                job.hold.answer(|waiting| *waiting = CompactAnswer { tokens, ..answer });
                out.log(world, None, Payload::Compact(job.entry));
            }
            (Stage::Writing(_), CallResult::Text { text, .. }) if !text.trim().is_empty() => {
                let file = SavedFile { path: job.folder.join("handoff.md"), tokens: shake::tokens(text) };
                let context = format!("{HANDOFF}, kept at {}. Go on from it.\n\n{text}", file.path.display());
                job.entry.tokens_after = shake::tokens(&context);
                job.entry.files.push(file.clone());
                self.save(
                    job,
                    vec![(file.path, text.clone())],
                    CompactAnswer { text: Some(context), ..CompactAnswer::default() },
                    out,
                );
            }
            (Stage::Writing(Some(prompt)), _) => {
                let call = HostCall::Complete {
                    model: world.model.clone(),
                    prompt,
                    effort: Some(Level::Low),
                    system: None,
                    max_tokens: 8_000,
                    within_ms: PATIENCE,
                };
                self.write(job, call, None, world, out);
            }
            (_, CallResult::Text { .. }) => give_up(job, "the document came back empty", world, out),
            (_, failure) => give_up(job, failure.cause(), world, out),
        }
    }
}

/// Whether a path lies among the files that this session's compactions saved.
fn is_saved_here(path: &str, world: &World) -> bool {
    let Ok(inside) = Path::new(path).strip_prefix(world.saved.join(&world.session_id)) else { return false };
    inside.components().all(|part| matches!(part, std::path::Component::Normal(_)))
}

/// A shake by hand was meant to cost nothing, so it never turns into the paid kind.
fn give_up(job: Job, cause: &str, world: &World, out: &mut Out) {
    let untouched = job.entry.method == Method::Shake && !job.entry.automatic;
    let line = format!(
        "no {}: {cause}; {}",
        job.entry.method.name(),
        if untouched { "the conversation is untouched" } else { "compacting the usual way" }
    );
    out.log(world, None, Payload::Failure(StepEntry { cost_usd: job.entry.cost_usd, ..StepEntry::new(NAME, &line) }));
    if untouched {
        job.hold.answer(|answer| answer.deny = Some(line));
    } else {
        out.tell(&line);
    }
}

fn handoff_prompt(focus: &str) -> String {
    let focus = if focus.is_empty() { String::new() } else { format!("\nThe user wants it to dwell on: {focus}") };
    format!(
        "Write a handoff document. Someone who has seen none of this conversation will go on with the work from it alone. \
         Use no tools. In Markdown, give: the goal; the user's constraints, in their words; what is done and what is half done; \
         decisions with their reasons; exact paths, names and commands; and the next steps.{focus}"
    )
}

/// The beginning, which has the goal, and as much of the end as a request can take.
fn as_text(messages: &[Message]) -> String {
    let line = |message: &Message| {
        let results: String =
            message.results.iter().map(|result| format!("\n[result] {}", text::head(&result.text, 600))).collect();
        format!("{}: {}{results}\n", message.role, message.text)
    };
    let whole: String = messages.iter().map(line).collect();
    let start = text::head(&whole, 40_000);
    let end = text::tail(&whole, 360_000);
    if start.len() + end.len() >= whole.len() { whole.clone() } else { format!("{start}\n[…]\n{end}") }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use crate::companion::bridge::protocol::HostCall;
    use crate::companion::framework::Effect;
    use crate::companion::testing::Bench;

    fn output(tokens: usize, has_image: bool) -> Value {
        json!({"role": "user", "text": "", "calls": [], "has_image": has_image, "results": [{"id": "t", "text": "x".repeat(tokens * 4)}]})
    }

    fn saved(bench: &mut Bench, result: Value) {
        let ticket = bench
            .effects
            .iter()
            .find_map(|effect| if let Effect::SaveFiles(ticket, _) = effect { Some(*ticket) } else { None });
        bench.event(json!({"type": "done", "ticket": ticket.unwrap(), "result": result}));
    }

    #[test]
    fn a_shake_spares_small_outputs_images_and_the_tail_and_waits_for_the_disk() {
        let messages = [
            output(400, false),
            output(399, false),
            output(900, true),
            output(5_000, false),
            output(3_000, false),
            output(500, false),
        ];
        for (result, moved) in
            [(json!({"type": "ok"}), vec![0, 3]), (json!({"type": "failed", "cause": "disk full"}), vec![])]
        {
            let mut bench = Bench::new("2.1.358", "");
            let ask = bench
                .event(json!({"type": "compact", "automatic": false, "instructions": "shake", "messages": messages}));
            assert_eq!(bench.answer(ask), None);
            saved(&mut bench, result);
            let answer = bench.answer(ask).unwrap();
            assert_eq!(
                answer["replacements"]
                    .as_array()
                    .unwrap()
                    .iter()
                    .map(|it| it["message"].as_u64().unwrap())
                    .collect::<Vec<_>>(),
                moved
            );
            assert_eq!(answer["deny"].is_string(), moved.is_empty());
        }
    }

    #[test]
    fn a_small_automatic_shake_and_a_failed_handoff_leave_it_to_native_compaction() {
        let mut bench = Bench::new("2.1.358", "[compact]\nauto_method = 'shake'");
        let messages = [output(3_000, false), output(20_000, false)];
        let small =
            bench.event(json!({"type": "compact", "automatic": true, "instructions": "", "messages": messages}));
        let handoff = bench.event(
            json!({"type": "compact", "automatic": false, "instructions": "handoff the API", "messages": messages}),
        );
        bench.finish(json!({"type": "failed", "cause": "nothing to fork"}));
        assert!(
            matches!(bench.calls()[1].1, HostCall::Complete { prompt, .. } if prompt.contains("dwell on: the API"))
        );
        bench.finish(
            json!({"type": "text", "text": " ", "usage": {"input": 1, "output": 0, "cache_write": 0, "cache_read": 0}}),
        );
        let unchanged = json!({"deny": null, "tokens": null, "text": null, "replacements": []});
        assert_eq!([bench.answer(small), bench.answer(handoff)], [Some(&unchanged); 2]);
        assert!(bench.summaries("failure").iter().all(|line| line.ends_with("compacting the usual way")));
    }
}
