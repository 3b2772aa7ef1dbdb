//! The page with the output of the project's check.

use ratatui::text::Line;

use crate::api::log::Stage;
use crate::panel::pane::{About, Heading, Hint, Keys, Loads, Pane, Place, View};
use crate::panel::widgets::facts::Facts;
use crate::panel::widgets::key_table::Verb;
use crate::panel::widgets::list::Row;
use crate::panel::widgets::wrap::{self, Margin};

pub struct CheckOutput;

impl Pane for CheckOutput {
    fn about(&self) -> About {
        About { name: "Check", key: Verb::CheckOutput, place: Place::Page }
    }

    fn rows(&mut self, _: View<'_>) -> Vec<Row> {
        Vec::new()
    }

    fn heading(&self, _: View<'_>) -> Heading {
        Heading::default()
    }

    fn row(&self, _: usize, _: View<'_>) -> Vec<Line<'static>> {
        Vec::new()
    }

    fn detail(&self, _: usize, View { shared, theme, columns, .. }: View<'_>) -> Facts {
        let Some(verification) = shared.verification() else { return Facts::titled("The check has not run") };
        let run = &verification.run;
        let mut facts = Facts::titled(&run.command);
        facts.more = wrap::text(&verification.output, theme.text, &Margin::default(), columns);
        let status = run.exit_code.map(|code| format!(" (exit {code})")).unwrap_or_default();
        let style = if run.outcome == Stage::Failed { theme.bad } else { theme.muted };
        facts.more.extend(wrap::text(&format!("\n{}{status}", run.in_words()), style, &Margin::default(), columns));
        facts
    }
}

impl Keys for CheckOutput {
    fn hints(&self, _: View<'_>) -> Vec<Hint> {
        Vec::new()
    }
}

impl Loads for CheckOutput {}
