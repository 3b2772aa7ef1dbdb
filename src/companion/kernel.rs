//! The Bun process of the eval kernel: starting it, and telling its messages from what its cells print.

use std::io::{BufRead, BufReader, Read, Write};
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::mpsc;

use anyhow::Context;

use super::bridge::protocol::Ticket;
use super::framework::kernel_wire::{Order, Report};
use super::input::{Input, Inputs};
use super::mods::eval::{NO_BUN, OUTPUT_LIMIT};
use crate::sys::group::Group;
use crate::sys::paths::{Paths, write_atomically};
use crate::sys::text;

const SOURCE: &str = include_str!("../../assets/kernel/kernel.ts");
const LONGEST_MESSAGE: u64 = 32 << 20;

pub struct Kernel {
    orders: mpsc::Sender<Order>,
    _group: Group,
}

impl Kernel {
    /// Its reports carry `life`, so that the last words of an earlier kernel are not taken for this one's.
    pub fn start(paths: &Paths, bun: &Path, cwd: &str, life: Ticket, inputs: Inputs) -> anyhow::Result<Self> {
        let script = paths.cache.join("kernel.ts");
        write_atomically(&script, SOURCE.as_bytes()).with_context(|| format!("cannot write {}", script.display()))?;
        let (mark, (output, sink)) = (uuid::Uuid::new_v4().simple().to_string(), std::io::pipe()?);
        let mut command = Command::new(bun);
        // A project's bunfig.toml could run code that no one was asked about.
        command
            .args(["--no-install", "--no-env-file", "--config=/dev/null"])
            .arg(&script)
            .arg(&mark)
            .current_dir(cwd)
            .env("NO_COLOR", "1");
        let mut group =
            Group::spawn(command.stdin(Stdio::piped()).stdout(sink.try_clone()?).stderr(sink)).context(NO_BUN)?;
        let mut stdin = group.child.stdin.take().context("the kernel has no stdin")?;
        let (orders, queue) = mpsc::channel::<Order>();
        // A cell in an endless loop reads nothing, so writing may block.
        std::thread::spawn(move || {
            queue.iter().try_for_each(|order| writeln!(stdin, "{}", serde_json::to_string(&order)?))
        });
        std::thread::spawn(move || {
            listen(BufReader::new(output), &mark, |report| drop(inputs.send(Input::Kernel(life, report))))
        });
        Ok(Self { orders, _group: group })
    }

    pub fn order(&self, order: Order) {
        let _ = self.orders.send(order);
    }
}

fn listen(mut output: impl BufRead, mark: &str, report: impl Fn(Report)) {
    // In bytes. A flood is read and dropped here, and never reaches the event loop.
    let mut room = 4 * OUTPUT_LIMIT + 1;
    while let Ok(bytes @ [_, ..]) = output.fill_buf() {
        let mut piece = bytes[..memchr::memchr(0, bytes).unwrap_or(bytes.len())].to_vec();
        output.consume(piece.len().max(1));
        if piece.is_empty() {
            let _ = output.by_ref().take(mark.len() as u64).read_until(0, &mut piece);
        }
        if piece == mark.as_bytes() {
            let mut line = Vec::new();
            let _ = output.by_ref().take(LONGEST_MESSAGE).read_until(b'\n', &mut line);
            let Ok(message) = serde_json::from_str(&text::repaired_json(&line)) else { continue };
            if matches!(message, Report::Done { .. }) {
                room = 4 * OUTPUT_LIMIT + 1;
            }
            report(message);
        } else if room > 0 {
            piece.truncate(room);
            room -= piece.len();
            report(Report::Printed { bytes: piece });
        }
    }
    report(Report::Gone { cause: "the kernel crashed or exited".to_owned() });
}
