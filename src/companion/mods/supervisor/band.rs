//! The verdict above Claude Code's prompt, and its buttons.

use crate::api::socket::protocol::Offer;
use crate::companion::bridge::protocol::Part;
use crate::sys::text::format;

/// A button of the band. Its key names the offer, so that a late press cannot reach the next one.
pub enum Button {
    Hide { offer: u64 },
    Send { offer: u64, step: usize },
}

impl Button {
    fn key(&self) -> String {
        match self {
            Self::Hide { offer } => format!("verdict:{offer}:hide"),
            Self::Send { offer, step } => format!("verdict:{offer}:{step}"),
        }
    }

    pub fn from_key(key: &str) -> Option<Self> {
        let (offer, rest) = key.strip_prefix("verdict:")?.split_once(':')?;
        let offer = offer.parse().ok()?;
        Some(rest.parse().map_or(Self::Hide { offer }, |step| Self::Send { offer, step }))
    }
}

pub fn rows(Offer { id, verdict, .. }: &Offer) -> Vec<Vec<Part>> {
    let color = ["green", "yellow", "red"][verdict.solved as usize];
    let title = Part::Text {
        text: format!("{} {}:", verdict.solved.mark(), verdict.solved.words()),
        color: Some(color),
        dim: false,
    };
    let hide = Part::Button { key: Button::Hide { offer: *id }.key(), label: "Hide".to_owned() };
    let mut rows = vec![vec![title, Part::plain(&verdict.goal), hide]];
    if verdict.is_clean() {
        return rows;
    }
    let seen = verdict.evidence.iter().map(|finding| ("Seen", finding.text.as_str()));
    for (kind, text) in seen.chain(verdict.findings()) {
        rows.push(vec![Part::dim(format!("  {kind}:")), Part::plain(text)]);
    }
    for (step, text) in verdict.next.iter().enumerate() {
        let send = Part::Button { key: Button::Send { offer: *id, step }.key(), label: "Send".to_owned() };
        rows.push(vec![Part::plain(" "), send, Part::plain(text)]);
    }
    rows.extend(verdict.usage.map(|usage| vec![Part::dim(format!("  {}", format::usage(&usage)))]));
    rows
}
