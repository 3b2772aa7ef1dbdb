//! Lays the screen out. Drawing only reads; what it measures comes back as `Drawn`.

use ratatui::buffer::Buffer;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::text::Line;

use super::deck::Slot;
use super::lists;
use super::root::{App, Mode};
use crate::panel::commands::Aim;
use crate::panel::holding;
use crate::panel::pane::{Hint, View, hints, reworded};
use crate::panel::parts::palette::Offered;
use crate::panel::parts::{footer, header, help, outcome, permission, progress};
use crate::panel::widgets::body::Cache;
use crate::panel::widgets::canvas::{Canvas, Drawn, inner_columns, pager, take_bottom};
use crate::panel::widgets::facts::Facts;
use crate::panel::widgets::key_table::Verb;
use crate::panel::widgets::markdown;
use crate::panel::widgets::scroll::Scroll;
use crate::panel::widgets::wrap::{self, Margin};
use crate::session::reading::body::Body;
use crate::sys::text;

/// Of a conclusion, in characters. The preview is laid out for each frame.
const PREVIEW_LENGTH: usize = 8_000;

pub fn draw(app: &App, cache: &mut Cache, buffer: &mut Buffer) -> Drawn {
    let App { shared, deck, .. } = app;
    let keymap = &shared.settings.keymap;
    let theme = &shared.settings.theme;
    let mut area = buffer.area;
    buffer.set_style(area, theme.text);
    let drawn = Drawn { windows: app.drawn.windows.clone(), ..Drawn::default() };
    let canvas = &mut Canvas { theme, buffer, cache, drawn };

    last_line(canvas, &mut area, app);
    let above_footer = area;
    let page = deck.page.and_then(|key| deck.slot(key));
    header::draw(canvas, &mut area, shared, page.unwrap_or(deck.focused()).about.place);
    match (&app.mode, page) {
        (Mode::Help(scroll), _) => {
            help::help(canvas, area, *scroll, deck.focused().about.name, &usable_hints(app), keymap)
        }
        (Mode::Palette(palette), _) => palette.draw(canvas, area, &keymap.browse, &actions(app)),
        (Mode::Page(scroll), Some(slot)) => {
            let columns = inner_columns(area);
            let facts = slot.pane.detail(0, View { columns, ..deck.view(slot, shared) });
            pager(canvas, area, &facts.title, &[&facts.lines(theme, columns)], *scroll, true);
        }
        (Mode::Answers(answers), _) => answers.draw(canvas, area, shared),
        (Mode::Review(review), _) => permission::review(canvas, area, review, shared),
        _ if has_nothing_to_show(app) && deck.focused().pane.is_loading() => {}
        _ if has_nothing_to_show(app) => help::welcome(canvas, area),
        _ => session(canvas, area, app),
    }
    if let Mode::Question(question) = &app.mode {
        question.draw(canvas, above_footer, keymap);
    }
    std::mem::take(&mut canvas.drawn)
}

fn has_nothing_to_show(app: &App) -> bool {
    let Slot { about, cursor, .. } = app.deck.focused();
    let lists_no_session = about.key == Verb::Sessions && cursor.rows.is_empty() && cursor.filter.is_empty();
    app.shared.followed.searched && app.shared.followed.id.is_none() && (lists_no_session || about.is_on_overview())
}

fn session(canvas: &mut Canvas<'_>, mut area: Rect, app: &App) {
    let App { shared, deck, .. } = app;
    let reading = deck.detail.reading;
    if deck.is_on_overview() {
        if !shared.followed.searched {
            return;
        }
        if matches!(app.mode, Mode::NewAgent) {
            app.new_agent.draw(canvas, &mut area, shared);
        } else {
            send_box(canvas, &mut area, app);
        }
        if !reading || shared.is_wide() {
            outcome::draw(canvas, &mut area, shared);
            progress::draw(canvas, &mut area, shared);
        }
        permission::band(canvas, &mut area, shared);
        // In a small pane it would leave no room for what is being read.
        if !reading || shared.is_wide() || area.height >= 30 {
            for slot in deck.company() {
                slot.pane.draw_band(canvas, &mut area, deck.view(slot, shared));
            }
        }
        if !reading && !deck.zoomed {
            outcome::draw_conclusion(canvas, &mut area, shared);
        }
    } else if deck.focus == Verb::Queue {
        send_box(canvas, &mut area, app);
    } else if matches!(app.mode, Mode::Compose) {
        app.send_box.draw_open(canvas, &mut area, shared);
    } else {
        deck.focused().pane.draw_band(canvas, &mut area, deck.view(deck.focused(), shared));
    }
    if reading && (deck.zoomed || !shared.is_wide()) {
        detail(canvas, area, app);
    } else if shared.is_wide() {
        let [left, right] = Layout::horizontal([Constraint::Percentage(48), Constraint::Fill(1)]).areas(area);
        lists::draw(canvas, left, deck, shared);
        detail(canvas, right, app);
    } else {
        lists::draw(canvas, area, deck, shared);
    }
}

