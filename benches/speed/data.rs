//! Generates sessions of a given shape, the same every time.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::calls::{self, Call, Project};
use crate::support::stage::Stage;

pub const NEWEST: &str = "the newest prompt";
/// A word of one prompt in each hundred sessions.
pub const RARE_WORD: &str = "zanzibar";

#[derive(Clone, Copy)]
pub struct Shape {
    /// Turns are added until there are this many bytes. The agents, if there are any, hold half of them.
    pub bytes: usize,
    /// At least this many.
    pub turns: usize,
    /// In each turn. A round is six calls that read, an edit and a check.
    pub rounds: usize,
    /// The length of what those six give, in percent of the usual.
    pub output: usize,
    pub agents: usize,
    pub with_requests: bool,
}

impl Default for Shape {
    fn default() -> Self {
        Self { bytes: 0, turns: 1, rounds: 1, output: 100, agents: 0, with_requests: false }
    }
}

pub fn id(number: usize) -> String {
    format!("00000000-0000-4000-8000-{number:012}")
}

fn envelope(session: &str, uuid: &str, second: usize, fields: Value) -> Value {
    let time = jiff::Timestamp::from_second(1_790_000_000 + second as i64).unwrap().to_string();
    let mut record = json!({
        "parentUuid": null, "isSidechain": false, "cwd": calls::FOLDER, "sessionId": session, "version": "2.1.358", "gitBranch": "main",
        "uuid": uuid, "timestamp": time,
    });
    let Value::Object(fields) = fields else { panic!("a record is an object") };
    record.as_object_mut().unwrap().extend(fields);
    record
}

fn response(id: &str, block: Value, stop: &str) -> Value {
    let usage = json!({"input_tokens": 6, "output_tokens": 310, "cache_creation_input_tokens": 1200, "cache_read_input_tokens": 80_000});
    let message = json!({"id": id, "role": "assistant", "model": "claude-opus-4-6", "content": [block], "stop_reason": stop, "usage": usage});
    json!({"type": "assistant", "requestId": id, "effort": "high", "message": message})
}

fn reply(id: &str, text: &str, stop: &str) -> Value {
    response(id, json!({"type": "text", "text": text}), stop)
}

fn records_of(id: &str, call: Call) -> [Value; 2] {
    let started =
        response(id, json!({"type": "tool_use", "id": id, "name": call.tool, "input": call.input}), "tool_use");
    let content = json!([{"type": "tool_result", "tool_use_id": id, "content": call.output}]);
    [started, json!({"type": "user", "message": {"role": "user", "content": content}, "toolUseResult": call.result})]
}

/// A line to append to the first session.
fn late_line(uuid: &str, fields: Value) -> String {
    format!("{}\n", envelope(&id(0), uuid, 9_000_000, fields))
}

pub fn answer(text: &str) -> String {
    late_line(text, reply(text, text, "end_turn"))
}

/// The lines of a call, and of an answer after it.
pub fn late_call(call: Call) -> String {
    let [started, ended] = records_of("late", call);
    late_line("started", started) + &late_line("ended", ended) + &answer("It is written.")
}

/// One session while it is being written.
struct Session {
    id: String,
    number: usize,
    folder: PathBuf,
    shape: Shape,
    project: Project,
    /// Also its clock, in seconds.
    records: usize,
    agents_written: usize,
}

/// The main conversation's file, or an agent's.
struct Thread {
    file: BufWriter<File>,
    is_agent: bool,
    bytes: usize,
}

impl Thread {
    fn create(path: &Path, is_agent: bool) -> Self {
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        Self { file: BufWriter::new(File::create(path).unwrap()), is_agent, bytes: 0 }
    }
}

