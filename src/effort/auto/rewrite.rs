//! Sets the effort and model of the person's turns, in the messages from Codex's terminal.

use std::collections::HashMap;
use std::path::PathBuf;

use serde::Deserialize;
use serde_json::Value;

use super::given::Given;
use super::{Asked, choose, log_entry};
use crate::api::log::Entry;
use crate::effort::policy::Conversation;
use crate::effort::runs::app_server::ModelPage;
use crate::sys::config::Config;
use crate::sys::level::Level;
use crate::sys::provider::{Model, Provider};

#[derive(Default)]
pub struct Rewriter {
    given: Given,
    models: Vec<Model>,
    threads: HashMap<String, Thread>,
}

#[derive(Default)]
struct Thread {
    conversation: Conversation,
    effort: Setting,
    model: Setting,
}

/// The terminal repeats what it was last told, so a value that neither it nor we used before is the person's pick.
#[derive(Default)]
struct Setting {
    /// What the terminal began with.
    first: Option<Option<String>>,
    /// What it sent last, and what went to the server in its place.
    last: [Option<String>; 2],
    is_picked: bool,
}

impl Setting {
    fn see(&mut self, value: Option<&str>) {
        let value = value.map(str::to_owned);
        self.is_picked |= self.first.is_some() && value.is_some() && !self.last.contains(&value);
        self.first.get_or_insert_with(|| value.clone());
        self.last = [value.clone(), value];
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct TurnStart {
    thread_id: String,
    input: Vec<Input>,
    cwd: Option<PathBuf>,
    /// Absent on the terminal's own errands, such as a title.
    turn_trigger: Option<String>,
}

#[derive(Deserialize)]
struct Input {
    #[serde(default)]
    text: String,
}

/// Where a turn names each. The first overrides the second.
const EFFORT: [&str; 2] = ["/collaborationMode/settings/reasoning_effort", "/effort"];
const MODEL: [&str; 2] = ["/collaborationMode/settings/model", "/model"];

fn read(params: &Value, places: [&str; 2]) -> Option<String> {
    places.iter().find_map(|place| Some(params.pointer(place)?.as_str()?.to_owned()))
}

fn write(params: &mut Value, [inner, outer]: [&str; 2], value: &str) {
    params[&outer[1..]] = value.into();
    if let Some((parent, name)) = inner.rsplit_once('/')
        && let Some(Value::Object(settings)) = params.pointer_mut(parent)
    {
        settings.insert(name.to_owned(), value.into());
    }
}

impl Rewriter {
    pub fn new(given: Given) -> Self {
        Self { given, ..Self::default() }
    }

    /// Learns each model's efforts from the list that the terminal asks for.
    pub fn server_said(&mut self, line: &str) {
        #[derive(Deserialize)]
        struct Reply {
            result: ModelPage,
        }
        if line.contains("supportedReasoningEfforts")
            && let Ok(reply) = serde_json::from_str::<Reply>(line)
        {
            self.models.extend(reply.result.models());
        }
    }

    /// For one of the person's turns: the message to send in its place, and the entry that says why.
    pub fn terminal_said(&mut self, line: &str, config: impl FnOnce() -> Config) -> Option<(String, Entry)> {
        let mut message: Value = serde_json::from_str(line).ok().filter(|it: &Value| it["method"] == "turn/start")?;
        let params = message.get_mut("params").filter(|params| params.is_object())?;
        let turn = TurnStart::deserialize(&*params).ok().filter(|turn| turn.turn_trigger.as_deref() == Some("user"))?;
        let (thread, effort) = (self.threads.entry(turn.thread_id.clone()).or_default(), read(params, EFFORT));
        let model = read(params, MODEL);
        thread.effort.see(effort.as_deref());
        thread.model.see(model.as_deref());
        let own_model = if thread.model.is_picked { model } else { thread.model.first.clone().flatten() };
        let asked = Asked {
            provider: Provider::Codex,
            prompt: &turn.input.iter().map(|input| input.text.as_str()).collect::<Vec<_>>().join("\n"),
            cwd: &turn.cwd.unwrap_or_else(|| ".".into()),
            explicit: effort.as_deref().filter(|_| thread.effort.is_picked).or(self.given.effort.as_deref()),
            may_change_model: !thread.model.is_picked && !self.given.names_model,
        };
        let offered = |model: Option<&str>| {
            let listed = self.models.iter().rfind(|listed| Some(&*listed.id) == model.or(own_model.as_deref()));
            listed.map_or(vec![Level::Low, Level::Medium, Level::High], |listed| listed.efforts.clone())
        };
        let choice = choose(&asked, &mut thread.conversation, &config(), offered);
        if let Some(level) = choice.level {
            write(params, EFFORT, level.name());
            thread.effort.last[1] = Some(level.to_string());
        }
        // A level without a model of its own goes back to the person's.
        if let Some(model) = choice.model.clone().or(own_model) {
            write(params, MODEL, &model);
            thread.model.last[1] = Some(model);
        }
        Some((message.to_string(), log_entry(&turn.thread_id, choice)))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_persons_own_pick_wins_but_an_echo_of_ours_does_not() {
        let mut rewriter = Rewriter::default();
        let mut sent = |prompt: &str, effort: Value, trigger: Value| {
            let params = json!({"threadId": "t", "input": [{"text": prompt}], "turnTrigger": trigger, "collaborationMode": {"settings": {"reasoning_effort": effort}}});
            let (line, _) = rewriter
                .terminal_said(&json!({"method": "turn/start", "params": params}).to_string(), Config::default)?;
            read(&serde_json::from_str::<Value>(&line).unwrap()["params"], EFFORT)
        };
        assert_eq!(sent("fix the typo", json!("medium"), json!("user")).unwrap(), "low");
        assert_eq!(sent("write a title", Value::Null, Value::Null), None);
        assert_eq!(sent("redesign the cache", json!("low"), json!("user")).unwrap(), "high");
        assert_eq!(sent("redesign the queue", json!("medium"), json!("user")).unwrap(), "medium");
        assert_eq!(sent("redesign the store", json!("medium"), json!("user")).unwrap(), "medium");
    }
}