fn send_box(canvas: &mut Canvas<'_>, area: &mut Rect, App { shared, deck, send_box, mode, .. }: &App) {
    let is_tall = area.height >= 18;
    if matches!(mode, Mode::Compose) {
        send_box.draw_open(canvas, area, shared);
    } else if is_tall && !deck.detail.reading && !deck.zoomed && shared.followed.host.is_some() {
        send_box.draw_closed(canvas, area, shared, &deck.aim(shared).recipient(shared));
    }
    send_box.draw_messages(canvas, area, shared, is_tall);
}

fn detail(canvas: &mut Canvas<'_>, area: Rect, App { shared, deck, .. }: &App) {
    let theme = canvas.theme;
    let columns = inner_columns(area);
    let slot = deck.focused();
    if slot.pane.draw_detail(canvas, area, View { columns, ..deck.view(slot, shared) }) {
        return;
    }
    let facts = match slot.cursor.selected() {
        Some(row) => slot.pane.detail(row.index, View { columns, ..deck.view(slot, shared) }),
        None => Facts::titled("Nothing is selected"),
    };
    let mut head = facts.lines(theme, columns);
    let empty = Body::default();
    let body = match deck.body(shared) {
        Some(Ok(body)) => body,
        Some(Err(cause)) => {
            head.extend(wrap::text(cause, theme.bad, &Margin::default(), columns));
            &empty
        }
        None => &empty,
    };
    let is_preview = !deck.detail.reading && !deck.aim(shared).is_growing;
    let Some(answer) = body.answer().filter(|_| is_preview) else {
        return deck.detail.reader.draw(canvas, area, &facts.title, &head, body, deck.detail.reading);
    };
    let mut lines = Vec::new();
    if let Aim { turn: Some(turn), agent: None, .. } = deck.aim(shared) {
        lines = wrap::text(&turn.prompt, theme.muted, &Margin::hanging("❯ ", theme.accent), columns);
        lines.push(Line::default());
    }
    lines.extend(markdown::render(text::head(answer, PREVIEW_LENGTH), theme, columns));
    lines.push(Line::default());
    lines.extend(head);
    let open = shared.settings.keymap.label(Verb::Open);
    lines.extend([Line::default(), Line::styled(format!("{open} shows all of it, with every call"), theme.muted)]);
    // What was followed while it grew is shown from its top once it has ended.
    let scroll = Some(deck.detail.reader.scroll).filter(|scroll| *scroll != Scroll::Follow).unwrap_or(Scroll::From(0));
    pager(canvas, area, &facts.title, &[&lines], scroll, false);
}

fn last_line(canvas: &mut Canvas<'_>, area: &mut Rect, app: &App) {
    if let Some(toast) = &app.toast {
        return toast.draw(canvas, area);
    }
    let row = take_bottom(area, 1);
    if let Some(effect) = app.typing.held().first() {
        footer::held(canvas, row, effect);
    } else if matches!(app.mode, Mode::Filter) {
        let detail = &app.deck.detail;
        footer::filter(
            canvas,
            row,
            if detail.reading { &detail.reader.query } else { &app.deck.focused().cursor.filter },
        );
    } else {
        footer::keys(canvas, row, &footer_hints(app), &app.shared.settings.keymap);
    }
}

/// A key that can do nothing now is not offered.
fn footer_hints(app: &App) -> Vec<Hint> {
    match app.mode {
        Mode::Compose => return app.send_box.hints(),
        Mode::Draft => {
            let is_at_body = app.shared.rule_form.as_ref().is_some_and(|form| form.is_at_body());
            let keys = reworded(hints(&[Verb::Submit, Verb::NextSection, Verb::Close]), Verb::NextSection, "field");
            return reworded(keys, Verb::Submit, if is_at_body { "save" } else { "next" });
        }
        Mode::NewAgent => {
            return reworded(hints(&[Verb::Submit, Verb::Newline, Verb::Close]), Verb::Submit, "start");
        }
        Mode::Question(_) | Mode::Help(_) | Mode::Page(_) | Mode::Review(_) | Mode::Answers(_) | Mode::Palette(_) => {
            return hints(&[Verb::Back]);
        }
        _ if has_nothing_to_show(app) => return hints(&[Verb::Quit, Verb::Help]),
        _ => {}
    }
    usable_hints(app)
}

fn usable_hints(app: &App) -> Vec<Hint> {
    let mut shown = own_hints(app);
    shown.retain(|hint| match hint.verb {
        Verb::NextNeed => app.shared.needs_elsewhere() > 0,
        Verb::Limits => !holding::notices(&app.shared).is_empty(),
        Verb::Jump if app.deck.focus == Verb::Turns => false,
        verb => app.why_off(verb).is_none(),
    });
    shown
}

/// The keys that matter most where the focus is.
fn own_hints(App { shared, deck, .. }: &App) -> Vec<Hint> {
    let slot = deck.focused();
    let mut own = slot.pane.hints(deck.view(slot, shared));
    if deck.detail.reading && own.iter().all(|hint| hint.verb != Verb::Back && hint.verb != Verb::Select) {
        own.retain(|hint| hint.verb != Verb::Open);
        own.splice(..0, hints(&[Verb::Back]));
    }
    own
}

fn actions(app: &App) -> Vec<Offered<'_>> {
    let keymap = &app.shared.settings.keymap;
    keymap.browse.iter().map(|binding| Offered { binding, off: app.why_off(binding.action) }).collect()
}
