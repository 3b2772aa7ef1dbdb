//! The panes. To add one: write its file, name it in `all`, and give it a row in the key table.

// A pane that is not in the list is dead code.
#![deny(dead_code)]

mod agents;
mod attention;
mod background;
mod cards;
mod changes;
mod check_output;
mod comment_words;
mod comments;
mod context;
mod decisions;
mod draft;
mod entries;
mod journal;
mod kernel;
mod providers;
mod queue;
mod rule_list;
mod rules;
mod runs;
mod search;
mod sessions;
mod stats;
mod timeline;
mod turn_row;
mod turns;
mod verdict;

#[cfg(test)]
pub use self::sessions::OnDisk;
use super::pane::Pane;

/// Panes that share a screen stand there in this order.
pub fn all() -> Vec<Box<dyn Pane>> {
    vec![
        Box::<turns::Turns>::default(),
        Box::<agents::Agents>::default(),
        Box::<changes::Changes>::default(),
        Box::new(decisions::Decisions),
        Box::new(rules::Rules::default()),
        Box::<verdict::Verdict>::default(),
        Box::<comments::CommentList>::default(),
        Box::new(check_output::CheckOutput),
        Box::new(journal::Journal),
        Box::<draft::DraftPane>::default(),
        Box::new(kernel::Kernel),
        Box::<queue::Queue>::default(),
        Box::<timeline::TurnTimeline>::default(),
        Box::<context::Context>::default(),
        Box::<runs::Runs>::default(),
        Box::<providers::Providers>::default(),
        Box::<sessions::Sessions>::default(),
        Box::new(attention::Attention),
        Box::<search::Search>::default(),
        Box::<stats::Statistics>::default(),
    ]
}
