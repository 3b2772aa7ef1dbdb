//! A panel with a session in it, for tests of the state and of the screens.

use std::sync::Arc;

use crossterm::event::{Event, KeyEvent};
use jiff::tz::TimeZone;
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use serde_json::json;

use super::root::App;
use super::typing;
use crate::api::log::{Entry, Row};
use crate::api::socket::protocol::Live;
use crate::panel::state::bookmark::Seen;
use crate::panel::state::effect::{Effect, Msg};
use crate::panel::state::history::LogUpdate;
use crate::panel::state::settings::Settings;
use crate::panel::state::shared::{Followed, Link, Shared};
use crate::panel::widgets::body::Cache;
use crate::panel::widgets::key_table::Verb;
use crate::session::host::{Host, Status};
use crate::session::reading::body::BodyReader;
use crate::session::sample::{self, START, Sample};
use crate::sys::clock::{Millis, SECOND};
use crate::sys::text;

pub const NOW: Millis = START + 200 * SECOND;

pub struct Rig {
    pub app: App,
    pub folder: tempfile::TempDir,
    pub main: Sample,
    pub remembered: Option<Seen>,
    cache: Cache,
}

fn main_file() -> Sample {
    let edit = json!({"file_path": "/src/api-server/src/client.rs", "old_string": "let reply = send()?;\nOk(reply)", "new_string": "let reply = retry(3, send)?;\nOk(reply)"});
    let answer = "## Retry added\n\nThe client now **retries** with `backoff`:\n\n1. three attempts\n2. jitter, so that many clients do not return at the same moment\n\n| Case | Waits |\n|---|---|\n| 503 | 200 ms |\n\n```rust\nretry(3, send)?\n```";
    let mut sample = Sample::new("s1", 0)
        .prompt("rename the config key")
        .answer("low", "Renamed it in three files.")
        .prompt("add retry to the API client")
        .call("high", "t1", "Edit", edit)
        .result("t1", "updated", false)
        .call("high", "t2", "Bash", json!({"command": "cargo test client"}))
        .result("t2", "test client::retries ... FAILED\n\x1b[31m1 failed\x1b[0m", true)
        .answer("high", answer)
        .record(json!({"type": "system", "subtype": "compact_boundary", "compactMetadata": {"trigger": "auto", "preTokens": 412_000, "postTokens": 9_000}}))
        .prompt("設定ファイルの説明を日本語に翻訳して、誤字も直してください 👩‍👩‍👧")
        .answer("medium", "翻訳しました。")
        .record(json!({"type": "ai-title", "aiTitle": "fix flaky auth test"}));
    sample.seconds = 158;
    sample
        .prompt("why does the auth test flake?")
        .launch("xhigh", "a1", "outline the fix")
        .launch("xhigh", "a2", "reproduce the flake")
        .call("xhigh", "t3", "Bash", json!({"command": "cargo test auth -- --test-threads 8"}))
}

pub fn entry(id: i64, kind: &str, prompt_id: &str, payload: serde_json::Value) -> Entry {
    let (session_id, prompt_id) = (Some("s1".to_owned()), Some(prompt_id.to_owned()));
    Row {
        id,
        time: START + id * 20 * SECOND,
        session_id,
        prompt_id,
        agent_id: None,
        kind: kind.into(),
        payload: payload.to_string(),
    }
    .into()
}

impl Rig {
    pub fn empty(columns: u16, rows: u16) -> Self {
        let app = App::new(Shared::new(Settings::default(), TimeZone::UTC, (columns, rows)));
        Self {
            app,
            folder: tempfile::tempdir().unwrap(),
            main: main_file(),
            remembered: None,
            cache: Default::default(),
        }
    }

    /// A working session with a companion.
    pub fn new(columns: u16, rows: u16) -> Self {
        let mut rig = Self::empty(columns, rows);
        let fail = |sample: Sample, id: &str| {
            sample.call("low", id, "Bash", json!({"command": "make flake"})).result(id, "no rule", true)
        };
        let agents = [
            Sample::new("a1", 161).prompt("outline the fix").answer("high", "Lock the token while it refreshes."),
            Sample::new("a2", 165).prompt("reproduce the flake").launch("high", "a3", "find refresh callers").call(
                "high",
                "u",
                "Bash",
                json!({"command": "cargo test auth"}),
            ),
            ["f1", "f2", "f3"].into_iter().fold(Sample::new("a3", 169).prompt("find refresh callers"), fail),
        ];
        agents.iter().for_each(|agent| agent.save(rig.folder.path()));
        rig.reload();
        let session = json!({"event": "started", "cwd": "/src", "socket": "/run/s", "host": {"pid": 1}, "claude_version": "2.1.358", "interactive": true});
        let companion = serde_json::from_value(session.clone()).ok();
        let entries = vec![
            entry(1, "session", "", session),
            entry(
                8,
                "turn",
                "prompt-12",
                json!({"event": "started", "source": "typed", "excerpt": "why does the auth test flake?"}),
            ),
            entry(9, "weather", "prompt-12", json!({"sky": "clear"})),
        ];
        rig.send(Msg::Log(LogUpdate { session_id: "s1".into(), entries, companion, ..LogUpdate::default() }));
        rig.set_live(|_| {});
        rig
    }

