//! The list of comments on lines, where each can be edited or dropped.

use ratatui::style::Style;
use ratatui::text::Line;

use super::comment_words;
use crate::panel::commands::Aim;
use crate::panel::pane::{self, About, Heading, Hint, Keys, Loads, Origin, Pane, Place, View};
use crate::panel::state::comments::{Comment, Progress};
use crate::panel::state::effect::Effect;
use crate::panel::state::job::{Job, News};
use crate::panel::state::letters::{self, name_of};
use crate::panel::state::request::{Attempt, Choice, Dialog, Request};
use crate::panel::widgets::body::Pen;
use crate::panel::widgets::canvas::Drawn;
use crate::panel::widgets::cells::{Cells, span};
use crate::panel::widgets::facts::Facts;
use crate::panel::widgets::key_table::Verb;
use crate::panel::widgets::list::Row;
use crate::panel::widgets::markdown;
use crate::panel::widgets::wrap::{self, Margin};
use crate::session::changes::Scope;
use crate::session::changes::quote::{Fate, QuotedLine, Side};
use crate::session::reading::body::Change;
use crate::session::reading::diff;
use crate::sys::text::{excerpt, fingerprint};

#[derive(Default)]
pub struct CommentList {
    origin: Option<Origin>,
    change: Option<ChangeToLines>,
}

/// What was done to the lines of the comment with this id.
struct ChangeToLines(u64, Option<Change>);

impl Pane for CommentList {
    fn about(&self) -> About {
        About { name: "Comments", key: Verb::Comments, place: Place::Screen(Verb::Comments) }
    }

    /// The newest comes first, and the settled ones last.
    fn rows(&mut self, view: View<'_>) -> Vec<Row> {
        let words = |comment: &Comment| format!("{} {}", comment.quote.path, comment.text);
        let mut rows = view.cursor.rows_of(view.shared.comments.all(), |comment| comment.id, words);
        rows.reverse();
        rows.sort_by_key(|row| view.shared.comments.all()[row.index].is_settled);
        rows
    }

    fn heading(&self, View { shared, theme, .. }: View<'_>) -> Heading {
        let unsent = shared.comments.unsent().count();
        let sent = shared.comments.all().len() - unsent;
        let [changes, select, comment] =
            [Verb::Changes, Verb::Select, Verb::Comment].map(|verb| shared.settings.keymap.label(verb));
        let advice =
            format!("Open a file under {changes}. There {select} selects lines, and {comment} comments on them.");
        let summary = vec![span(format!("{unsent} unsent, {sent} sent"), theme.muted)];
        Heading { summary, advice: Some(advice), ..Heading::default() }
    }

    fn row(&self, index: usize, view: View<'_>) -> Vec<Line<'static>> {
        let View { shared, theme, columns, .. } = view;
        let comment = &shared.comments.all()[index];
        let place = comment.quote.place();
        let first = Cells::new()
            .left(format!(" {}  ", place.rsplit('/').next().unwrap_or_default()), theme.accent)
            .left(excerpt(&comment.text, columns), Style::new());
        let mut lines = vec![first.line(columns), comment_words::standing(comment, span("   ", theme.text), view)];
        if let Some(Progress::Failed(cause)) = comment.progress() {
            lines.push(Cells::new().left(format!("   {cause}"), theme.bad).line(columns));
        }
        if let Some(answer) = comment.answer.as_ref().filter(|_| !comment.is_settled) {
            lines.push(
                Cells::new().left("   ↳ ", theme.accent).left(excerpt(answer, columns), theme.text).line(columns),
            );
        }
        lines
    }

    fn detail(&self, index: usize, view: View<'_>) -> Facts {
        let View { shared, theme, columns, .. } = view;
        let comment = &shared.comments.all()[index];
        let mut facts = Facts::titled(comment.quote.place());
        facts.add("To", name_of(comment.recipient(), shared), theme.text);
        facts.add("Why", reason(comment), theme.muted);
        let receipt = comment_words::receipt(comment, view);
        facts.add("Receipt", receipt.content, receipt.style);
        if let Some(Progress::Failed(cause)) = comment.progress() {
            facts.add("Cause", cause, theme.bad);
        }
        if let Some(fate) = comment_words::fate(comment, view) {
            facts.add("Since", fate.content, fate.style);
        }
        facts.more.push(Line::default());
        facts.more.extend(wrap::text(&comment.text, theme.text.bold(), &Margin::each("┃ ", theme.accent), columns));
        facts.more.push(Line::default());
        facts.more.extend(comment.quote.lines.iter().flat_map(|line| quoted(line, view)));
        let heading = |words: String| [Line::default(), Line::from(span(words, theme.accent))];
        if let Some(answer) = &comment.answer {
            facts.more.extend(heading(format!("{} answered", name_of(comment.recipient(), shared))));
            facts.more.extend(markdown::render(answer, theme, columns));
        }
        if let Some(ChangeToLines(_, Some(change))) = self.change.as_ref().filter(|change| change.0 == comment.id) {
            facts.more.extend(heading("The change to these lines".to_owned()));
            facts.more.extend(Pen { theme, columns, expanded: true, colours_code: false }.change(change, false));
        }
        facts
    }
}

impl Keys for CommentList {
    fn hints(&self, view: View<'_>) -> Vec<Hint> {
        use Verb::*;
        let hints = pane::hints(&[SendComments, Reviewed, Comment, Stop, Open, Jump, Back, Help]);
        let is_sent = selected(view).is_some_and(|comment| !comment.is_unsent());
        let words = [
            (Reviewed, "settle"),
            (Comment, if is_sent { "write back" } else { "edit" }),
            (Stop, "drop"),
            (Jump, "diff"),
        ];
        words.into_iter().fold(hints, |hints, (verb, word)| pane::reworded(hints, verb, word))
    }

