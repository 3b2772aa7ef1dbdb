//! Question rules: what a turn did in their scope is gathered, and judged in one request when it ends.

use std::collections::BTreeMap;

use serde_json::json;

use crate::api::log::RuleEntry;
use crate::api::question::{Query, Question};
use crate::rules::subject::Subject;
use crate::sys::text;

/// In characters. The decision model takes about 32,000 tokens.
const ITEM_LIMIT: usize = 6_000;
const TOTAL_LIMIT: usize = 48_000;

#[derive(Default)]
pub struct Dossier {
    items: Vec<(u64, serde_json::Value)>,
    size: usize,
    pub cases: BTreeMap<String, Case>,
}

/// One rule's part in a dossier.
pub struct Case {
    pub question: String,
    pub threshold: f64,
    /// The hit that it would be, and the words for the model.
    pub entry: RuleEntry,
    pub words: String,
    pub items: Vec<usize>,
}

impl Dossier {
    pub fn add(&mut self, subject: &Subject, case: Case) {
        let key = text::fingerprint((&subject.path, &subject.text));
        let text = text::head(&subject.text, ITEM_LIMIT);
        let known = self.items.iter().position(|(known, _)| *known == key);
        if known.is_none() && self.size + text.len() > TOTAL_LIMIT {
            return;
        }
        let number = 1 + known.unwrap_or(self.items.len());
        if known.is_none() {
            self.size += text.len();
            self.items.push((
                key,
                json!({"item": number, "from": subject.source_name(), "path": subject.path, "text": text}),
            ));
        }
        self.cases.entry(case.entry.rule.clone()).or_insert(case).items.push(number);
    }

    pub fn query(&self) -> Query {
        let question = |(name, case): (&String, &Case)| {
            let only = if case.items.len() < self.items.len() {
                format!(" Judge only the items {:?}.", case.items)
            } else {
                String::new()
            };
            (name.clone(), Question::noul(&format!("{}{only}", case.question)))
        };
        let state = json!({"what_a_coding_agent_wrote": self.items.iter().map(|(_, item)| item).collect::<Vec<_>>()});
        Query { purpose: "rules".to_owned(), state, questions: self.cases.iter().map(question).collect() }
    }
}
