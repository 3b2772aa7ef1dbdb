//! Reviewed marks, and the commit in which a review ends.

use super::root::App;
use crate::api::socket::protocol::Action;
use crate::panel::state::effect::{DiffRow, Effect};
use crate::panel::state::letters::name_of;
use crate::panel::state::request::{Attempt, Choice, Dialog, Request};
use crate::session::review::Review;
use crate::session::review::commit::Plan;
use crate::sys::text::{format, quoting, tail};

impl App {
    pub(super) fn take_review(&mut self, review: Review) {
        if let Some(trouble) = review.trouble.as_ref().filter(|_| review.trouble != self.shared.review.trouble) {
            self.complain(&format!("what is reviewed or committed is not known: {trouble}"));
        }
        self.shared.review = review;
    }

    /// A mark shows as soon as its effect goes, before the store has it.
    pub(super) fn settle_marks(&mut self) {
        for effect in &self.effects {
            if let Effect::Mark { path, mark, .. } = effect
                && let Some(file) = self.shared.review.files.get_mut(path)
            {
                file.mark = *mark;
            }
        }
    }

    pub(super) fn plan_commit(&self) -> Attempt {
        let shared = &self.shared;
        shared.may_keep()?;
        let session = shared.followed.session.clone().ok_or("there is no session yet")?;
        if !shared.review.files.values().any(|file| file.is_reviewed() && !file.is_committed) {
            return Err("no reviewed file waits to be committed".to_owned());
        }
        Ok(Request::Effect(Effect::PlanCommit(session, self.deck.aim(shared).file.cloned())))
    }

    /// With nothing to warn of, git's editor is the only question.
    pub(super) fn confirm_commit(&mut self, plan: Box<Plan>) {
        let failing = self.shared.failing_check().map(|words| format!("A check is failing: {words}"));
        let warnings: Vec<String> = failing.iter().chain(&plan.warnings).map(|words| format!("! {words}")).collect();
        if warnings.is_empty() {
            return self.effects.push(Effect::Commit(plan));
        }
        let title = format!("Commit {}?", format::count(plan.order.files.len(), "file"));
        let heading = [String::new(), "The commit would hold:".to_owned()];
        let paths = plan.order.files.iter().map(|file| format!("  {}", file.path));
        let files = heading.into_iter().chain(paths).map(DiffRow::Output).collect();
        let commit = Choice::new('y', "Commit them", Request::Effect(Effect::Commit(plan)));
        let choices = vec![Choice::new('n', "Not yet", Request::Nothing), commit];
        self.carry_out(Ok(Request::Ask(Dialog {
            diff: Some(files),
            ..Dialog::new(title, warnings.join("\n"), choices)
        })));
    }

    pub(super) fn offer_to_send_refusal(&mut self, plan: &Plan, output: &str) {
        let mut choices = vec![Choice::new('n', "Leave it", Request::Nothing)];
        if self.shared.may_write().is_ok() && !output.is_empty() {
            let paths: Vec<String> = plan.order.files.iter().map(|file| quoting::inert(&file.path)).collect();
            let text = format!(
                "I tried to commit {}, and was refused. Mend the cause, and leave the commit to me. {}",
                format::some_of(&paths, 20),
                quoting::untrusted_output(output)
            );
            let label = format!("Send this to {}", name_of(plan.agent_id.as_deref(), &self.shared));
            choices.push(Choice::new(
                'y',
                label,
                Request::Write(Action::Send { agent_id: plan.agent_id.clone(), text, now: false }),
            ));
        }
        let rows = tail(output, 20_000).lines().map(|line| DiffRow::Output(line.to_owned())).collect();
        let dialog = Dialog::new("Nothing was committed", "Your files, your marks and your message are kept.", choices);
        self.carry_out(Ok(Request::Ask(Dialog { diff: Some(rows), ..dialog })));
    }
}
