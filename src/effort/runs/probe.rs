//! Asks the providers on this machine what they can do. No model is called.

use std::process::Command;
use std::time::Duration;

use super::wire::Wire;
use super::{Blocked, claude, codex};
use crate::sys::provider::{Capabilities, Provider};
use crate::sys::text;

const PATIENCE: Duration = Duration::from_secs(15);

pub async fn all() -> Vec<Capabilities> {
    <[_; 3]>::from(tokio::join!(one(Provider::Claude), one(Provider::Codex), one(Provider::Opencode))).into()
}

async fn one(provider: Provider) -> Capabilities {
    let mut found = Capabilities { provider, path: provider.find(), version: None, models: Vec::new(), trouble: None };
    if found.path.is_some() {
        match tokio::time::timeout(PATIENCE, ask(&mut found)).await {
            Ok(Ok(())) => {}
            Ok(Err(blocked)) => found.trouble = Some(blocked.to_string()),
            Err(_) => found.trouble = Some(format!("`{provider}` does not answer")),
        }
    }
    found
}

async fn ask(found: &mut Capabilities) -> Result<(), Blocked> {
    let provider = found.provider;
    let mut wire = Wire::spawn(provider, Command::new(provider.name()).arg("--version"))?;
    let Some(line) = wire.line().await else { return Err(wire.ended().await) };
    found.version =
        line.split_whitespace().find(|word| word.starts_with(char::is_numeric)).map(|word| text::excerpt(word, 20));
    // Not the current folder, whose own settings nobody has agreed to load.
    let cwd = std::path::Path::new("/");
    (found.models, found.trouble) = match provider {
        Provider::Claude => claude::probe(cwd).await?,
        Provider::Codex => codex::probe(cwd).await?,
        Provider::Opencode => Default::default(),
    };
    Ok(())
}
