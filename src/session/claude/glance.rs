//! Tells what a line is from a few of its bytes, so that a search need not parse the lines that cannot matter to it.
//!
//! Inside a JSON string every quote is escaped, so the keys that are looked for here cannot stand in anyone's text.

use std::sync::LazyLock;

use memchr::memmem::Finder;

use super::tool;
use crate::session::event::Glance;

/// A record names its role within this many bytes.
const OPENING: usize = 1024;
/// What follows the role in a record of results. Claude Code writes the keys in either order.
const RESULT_OPENINGS: [&[u8]; 2] =
    [br#"user","content":[{"tool_use_id":"#, br#"user","content":[{"type":"tool_result""#];

static ROLE: LazyLock<Finder<'static>> = LazyLock::new(|| Finder::new(br#""role":""#));
static NAME: LazyLock<Finder<'static>> = LazyLock::new(|| Finder::new(br#""name":""#));
static PARENT: LazyLock<Finder<'static>> = LazyLock::new(|| Finder::new(br#""parentUuid":"#));

pub fn glance(line: &[u8]) -> Glance {
    let Some(role_at) = ROLE.find(&line[..line.len().min(OPENING)]) else { return Glance::Other };
    let rest = &line[role_at + ROLE.needle().len()..];
    let seen = if RESULT_OPENINGS.iter().any(|opening| rest.starts_with(opening)) {
        Glance::Results
    } else if rest.starts_with(br#"assistant""#) && !names_a_tool_for_agents(line) {
        Glance::Response
    } else {
        return Glance::Other;
    };
    let has_record_behind_a_tear = PARENT.find(rest).is_some();
    if has_record_behind_a_tear { Glance::Other } else { seen }
}

fn names_a_tool_for_agents(line: &[u8]) -> bool {
    NAME.find_iter(line).any(|at| {
        let name = line[at + NAME.needle().len()..].split(|byte| *byte == b'"').next().unwrap_or_default();
        str::from_utf8(name).is_ok_and(|name| tool::purpose(name).concerns_agents())
    })
}

#[cfg(test)]
mod tests {
    use super::{Glance, glance};

    #[test]
    fn only_a_whole_result_or_a_response_without_agents_is_told() {
        let result = r#"{"parentUuid":"a","message":{"role":"user","content":[{"tool_use_id":"t","content":"ok"}]}}"#;
        let prompt = r#"{"parentUuid":"b","message":{"role":"user","content":"\"role\":\"assistant\""}}"#;
        let call = |tool| format!(r#"{{"message":{{"role":"assistant","content":[{{"name":"{tool}"}}]}}}}"#);
        let torn = format!("{}{prompt}", &result[..result.len() - 5]);
        let lines = [result, &call("Bash"), &call("Agent"), prompt, &torn, ""];
        let expected = [Glance::Results, Glance::Response, Glance::Other, Glance::Other, Glance::Other, Glance::Other];
        assert_eq!(lines.map(|line| glance(line.as_bytes())), expected);
    }
}