    fn aim<'a>(&self, index: usize, view: View<'a>) -> Aim<'a> {
        Aim { quote: view.shared.comments.all().get(index).map(|comment| comment.quote.clone()), ..Aim::default() }
    }

    fn act(&self, verb: Verb, view: View<'_>) -> Option<Attempt> {
        let selected = selected(view).ok_or_else(|| "there is no comment yet".to_owned());
        Some(match verb {
            Verb::Send => letters::ask_to_send(view.shared),
            Verb::Comment => selected.and_then(|comment| edit(comment, view)),
            Verb::Reviewed => selected.and_then(|comment| settle(comment, view)),
            Verb::Stop => selected.and_then(|comment| ask_to_drop(comment, view)),
            Verb::Copy => selected.map(|comment| Request::copy(&comment.text)),
            Verb::Jump => selected.map(|comment| {
                let row = fingerprint(&comment.quote.absolute);
                Request::Show { pane: Verb::Changes, row, opened: true }
            }),
            _ => return None,
        })
    }

    /// Going back leads to the changes, if that is where the person came from.
    fn steer(&mut self, verb: Verb, view: View<'_>, _: &Drawn) -> Option<Attempt> {
        let origin = self.origin.filter(|origin| origin.pane == Verb::Changes)?;
        if verb != Verb::Back || view.is_reading {
            return None;
        }
        // No file has this key, so the selection there stays as it is.
        Some(Ok(Request::Show { pane: Verb::Changes, row: 0, opened: origin.is_chosen }))
    }

    fn opened_from(&mut self, origin: Origin) {
        self.origin = Some(origin);
    }
}

impl Loads for CommentList {
    fn job(&self, view: View<'_>) -> Option<Job> {
        let comment = selected(view).filter(|comment| view.is_in_view && comment.fate == Fate::Changed)?;
        let mut files = view.shared.session()?.changes.files(Scope::Session).iter();
        let file = files.find(|file| *file.absolute == comment.quote.absolute)?.clone();
        let (id, quote) = (comment.id, comment.quote.clone());
        Some(Job::new(id, move |worker| worker.report(ChangeToLines(id, diff::change_to(&quote, &file)))))
    }

    fn take_news(&mut self, news: News) {
        self.change = news.downcast().ok().map(|change| *change);
    }
}

fn selected(view: View<'_>) -> Option<&Comment> {
    view.shared.comments.all().get(view.selected()?)
}

fn settle(comment: &Comment, view: View<'_>) -> Attempt {
    view.shared.may_keep()?;
    if comment.is_unsent() {
        return Err("this comment has not been sent".to_owned());
    }
    Ok(Request::Effect(Effect::KeepComment(Box::new(Comment { is_settled: !comment.is_settled, ..comment.clone() }))))
}

/// Why it has this recipient.
fn reason(comment: &Comment) -> String {
    match comment.authors {
        _ if comment.recipient() != comment.agent_id.as_deref() => "sent there in place of its author".to_owned(),
        0 => "no edit in that diff wrote these lines".to_owned(),
        1 => "it wrote these lines".to_owned(),
        authors => format!("of {authors} authors, it wrote most of these lines"),
    }
}

fn quoted(line: &QuotedLine, View { theme, columns, .. }: View<'_>) -> Vec<Line<'static>> {
    let style = match line.side {
        Side::Same => theme.muted,
        Side::Added => theme.good,
        Side::Removed => theme.bad,
    };
    let number = line.number.map(|number| format!("{number:>4} ")).unwrap_or_default();
    wrap::text(&line.text, theme.text, &Margin::hanging(format!("{number}{} ", line.side.sign()), style), columns)
}

fn edit(comment: &Comment, view: View<'_>) -> Attempt {
    view.shared.may_keep()?;
    if !comment.is_unsent() {
        return Ok(Request::Comment(Box::new(comment.follow_up(&view.shared.comments, view.shared.now))));
    }
    Ok(Request::Comment(Box::new(comment.clone())))
}

fn ask_to_drop(comment: &Comment, view: View<'_>) -> Attempt {
    view.shared.may_keep()?;
    let label = if comment.is_unsent() { "Drop it" } else { "Drop it from the list; it stays sent" };
    let dropping = Request::Effect(Effect::DropComment(Box::new(comment.clone())));
    let choices = vec![Choice::new('y', label, dropping), Choice::new('n', "Leave it", Request::Nothing)];
    Ok(Request::Ask(Dialog::new("Drop this comment?", &comment.text, choices)))
}
