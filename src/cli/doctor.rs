//! `doctor`: checks each link from Claude Code to the panel, and says how to mend a broken one.

use super::{failed, print};
use crate::api::log::{Filter, Reader};
use crate::api::socket::{client, place};
use crate::companion::bridge::files::{NAME, Plugin};
use crate::companion::bridge::{claude, files};
use crate::companion::mods::Mods;
use crate::companion::mods::eval::NO_BUN;
use crate::decision::Backend;
use crate::effort::runs::probe;
use crate::panel::state::settings::Settings;
use crate::rules::RuleSet;
use crate::session::claude::{locate, registry, settings};
use crate::session::host::{Host, Managed, NO_PERMISSION_ANSWERS};
use crate::sys::config::{Config, Switch};
use crate::sys::paths::Paths;
use crate::sys::provider::{Capabilities, Provider};
use crate::sys::text::{format, head, version_is_at_least};
use crate::sys::{debug_log, mounts, paths, text};

const REINSTALL: &str = "run `claude-mods-tui install`";

pub enum Finding {
    Sound(String),
    /// Worth knowing, but nothing is broken.
    Note(String),
    Broken(String),
}

use Finding::{Broken, Note, Sound};

pub async fn run(paths: &Paths) -> anyhow::Result<()> {
    let mut findings = Vec::new();
    match claude::supported_version().and_then(|version| Ok((version, claude::plugins()?))) {
        Ok((version, plugins)) => {
            findings
                .extend([("claude", Sound(format!("Claude Code {version}"))), ("bridge", bridge(paths, &plugins)?)]);
            let wanted = files::names_for(&version).len();
            if (1..wanted).contains(&plugins.iter().filter(|plugin| plugin.is_ours()).count()) {
                findings.push(("eval", Note(format!("this Claude Code can now run it; {REINSTALL}"))));
            }
            findings.extend(code_mode(paths, &version, &plugins).map(|finding| ("code mode", finding)));
            findings.extend(rivals(&plugins).map(|finding| ("plugins", finding)));
        }
        Err(error) => findings.push(("claude", Broken(format!("{error:#}")))),
    }
    findings.extend(config(paths).into_iter().map(|finding| ("config", finding)));
    findings.extend([("transcripts", transcripts(paths)), ("log", log(paths)), ("sockets", sockets(paths))]);
    findings.extend(Managed::on_disk(paths).map(|managed| ("policy", policy(&managed))));
    findings.push(("debug log", debug(paths)));
    let settings = Config::load(&paths.config_file()).config;
    findings.extend(mods(&settings));
    findings.push((
        "bun",
        match tool(&settings.eval.bun, "--version", &format!("only eval needs it: {NO_BUN}")) {
            Note(_) if settings.eval.enabled => Broken(NO_BUN.to_owned()),
            finding => finding,
        },
    ));
    let rules = RuleSet::load(paths, &std::env::current_dir()?);
    findings.extend(rules.faults().map(|fault| ("rules", Note(fault))));
    for host in registry::hosts(paths) {
        findings.push(("session", session(paths, &host).await));
    }
    findings.extend(probe::all().await.iter().filter_map(provider));
    findings.push(("tmux", tool("tmux", "-V", "only `launch` needs it")));
    for (name, finding) in &findings {
        let (mark, text) = match finding {
            Sound(text) => ("✓", text),
            Note(text) => ("!", text),
            Broken(text) => ("✗", text),
        };
        print(format!("{mark} {name:<12}{text}"))?;
    }
    match findings.iter().filter(|(_, finding)| matches!(finding, Broken(_))).count() {
        0 => Ok(()),
        broken => Err(failed(format!("{} to mend", format::count(broken, "problem")))),
    }
}

fn bridge(paths: &Paths, plugins: &[claude::Installed]) -> anyhow::Result<Finding> {
    let version = Plugin::new(paths)?.version;
    Ok(match plugins.iter().find(|plugin| plugin.id == claude::plugin_id(NAME)) {
        None => Broken(format!("not installed; {REINSTALL}")),
        Some(plugin) if !plugin.enabled => Broken(format!("disabled; {REINSTALL}")),
        Some(plugin) if plugin.version != version => {
            Broken(format!("installed for another binary or home folder; {REINSTALL}"))
        }
        Some(_) => Sound(format!("installed, {version}")),
    })
}

/// Claude Code does not start Code Mode beside a plugin that checks tool calls, as the bridge does.
fn code_mode(paths: &Paths, version: &str, plugins: &[claude::Installed]) -> Option<Finding> {
    const SWITCH: &str = "CLAUDE_CODE_EXPERIMENTAL_CODE_MODE";
    let place = settings::switched_on(SWITCH, paths, &std::env::current_dir().ok()?)?;
    let is_in_the_way = plugins.iter().any(|plugin| plugin.is_ours() && plugin.enabled);
    (is_in_the_way && version_is_at_least(version, [2, 1, 323])).then(|| {
        Note(format!(
            "{SWITCH} is set in {place}, but Code Mode does not start beside the bridge, which checks tool calls; to \
             have it, run `claude-mods-tui uninstall`"
        ))
    })
}

/// Other plugins whose code names one of our commands: two mods at one job undo each other's work.
fn rivals(plugins: &[claude::Installed]) -> impl Iterator<Item = Finding> {
    let commands: Vec<&str> = Mods::default().commands().iter().map(|command| command.name).collect();
    plugins.iter().filter(|plugin| plugin.enabled && !plugin.is_ours()).filter_map(move |plugin| {
        let files = paths::children(&plugin.install_path.as_ref()?.join("hooks"));
        let code: String = files.filter_map(|path| std::fs::read_to_string(path).ok()).collect();
        let is_named =
            |name: &&&str| ['"', '\''].iter().any(|quote| code.contains(&format!("name: {quote}{name}{quote}")));
        let name = commands.iter().find(is_named)?;
        Some(Note(format!(
            "{0} also has /{name}; turn one off, for instance with `claude plugin disable {0}`",
            plugin.id
        )))
    })
}

