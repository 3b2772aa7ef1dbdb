//! `recommend`: a prompt's effort by the local rules. It stores nothing.

use std::io::Read;
use std::path::PathBuf;

use anyhow::{Context, ensure};

use super::{load_config, print, print_json};
use crate::effort::policy::{self, Recommendation};
use crate::sys::level::Level;
use crate::sys::paths::Paths;
use crate::sys::provider::Provider;

#[derive(clap::Args)]
#[group(required = true, multiple = false)]
pub struct Prompt {
    /// The task, in words
    prompt: Option<String>,
    /// Read the prompt from a file; `-` is standard input
    #[arg(long, value_name = "FILE")]
    prompt_file: Option<PathBuf>,
}

impl Prompt {
    pub fn read(&self) -> anyhow::Result<String> {
        let prompt = match &self.prompt_file {
            None => self.prompt.clone().unwrap_or_default(),
            Some(file) if file.as_os_str() == "-" => {
                let mut bytes = Vec::new();
                std::io::stdin().read_to_end(&mut bytes).context("cannot read the prompt")?;
                crate::sys::text::decode_file(&bytes)
            }
            Some(file) => crate::sys::text::decode_file(
                &std::fs::read(file).with_context(|| format!("cannot read {}", file.display()))?,
            ),
        };
        ensure!(!prompt.trim().is_empty(), "the prompt is empty");
        Ok(prompt)
    }
}

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    prompt: Prompt,
    /// Also name the model that `[models]` gives this provider for the level
    #[arg(long)]
    provider: Option<Provider>,
    /// Never go above this [default: the ceiling under `[effort]`]
    #[arg(long, value_name = "LEVEL")]
    max_effort: Option<Level>,
    /// The reply that the prompt answers; its end counts
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    reply: Option<String>,
    /// The level of the turn before
    #[arg(long, value_name = "LEVEL")]
    last_level: Option<Level>,
    /// The turn before failed
    #[arg(long)]
    last_failed: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(paths: &Paths, args: &Args) -> anyhow::Result<()> {
    let reply = args.reply.clone().unwrap_or_default();
    let context = policy::Context { reply, last_level: args.last_level, last_failed: args.last_failed };
    let advice =
        Recommendation::new(&args.prompt.read()?, &context, args.provider, args.max_effort, &load_config(paths));
    if args.json {
        return print_json(&advice);
    }
    let model = advice.model.map(|model| format!(" on {model}")).unwrap_or_default();
    Ok(print(format!("{}{model}: {}", advice.rating.effort, advice.rating.explained()))?)
}
