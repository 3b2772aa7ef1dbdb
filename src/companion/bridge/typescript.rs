//! Keeps `protocol.ts` equal to the Rust types. `UPDATE_PROTOCOL=1 cargo test protocol_ts` writes it anew.

use std::collections::BTreeMap;

use ts_rs::{Config, TS, TypeVisitor};

use super::hook::Answers;
use super::protocol::{Batch, Push, Response};
use crate::api::socket::protocol::Refusal;

struct Declarations(Config, BTreeMap<String, String>);

impl TypeVisitor for Declarations {
    fn visit<T: TS + 'static + ?Sized>(&mut self) {
        if T::output_path().is_some() && self.1.insert(T::ident(&self.0), T::decl(&self.0)).is_none() {
            T::visit_dependencies(self);
        }
    }
}

fn snake_case(name: &str) -> String {
    let word_start = regex::Regex::new(r"\B[A-Z]").unwrap();
    word_start.replace_all(name, "_$0").to_lowercase()
}

#[test]
fn protocol_ts_is_current() {
    let mut declarations = Declarations(Config::new().with_large_int("number"), BTreeMap::new());
    declarations.visit::<Batch>();
    declarations.visit::<Push>();
    declarations.visit::<Response>();
    declarations.visit::<Answers>();
    // Its fields are named like variants, and the bridge knows events by their names in JSON.
    let answers = declarations.1.get_mut("Answers").unwrap();
    let field = regex::Regex::new(r"\w+:").unwrap();
    *answers = field.replace_all(answers, |name: &regex::Captures<'_>| snake_case(&name[0])).into_owned();
    declarations.visit::<Refusal>();
    let answer_to =
        "type AnswerTo<E extends HostEvent> = E[\"type\"] extends keyof Answers ? Answers[E[\"type\"]] : Heard;";
    declarations.1.insert("AnswerTo".to_owned(), answer_to.to_owned());
    let mut generated = "// Generated from src/companion/bridge. Do not edit.\n".to_owned();
    for declaration in declarations.1.values() {
        let code = declaration.lines().map(str::trim).filter(|line| !line.starts_with(['/', '*']));
        generated += &format!("\nexport {}\n", code.collect::<Vec<_>>().join(" ").replace(" | { \"", "\n  | { \""));
    }
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/assets/plugin/hooks/protocol.ts");
    if std::env::var_os("UPDATE_PROTOCOL").is_some() {
        std::fs::write(path, &generated).unwrap();
    }
    assert!(std::fs::read_to_string(path).unwrap() == generated, "run `UPDATE_PROTOCOL=1 cargo test protocol_ts`");
}
