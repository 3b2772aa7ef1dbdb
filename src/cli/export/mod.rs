//! `export`: a whole session as a document, written while it is read.

mod call;
mod html;
mod markdown;
mod page;
mod story;
#[cfg(test)]
mod tests;

use std::collections::HashMap;
use std::io::{BufWriter, Write};

use self::page::{Format, Page};
use self::story::Verdicts;
use super::context::{load_config, transcript_of};
use super::output::{failed, warn};
use crate::api::log::{Entry, Filter, Payload, Reader};
use crate::session::claude::registry;
use crate::session::{SessionReader, target};
use crate::sys::paths::Paths;

#[derive(clap::Args)]
pub struct Args {
    /// An id, a unique prefix of one, a name, `latest`, or a transcript's path
    session: String,
    /// Markdown, or one HTML page that needs nothing else
    #[arg(long, value_enum, default_value = "md")]
    format: FormatName,
    /// Leave what looks like a secret as it is
    #[arg(long)]
    unmasked: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum FormatName {
    Md,
    Html,
}

pub fn run(paths: &Paths, args: &Args) -> anyhow::Result<()> {
    let hosts = registry::hosts(paths);
    let path = transcript_of(paths, &hosts, &args.session)?;
    let id = target::id_of(&path);
    let host_started = hosts.iter().find(|host| host.session_id == id).map(|host| host.started);
    let session = SessionReader::snapshot_with_work(&path, paths, &load_config(paths), host_started);
    if let Some(trouble) = &session.trouble {
        return Err(failed(format!("{}: {trouble}", path.display())));
    }
    let mut notices = super::report::passed_over(&session);
    let verdicts = verdicts(paths, &id).unwrap_or_else(|error| {
        notices.push(format!("verdicts are left out: {error}"));
        Verdicts::new()
    });
    for notice in &notices {
        warn(notice);
    }
    let format: &dyn Format = match args.format {
        FormatName::Md => &markdown::Markdown,
        FormatName::Html => &html::Html,
    };
    let mut out = BufWriter::new(std::io::stdout().lock());
    story::tell(&mut Page::new(&mut out, format, !args.unmasked), &session, &verdicts, &notices)?;
    Ok(out.flush()?)
}

fn verdicts(paths: &Paths, session_id: &str) -> anyhow::Result<Verdicts> {
    let filter = Filter { session_id: Some(session_id), kind: Some("verdict"), after: 0 };
    let mut verdicts = HashMap::new();
    for row in Reader::new(&paths.log()).oldest(filter, u32::MAX)? {
        if let Entry { prompt_id: Some(prompt_id), payload: Payload::Verdict(verdict), .. } = Entry::from(row) {
            verdicts.insert(prompt_id, verdict);
        }
    }
    Ok(verdicts)
}