    pub fn set_live(&mut self, change: impl FnOnce(&mut Live)) {
        let gauges = json!({"quotas": [{"kind": "five_hour", "percent_used": 41.0}]});
        let live = json!({"session_id": "s1", "working": true, "prompt_id": "prompt-12", "can_send_now": true, "gauges": gauges});
        let mut live = serde_json::from_value(live).unwrap();
        change(&mut live);
        self.send(Msg::Link("/run/s".into(), Link::Up(Box::new(live))));
    }

    pub fn log(&mut self, entries: Vec<Entry>) {
        self.send(Msg::Log(LogUpdate { session_id: "s1".into(), entries, ..LogUpdate::default() }));
    }

    pub fn append(&mut self, more: impl FnOnce(Sample) -> Sample) {
        self.main = more(std::mem::take(&mut self.main));
        self.reload();
    }

    fn reload(&mut self) {
        self.main.save(self.folder.path());
        let host = Host { session_id: "s1".into(), interactive: true, status: Status::Busy, ..Host::default() };
        let session = Some(Arc::new(sample::read(self.folder.path())));
        self.send(Msg::Followed(Followed {
            searched: true,
            id: Some("s1".into()),
            session,
            host: Some(host),
            polling: false,
            seen: self.remembered,
        }));
    }

    pub fn send(&mut self, message: Msg) -> Vec<Effect> {
        let mut effects = self.app.update(message, self.app.shared.now.max(NOW));
        for effect in effects.extract_if(.., |effect| matches!(effect, Effect::Remember(..))) {
            if let Effect::Remember(_, seen) = effect {
                self.remembered = Some(seen);
            }
        }
        effects
    }

    /// Key names as the config spells them, with spaces between. Each counts as following a pause, though the clock moves
    /// only for an effect that waits.
    pub fn press(&mut self, keys: &str) -> Vec<Effect> {
        let mut effects = Vec::new();
        for name in keys.split_whitespace() {
            self.app.typing = typing::Typing::default();
            effects.extend(self.hurry(name));
        }
        effects
    }

    /// The keys come at one instant, and a pause follows if an effect waits for one.
    pub fn hurry(&mut self, keys: &str) -> Vec<Effect> {
        let event = |name: &str| match name.parse::<char>() {
            Ok(c) => KeyEvent::from(crossterm::event::KeyCode::Char(c)),
            Err(_) => crokey::parse(name).unwrap().into(),
        };
        let mut effects = Vec::new();
        for name in keys.split_whitespace() {
            effects.extend(self.send(Msg::Input(vec![Event::Key(event(name))])));
        }
        if self.app.typing.due().is_some() {
            effects.extend(self.wait(typing::PAUSE));
        }
        effects
    }

    /// Lets time pass, with the ticks that the panel asks for.
    pub fn wait(&mut self, time: Millis) -> Vec<Effect> {
        let end = self.app.shared.now + time;
        let mut effects = Vec::new();
        while let Some(tick) = self.app.next_tick().filter(|tick| *tick <= end) {
            effects.extend(self.app.update(Msg::Tick, tick));
        }
        self.app.shared.now = end;
        effects
    }

    /// Gives a pane news as if from the job that it wants now.
    pub fn report(&mut self, pane: Verb, news: impl std::any::Any + Send) {
        let (_, job) = self.app.jobs().into_iter().find(|(owner, _)| *owner == pane).unwrap();
        self.send(Msg::News(pane, job.key, Box::new(news)));
    }

    pub fn paste(&mut self, text: &str) -> Vec<Effect> {
        self.send(Msg::Input(vec![Event::Paste(text.to_owned())]))
    }

    pub fn screen(&mut self) -> String {
        if let Some(source) = self.app.wants().body {
            let mut reader = BodyReader::new(source.clone(), Some("/src/api-server".into()));
            reader.read().unwrap();
            self.send(Msg::Body(source, Ok(reader.body)));
        }
        let mut buffer = Buffer::empty(Rect::new(0, 0, self.app.shared.size.0, self.app.shared.size.1));
        self.app.drawn = super::draw(&self.app, &mut self.cache, &mut buffer);
        let line = |cells: &[ratatui::buffer::Cell]| {
            let mut line = String::new();
            for (column, cell) in cells.iter().enumerate() {
                // A wide character covers the cell behind it.
                if text::width(&line) <= column {
                    line += cell.symbol();
                }
            }
            line.trim_end().to_owned()
        };
        buffer.content.chunks(buffer.area.width.into()).map(line).collect::<Vec<_>>().join("\n")
    }
}
