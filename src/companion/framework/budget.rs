//! The mods' money: what has been paid in this session, and what is set aside for calls that are under way.
//!
//! A call starts only if its estimate fits into what is left. Its real cost is counted whenever its result comes, even
//! if nobody waits for it any more.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::World;
use crate::companion::bridge::protocol::{CallResult, HostCall, Ticket};
use crate::sys::text::format;
use crate::sys::usage::Usage;

/// Older versions do not say which model `haiku` was.
pub const USUAL_HAIKU: &str = "claude-haiku-4-5";
/// In tokens. A verdict is shorter, and a rating much shorter.
const USUAL_REPLY: u64 = 500;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Budget {
    /// By this session's earlier processes.
    earlier: f64,
    /// The log has given `earlier`.
    is_recalled: bool,
    paid: f64,
    reserved: BTreeMap<Ticket, Quote>,
    /// What each mod's last call cost. Its next is taken to cost no less.
    usual: BTreeMap<String, f64>,
    /// The budget under which a call was last refused.
    refused_under: Option<f64>,
}

/// What a call is expected to cost.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Quote {
    by: String,
    model: String,
    prompt_id: Option<String>,
    pub dollars: f64,
    /// It pays for a context that is not cached, so it says little about the next call.
    is_cold: bool,
}

/// What a call has cost.
#[derive(Debug)]
pub struct Bill {
    pub by: String,
    pub prompt_id: Option<String>,
    pub dollars: f64,
}

impl Budget {
    pub fn spent(&self) -> f64 {
        self.earlier + self.paid
    }

    pub fn has_refused(&self, world: &World) -> bool {
        self.refused_under == Some(world.config.spending.budget_usd)
    }

    /// Takes the log's sum, of which a predecessor's memory may have given a part already.
    pub fn recall(&mut self, logged: f64) {
        self.earlier = self.earlier.max(logged);
        self.is_recalled = true;
    }

    pub fn is_recalled(&self) -> bool {
        self.is_recalled
    }

    /// The budget of a companion that died. Its calls go on, and their results come here.
    pub fn inherited(&self) -> Self {
        Self { earlier: self.spent(), paid: 0.0, ..self.clone() }
    }

    pub fn quote(&self, by: &str, call: &HostCall, world: &World) -> Quote {
        let mut usage = Usage { output: USUAL_REPLY, ..Usage::default() };
        let mut model = world.model.as_str();
        match call {
            HostCall::Fork { prompt, .. } => {
                let context = world.gauges.context_tokens.unwrap_or(0);
                usage.input = tokens_in(prompt);
                if world.cache_is_cold() {
                    usage.cache_write = context;
                } else {
                    usage.cache_read = context;
                }
            }
            HostCall::Complete { model: named, prompt, .. } => {
                usage.input = tokens_in(prompt);
                model = if named == "haiku" { USUAL_HAIKU } else { named };
            }
            _ => {}
        }
        let quote = self.quote_for(by, model, world.prices.dollars(model, usage), world);
        Quote { is_cold: usage.cache_write > 0, ..quote }
    }

    /// For a question to an endpoint, whose price is often known only from its last bill.
    pub fn quote_question(&self, by: &str, model: &str, text: &str, world: &World) -> Quote {
        let usage = Usage { input: tokens_in(text), ..Usage::default() };
        self.quote_for(by, model, world.prices.dollars(model, usage), world)
    }

    fn quote_for(&self, by: &str, model: &str, listed: Option<f64>, world: &World) -> Quote {
        let usual = self.usual.get(by).copied().unwrap_or(0.0);
        let dollars = listed.unwrap_or(0.0).max(usual);
        Quote { by: by.to_owned(), model: model.to_owned(), prompt_id: world.prompt_id(), dollars, is_cold: false }
    }

    /// Why the budget has no room for a call, if it has none.
    pub fn shortfall(&self, quote: &Quote, world: &World) -> Option<String> {
        let budget = world.config.spending.budget_usd;
        let left = budget - self.spent() - self.reserved.values().map(|open| open.dollars).sum::<f64>();
        if let Some(cause) = world.over_budget() {
            return Some(cause);
        }
        if quote.dollars <= left {
            return None;
        }
        let [cost, left, budget] = [quote.dollars, left.max(0.0), budget].map(format::dollars);
        Some(format!("it would cost about {cost}, and {left} of the mods' budget of {budget} is left"))
    }

    /// True the first time under this budget.
    pub fn note_refusal(&mut self, world: &World) -> bool {
        let is_first = !self.has_refused(world);
        self.refused_under = Some(world.config.spending.budget_usd);
        is_first
    }

    pub fn reserve(&mut self, ticket: Ticket, quote: Quote) {
        self.reserved.insert(ticket, quote);
    }

    pub fn settle_call(&mut self, ticket: Ticket, result: &CallResult, world: &World) -> Option<Bill> {
        let (usage, model) = match result {
            CallResult::Text { usage, model, .. } => (Some(*usage), model.as_deref()),
            CallResult::Failed { usage, .. } => (*usage, None),
            _ => (None, None),
        };
        let model = model.unwrap_or(&self.reserved.get(&ticket)?.model);
        let dollars = usage.and_then(|usage| world.prices.dollars(model, usage));
        self.settle(ticket, dollars)
    }

    pub fn settle(&mut self, ticket: Ticket, dollars: Option<f64>) -> Option<Bill> {
        let quote = self.reserved.remove(&ticket)?;
        let dollars = dollars?;
        self.paid += dollars;
        if !quote.is_cold && dollars > 0.0 {
            self.usual.insert(quote.by.clone(), dollars);
        }
        Some(Bill { by: quote.by, prompt_id: quote.prompt_id, dollars })
    }

    /// A new session has a new budget. What is under way is paid from that.
    pub fn start_anew(&mut self) {
        *self = Self { reserved: std::mem::take(&mut self.reserved), ..Self::default() };
    }
}

fn tokens_in(text: &str) -> u64 {
    text.len() as u64 / 3
}
