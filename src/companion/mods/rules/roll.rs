//! Which rules are in force: loads, switches and strikes them, and tells the person how they stand.

use std::collections::HashSet;
use std::sync::Arc;

use super::{Rules, STRIKES};
use crate::api::log::{Payload, RulesLoadedEntry};
use crate::api::reply::Reply;
use crate::api::socket::protocol::RuleStatus;
use crate::companion::bridge::hold::Ask;
use crate::companion::bridge::protocol::CommandAnswer;
use crate::companion::framework::{Effect, Out, World};
use crate::rules::{Rule, RuleSet};
use crate::sys::text::format;

const ERRORS_TOLD: usize = 5;
/// Their calls need not wait for the companion while they are in no rule's scope.
const BUSIEST_TOOLS: [&str; 8] = ["Read", "Grep", "Glob", "Bash", "Edit", "Write", "WebFetch", "WebSearch"];

/// What the command takes besides `on` and `off`.
#[derive(strum::EnumString)]
enum Words {
    #[strum(serialize = "")]
    List,
    #[strum(serialize = "reload")]
    Reload,
}

impl Rules {
    pub(super) fn command(&mut self, args: &str, ask: &Ask<CommandAnswer>, world: &World, out: &mut Out) {
        match args.parse() {
            Ok(Words::List) => ask.say(&self.listing(world)),
            Ok(Words::Reload) => {
                self.reload(out);
                ask.say("Reading the rule files anew.");
            }
            Err(_) => {}
        }
    }

    pub fn reload_for_write(&mut self, out: &mut Out) -> Reply {
        self.reload(out);
        Reply::noted("rules reloaded")
    }

    fn warn_of_new_errors(&self, set: &RuleSet, world: &World, out: &mut Out) {
        let known: HashSet<String> = self.set.faults().collect();
        let new: Vec<String> = set.faults().filter(|fault| !known.contains(fault)).collect();
        for error in new.iter().take(ERRORS_TOLD) {
            out.warn(world, error);
        }
        if new.len() > ERRORS_TOLD {
            let more = new.len() - ERRORS_TOLD;
            out.warn(world, &format!("and {more} more; `claude-mods-tui rules list` names them all"));
        }
    }

    pub(super) fn reload(&mut self, out: &mut Out) {
        self.runaways.clear();
        out.effect(Effect::LoadRules);
    }

    pub(super) fn loaded(&mut self, set: &Arc<RuleSet>, world: &World, out: &mut Out) {
        if **set != *self.set {
            if world.config.rules.enabled {
                self.warn_of_new_errors(set, world, out);
            }
            self.runaways.clear();
            self.set = set.clone();
        }
        self.is_loaded = true;
        let is_spared = |tool: &&str| set.active().all(|(_, _, logic)| !logic.hears_tool(tool));
        self.spared_tools = BUSIEST_TOOLS.into_iter().filter(is_spared).collect();
        self.restate();
    }

    pub(super) fn restate(&mut self) {
        let status = |rule: &Rule| {
            let fired = self.kept.fired.get(&rule.name);
            let runaway = self.runaways.get(&rule.name).map(|times| runaway(*times));
            let fault = rule.fault();
            RuleStatus {
                name: rule.name.clone(),
                path: rule.path.display().to_string(),
                description: rule.description.clone(),
                enabled: rule.enabled && !self.kept.off.contains(&rule.name),
                fires_in_part: runaway.is_none() && rule.logic.is_ok() && fault.is_some(),
                error: runaway.or(fault),
                hits: fired.map_or(0, |fired| fired.count),
                last_hit: fired.map(|fired| fired.time),
            }
        };
        self.statuses = self.set.rules.iter().map(status).collect();
    }

    fn listing(&self, world: &World) -> String {
        let line = |status: &RuleStatus| {
            let state = if status.enabled { format::count(status.hits as usize, "hit") } else { "off".to_owned() };
            format!("\n{}  {}", status.name, status.error.as_ref().unwrap_or(&state))
        };
        let state = if world.config.rules.enabled { "loaded" } else { "loaded, but rules are off" };
        format!(
            "{} {state}.{}",
            format::count(self.statuses.len(), "rule"),
            self.statuses.iter().map(line).collect::<String>()
        )
    }

    pub fn switch(&mut self, name: &str, on: bool) -> Reply {
        match self.set.rules.iter().find(|rule| rule.name == name) {
            None => return Reply::failed("there is no such rule"),
            Some(rule) if !rule.enabled => return Reply::failed("its file has `enabled: false`"),
            Some(_) if on => self.kept.off.remove(name),
            Some(_) => self.kept.off.insert(name.to_owned()),
        };
        self.restate();
        Reply::noted(format!("{name} is {} for this session", if on { "on" } else { "off" }))
    }

    pub(super) fn strike(&mut self, rule: &str, world: &World, out: &mut Out) {
        let times = self.runaways.entry(rule.to_owned()).or_default();
        *times += 1;
        out.warn(world, &format!("rule {rule}: {}", runaway(*times)));
        self.restate();
    }

    pub(super) fn is_live(&self, name: &str) -> bool {
        !self.kept.off.contains(name) && self.runaways.get(name) < Some(&STRIKES)
    }

    pub(super) fn names_in_force(&self, world: &World) -> HashSet<String> {
        let names = self.set.active().map(|(_, rule, _)| &rule.name);
        names.filter(|name| world.config.rules.enabled && self.is_live(name)).cloned().collect()
    }

    /// Each rule once a session, so that one which never fires can be told from one that has had no chance.
    pub(super) fn log_those_in_force(&mut self, world: &World, out: &mut Out) {
        let in_force = self.names_in_force(world);
        let mut files = Vec::new();
        for rule in self.set.rules.iter().filter(|rule| in_force.contains(&rule.name)) {
            // JSON cannot hold a path that is not UTF-8.
            if rule.path.to_str().is_some() && !self.logged_files.contains(&rule.path) {
                self.logged_files.insert(rule.path.clone());
                files.push(rule.path.clone());
            }
        }
        if !files.is_empty() {
            out.log_under(world, None, None, Payload::RulesLoaded(RulesLoadedEntry { files }));
        }
    }
}

fn runaway(times: u32) -> String {
    let consequence =
        if times >= STRIKES { "so it is left out until rules are reloaded" } else { "and the call went on" };
    format!("its pattern ran away and was cut off ({times}×), {consequence}")
}
