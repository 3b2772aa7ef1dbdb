//! `install` and `uninstall`, and what they tell the person.

use super::{failed, print};
use crate::companion::bridge::files::Plugin;
use crate::companion::bridge::setup;
use crate::decision::Backend;
use crate::sys::config::{Config, Rater, Switch};
use crate::sys::paths::Paths;
use crate::sys::text::format;

pub fn install(paths: &Paths) -> anyhow::Result<()> {
    let version = setup::add(paths).map_err(failed)?;
    print(format!("Installed the bridge in Claude Code {version}. It starts with your next session.\n"))?;
    let config = super::load_config(paths);
    print(format!("  on   Log and steering: kept in {}", paths.log().display()))?;
    for switch in Switch::ALL {
        let (about, state) = (switch.about(), if switch.is_on(&config) { "on " } else { "off" });
        print(format!("  {state}  {} (/{}): {}", about.title, about.command, what_it_sends(switch, &config)))?;
    }
    print(format!(
        "  {}  Eval kernel: runs code with your permission; `enabled` under [eval]",
        if config.eval.enabled { "on " } else { "off" }
    ))?;
    print(format!(
        "  {}  Permission prompts and plans in the panel: `answer_from_panel = true` under [permissions] in {}",
        if config.permissions.answer_from_panel { "on " } else { "off" },
        paths.config_file().display()
    ))?;
    if config.effort.enabled {
        print(format!("\nEffort: your `effortLevel` is the default. {}", config.effort.range_in_words()))?;
    }
    let scope = if config.spending.headless { "all sessions" } else { "interactive sessions only" };
    let budget = format::dollars(config.spending.budget_usd);
    print(format!(
        "\nCost: the mods call models in {scope}, on a budget of {budget} a session. A call starts only if its estimate fits."
    ))?;
    print(
        "Run `claude-mods-tui` in a pane beside Claude Code; `,` there switches mods. `claude-mods-tui uninstall` undoes this.",
    )?;
    Ok(())
}

pub fn what_it_sends(switch: Switch, config: &Config) -> String {
    let judge = Backend::of(&config.decision)
        .map_or_else(|cause| format!("nowhere ({cause})"), |backend| backend.destination());
    match switch {
        Switch::Decision => format!("questions are sent to {judge}"),
        Switch::Effort if config.effort.rater == Rater::Local => "rates prompts on this machine".to_owned(),
        Switch::Effort => format!(
            "sends the first 4,000 characters of each prompt to {judge}, with the last 1,500 of the reply before it, \
            the last level and whether that turn failed"
        ),
        Switch::Resume => "sends the last 2,000 characters of each reply there too, and may start one turn".to_owned(),
        Switch::Supervisor => {
            "asks your session's model once after each turn that did work, mostly from its cache".to_owned()
        }
        Switch::Rules => "sends nothing, unless a rule has a `question` for the decision model".to_owned(),
        Switch::Subagents => "sends nothing".to_owned(),
    }
}

pub fn uninstall(paths: &Paths) -> anyhow::Result<()> {
    let was_there = setup::remove().map_err(failed)?;
    let _ = std::fs::remove_dir_all(Plugin::new(paths)?.marketplace);
    let outcome = if was_there {
        "Removed the bridge; running sessions keep it until they end."
    } else {
        "The bridge is not installed."
    };
    Ok(print(format!(
        "{outcome} Your config stays in {}, and the log in {}, beside the outputs that compactions saved.",
        paths.config_file().display(),
        paths.log().display()
    ))?)
}