fn config(paths: &Paths) -> Vec<Finding> {
    let (file, problems) = (paths.config_file(), Settings::load(paths, None).problems);
    if problems.is_empty() {
        return vec![Sound(format!(
            "{}{}",
            file.display(),
            if file.exists() { "" } else { " (absent, so the defaults)" }
        ))];
    }
    problems.into_iter().map(Broken).collect()
}

fn mods(config: &Config) -> impl Iterator<Item = (&'static str, Finding)> {
    Switch::ALL.into_iter().map(|switch| {
        let finding = match (switch, Backend::of(&config.decision)) {
            _ if !switch.is_on(config) => Sound("off".to_owned()),
            (Switch::Decision, Err(cause)) => Broken(cause),
            (Switch::Decision, Ok(Backend::SystemOne(endpoint))) if let Err(cause) = endpoint.key() => {
                Broken(format!("{cause}; {} needs it in Claude Code's environment", endpoint.host()))
            }
            _ => Sound(super::install::what_it_sends(switch, config)),
        };
        (switch.about().table, finding)
    })
}

/// Each is optional, so none counts as broken.
fn provider(found: &Capabilities) -> Option<(&'static str, Finding)> {
    let Capabilities { provider, version, models, .. } = found;
    let title = format!("{} {}", provider.title(), version.as_deref().unwrap_or_default());
    let finding = match (&found.path, &found.trouble, models.iter().find(|model| model.is_default)) {
        (None, ..) if *provider == Provider::Claude => return None,
        (None, ..) => Note(format!("not found; only needed to use {}", provider.title())),
        (_, Some(trouble), _) => Note(text::excerpt(trouble, 300)),
        (.., Some(usual)) => Sound(format!(
            "{title} can do runs: {}; {} takes {}",
            format::count(models.len(), "model"),
            usual.id,
            usual.range()
        )),
        _ if *provider == Provider::Opencode => Sound(format!("{title}; `config opencode` says how to add the plugin")),
        _ => Sound(title),
    };
    Some((if *provider == Provider::Claude { "runs" } else { provider.name() }, finding))
}

fn transcripts(paths: &Paths) -> Finding {
    let folder = paths.projects().next().unwrap_or_default();
    match locate::transcripts(paths).count() {
        0 => Note(format!(
            "none in {}; send Claude Code a prompt, or set CLAUDE_CONFIG_DIR as it has it",
            folder.display()
        )),
        count => Sound(format!("{} in {}", format::count(count, "session"), folder.display())),
    }
}

fn log(paths: &Paths) -> Finding {
    let path = paths.log();
    let mut reader = Reader::new(&path);
    match reader.check_writable().and_then(|()| reader.newest(Filter::default(), 1)) {
        Err(error) => Broken(error.to_string()),
        Ok(_) if let Some(kind) = mounts::network_type(&path) => Note(format!(
            "{} is on a network file system ({kind}), where SQLite's WAL mode can corrupt it; point XDG_DATA_HOME or CLAUDE_MODS_HOME to a local disk",
            path.display()
        )),
        Ok(_) if !path.exists() => Sound(format!("{} (the first session with the bridge makes it)", path.display())),

        Ok(_) => Sound(path.display().to_string()),
    }
}

fn policy(managed: &Managed) -> Finding {
    let files: Vec<String> = managed.files.iter().map(|path| path.display().to_string()).collect();
    Note(format!("{} ({})", managed.in_words(), files.join(", ")))
}

fn debug(paths: &Paths) -> Finding {
    let path = debug_log::path(paths);
    if debug_log::is_on() {
        return Sound(path.display().to_string());
    }
    Sound(format!("off; start Claude Code and the panel with {}=1 to write {}", debug_log::SWITCH, path.display()))
}

fn sockets(paths: &Paths) -> Finding {
    let folder = place::folder(paths);
    match place::check_folder(&folder) {
        Err(error) if folder.symlink_metadata().is_ok() => Broken(error.to_string()),
        _ => Sound(folder.display().to_string()),
    }
}

async fn session(paths: &Paths, host: &Host) -> Finding {
    let name = format!("{} in {}", head(&host.session_id, 8), host.cwd.as_deref().unwrap_or("?"));
    let socket = match super::send::companion_of(paths, Some(&host.session_id)) {
        Ok((_, socket)) => socket,
        Err(error) => return Note(format!("{name}: {error}")),
    };
    match client::state(&socket, None).await {
        Ok(live) if live.managed => Note(format!("{name}: its companion answers; {NO_PERMISSION_ANSWERS}")),
        Ok(live) => Sound(format!("{name}: its companion {} answers", live.version)),
        Err(failure) => Broken(format!("{name}: {failure}; if that lasts past your next prompt, restart Claude Code")),
    }
}

/// A program that only some features need.
fn tool(program: impl AsRef<std::ffi::OsStr>, version_flag: &str, advice: &str) -> Finding {
    match std::process::Command::new(program).arg(version_flag).stdin(std::process::Stdio::null()).output() {
        Ok(output) if output.status.success() => Sound(text::excerpt(&String::from_utf8_lossy(&output.stdout), 60)),
        _ => Note(format!("not found; {advice}")),
    }
}
