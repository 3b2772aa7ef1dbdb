//! `log`: entries of the decision log, once or as they come.

use std::time::Duration;

use super::{failed, print, print_json};
use crate::api::log::{self, Entry, Filter, Reader, Row};
use crate::session::claude::{locate, registry};
use crate::sys::paths::Paths;
use crate::sys::text::{self, format};
use crate::sys::watch::Watch;

const PAGE: u32 = 1_000;

#[derive(clap::Args)]
pub struct Args {
    /// Only this session's entries
    #[arg(long)]
    session: Option<String>,
    /// Only entries of this kind, such as turn, agent or steer
    #[arg(long)]
    kind: Option<String>,
    /// Go on printing new entries
    #[arg(long, short)]
    follow: bool,
    /// Print JSON Lines
    #[arg(long)]
    json: bool,
}

pub fn run(paths: &Paths, args: &Args) -> anyhow::Result<()> {
    let mut reader = Reader::new(&paths.log());
    let session_id = args.session.as_deref().map(|query| session_id(paths, &mut reader, query)).transpose()?;
    let mut filter = Filter { session_id: session_id.as_deref(), kind: args.kind.as_deref(), after: 0 };
    let zone = jiff::tz::TimeZone::system();
    let (wake, woken) = std::sync::mpsc::channel();
    let on_hint = move |hint| {
        if log::may_have_changed(&hint) {
            _ = wake.send(());
        }
    };
    let mut watch = args.follow.then(|| Watch::new(on_hint));
    let mut settling = [].iter();
    loop {
        if let Some(watch) = &mut watch {
            _ = watch.set([paths.data.clone()]);
        }
        if reader.was_replaced() {
            filter.after = 0;
        }
        let rows = reader.oldest(filter, PAGE).map_err(failed)?;
        filter.after = rows.last().map_or(filter.after, |row| row.id);
        let has_more = rows.len() == PAGE as usize;
        for row in rows {
            if args.json { print_json(&row)? } else { print(line(row, &zone))? }
        }
        match &watch {
            _ if has_more => {}
            None => {
                args.kind
                    .iter()
                    .filter(|_| filter.after == 0 && !args.json)
                    .for_each(|kind| super::warn(&format!("there is no entry of the kind `{kind}`")));
                return Ok(());
            }
            Some(watch) => {
                if woken
                    .recv_timeout(settling.next().copied().or(watch.poll_interval()).unwrap_or(Duration::MAX))
                    .is_ok()
                {
                    settling = log::SETTLE.iter();
                }
            }
        }
    }
}

/// The log can outlive a transcript, and can be ahead of one.
fn session_id(paths: &Paths, reader: &mut Reader, query: &str) -> anyhow::Result<String> {
    let found = locate::resolve(paths, &registry::hosts(paths), query);
    let mut is_logged =
        || reader.oldest(Filter { session_id: Some(query), ..Filter::default() }, 1).is_ok_and(|rows| !rows.is_empty());
    if found.is_err() && (uuid::Uuid::try_parse(query).is_ok() || is_logged()) {
        return Ok(query.to_owned());
    }
    Ok(found?.id)
}

fn line(row: Row, zone: &jiff::tz::TimeZone) -> String {
    let entry = Entry::from(row);
    let session = text::head(entry.session_id.as_deref().unwrap_or("-"), 8);
    let time = format::local(entry.time, zone, "%Y-%m-%d %H:%M:%S");
    format!("{time}  {session:<8}  {:<10}  {}", text::excerpt(entry.payload.author(), 20), entry.payload.summary())
}
