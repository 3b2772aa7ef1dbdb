use crossterm::event::{Event, KeyModifiers, MouseButton, MouseEvent, MouseEventKind};
use proptest::prelude::*;

use crate::app::testing::Rig;
use crate::app::{Effect, Followed, Msg};
use crate::control::protocol::Reply;

/// `INSTA_UPDATE=always cargo test --lib ui` writes the snapshots anew.
fn snapshot(name: &str, prepare: impl Fn(&mut Rig)) {
    let screens = [(40, 12), (60, 40), (80, 24), (160, 50)].map(|(columns, rows)| {
        let mut rig = Rig::new(columns, rows);
        prepare(&mut rig);
        (columns, rig.screen())
    });
    let mut settings = insta::Settings::clone_current();
    settings.set_snapshot_path(concat!(env!("CARGO_MANIFEST_DIR"), "/snapshots"));
    settings.set_prepend_module_to_snapshot(false);
    settings.set_omit_expression(true);
    settings.bind(|| {
        screens.iter().for_each(|(columns, screen)| insta::assert_snapshot!(format!("{name}-{columns}"), screen))
    });
}

#[test]
fn overview() {
    snapshot("overview", |_| {});
}

#[test]
fn a_turn_and_an_agent_opened() {
    snapshot("turn", |rig| drop(rig.press("g j enter")));
    snapshot("agent", |rig| drop(rig.press("2 enter")));
}

#[test]
fn writing_after_a_failure() {
    snapshot("send", |rig| {
        rig.press("2 k s");
        rig.paste("run it 50 times with 8 threads\nand keep the logs");
        let [Effect::Write(_, write)] = &rig.press("enter")[..] else { panic!() };
        rig.send(Msg::Replied(write.id.clone(), Ok(Reply::failed("the agent has no inbox"))));
        rig.press("s");
    });
}

#[test]
fn overlays() {
    snapshot("stop", |rig| drop(rig.press("x")));
    snapshot("help", |rig| drop(rig.press("?")));
    snapshot("welcome", |rig| {
        *rig = Rig::empty(rig.app.size.0, rig.app.size.1);
        rig.send(Msg::Followed(Followed { searched: true, ..Followed::default() }));
    });
}

#[derive(Clone, Debug)]
enum Deed {
    Key(String),
    Paste(String),
    Event(Event),
}

fn any_deed() -> impl Strategy<Value = Deed> {
    let keymap = crate::app::keys::Keymap::default();
    let bound =
        keymap.browse.iter().chain(&keymap.compose).flat_map(|binding| &binding.keys).map(|key| key.written.clone());
    let keys: Vec<String> = bound.chain(["backspace", "delete", "n", "é"].map(String::from)).collect();
    let kinds = vec![MouseEventKind::Down(MouseButton::Left), MouseEventKind::ScrollUp, MouseEventKind::ScrollDown];
    let mouse = |(kind, column, row)| {
        Deed::Event(Event::Mouse(MouseEvent { kind, column, row, modifiers: KeyModifiers::NONE }))
    };
    prop_oneof![
        8 => prop::sample::select(keys).prop_map(Deed::Key),
        1 => any::<String>().prop_map(Deed::Paste),
        2 => (prop::sample::select(kinds), 0..60_u16, 0..40_u16).prop_map(mouse),
        1 => (1..170_u16, 1..50_u16).prop_map(|(columns, rows)| Deed::Event(Event::Resize(columns, rows))),
        1 => (1..6_u16, 1..6_u16).prop_map(|(columns, rows)| Deed::Event(Event::Resize(columns, rows))),
    ]
}

proptest! {
    #![proptest_config(crate::seeded(40))]

    #[test]
    fn no_input_or_size_breaks_the_screen(deeds in prop::collection::vec(any_deed(), 1..60)) {
        let mut rig = Rig::new(60, 40);
        for deed in deeds {
            match deed {
                Deed::Key(name) => rig.press(&name),
                Deed::Paste(text) => rig.paste(&text),
                Deed::Event(event) => rig.send(Msg::Input(vec![event])),
            };
            prop_assert!(!rig.screen().chars().any(|c| c.is_control() && c != '\n'));
        }
    }
}