/// The last agent has no call that started it, so a screen that counts them all has read every file.
pub fn session(home: &Path, number: usize, shape: Shape) -> PathBuf {
    let folder = home.join(format!(".claude/projects/-src-shop{}", number % 40));
    let path = folder.join(format!("{}.jsonl", id(number)));
    let project = Project::default();
    let mut session = Session { id: id(number), number, folder, shape, project, records: 0, agents_written: 0 };
    let mut main = Thread::create(&path, false);
    let bytes = if shape.agents > 0 { shape.bytes / 2 } else { shape.bytes };
    let mut turns = 0;
    while turns < shape.turns || main.bytes < bytes {
        let matter = if turns == 0 && number % 100 == 1 { RARE_WORD.to_owned() } else { turns.to_string() };
        session.prompt(&mut main, &format!("please look into matter {matter}"));
        session.call(&mut main, calls::tasks(turns));
        for _ in 0..shape.rounds {
            session.round(&mut main);
        }
        turns += 1;
        let by_bytes = (shape.agents * main.bytes).checked_div(bytes).unwrap_or(shape.agents);
        let agents_due = by_bytes.min(shape.agents * turns / shape.turns).min(shape.agents.saturating_sub(1));
        while session.agents_written < agents_due {
            let call = session.agent();
            session.call(&mut main, call);
        }
        session.finish_turn(&mut main);
    }
    if shape.agents > 0 {
        session.agent();
    }
    session.prompt(&mut main, NEWEST);
    session.finish_turn(&mut main);
    path
}

impl Session {
    fn next_id(&self) -> String {
        format!("{}-{}", self.id, self.records)
    }

    fn put(&mut self, thread: &mut Thread, mut fields: Value) {
        if fields["type"] != "api-request-blob" {
            fields["isSidechain"] = thread.is_agent.into();
            fields = envelope(&self.id, &self.next_id(), self.records, fields);
        }
        let line = serde_json::to_string(&fields).unwrap();
        writeln!(thread.file, "{line}").unwrap();
        thread.bytes += line.len();
        self.records += 1;
    }

    fn prompt(&mut self, thread: &mut Thread, text: &str) {
        let message = json!({"role": "user", "content": text});
        self.put(thread, json!({"type": "user", "promptId": self.next_id(), "message": message}));
    }

    fn finish_turn(&mut self, thread: &mut Thread) {
        self.put(thread, reply(&self.next_id(), "That is done, and all tests pass.", "end_turn"));
    }

    fn call(&mut self, thread: &mut Thread, call: Call) {
        for record in records_of(&self.next_id(), call) {
            self.put(thread, record);
        }
    }

    fn round(&mut self, thread: &mut Thread) {
        for (step, length) in [400, 900, 1_500, 2_500, 4_000, 9_000].into_iter().enumerate() {
            let id = self.next_id();
            self.put(thread, reply(&id, "I will read the next file.", "tool_use"));
            for record in records_of(&id, calls::look(length * self.shape.output / 100, self.records % 1_000)) {
                self.put(thread, record);
            }
            if self.shape.with_requests {
                let message = json!({"role": "user", "content": calls::code(20_000, step)});
                self.put(thread, json!({"type": "api-request-blob", "sessionId": self.id, "message": message}));
            }
        }
        let edit = self.project.edit();
        self.call(thread, edit);
        self.call(thread, calls::check(self.records));
    }

    /// Writes the files of the next agent, and gives the call that ran it.
    fn agent(&mut self) -> Call {
        let agent_id = format!("a{}x{:05}", self.number, self.agents_written);
        let task = format!("look after part {}", self.agents_written);
        self.agents_written += 1;
        let path = self.folder.join(format!("{}/subagents/agent-{agent_id}.jsonl", self.id));
        let mut thread = Thread::create(&path, true);
        let note = json!({"agentType": "general-purpose", "description": task});
        std::fs::write(path.with_extension("meta.json"), note.to_string()).unwrap();
        self.prompt(&mut thread, &task);
        self.round(&mut thread);
        while thread.bytes < self.shape.bytes / 2 / self.shape.agents {
            self.round(&mut thread);
        }
        self.finish_turn(&mut thread);
        calls::agent(&agent_id, &task)
    }
}

/// All of them in the first session, which is the worst case for the panel.
pub fn log(stage: &Stage, entries: u32) {
    // Any run makes the file, even one without its provider.
    stage.run(&["run", "x", "--provider", "codex"]);
    let insert = "WITH RECURSIVE counter(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM counter WHERE n < ?1)
        INSERT INTO entries (time, session_id, prompt_id, kind, payload)
        SELECT 1790000000000 + n, ?2, 'prompt-' || n / 4, 'effort',
            json_object('level', 'high', 'chosen_by', 'local_rating', 'reason', 'the cause is unknown: ' || n, 'changed', json('true'))
        FROM counter";
    rusqlite::Connection::open(stage.home.join("mods/decisions.db"))
        .unwrap()
        .execute(insert, (entries, id(0)))
        .unwrap();
}
