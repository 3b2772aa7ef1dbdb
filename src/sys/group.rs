//! A child in a process group of its own, which cannot outlive this process however that ends.

use std::io;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitStatus, Stdio};

use tokio::signal::unix::{SignalKind, signal};

/// Dropping it ends the whole group.
pub struct Group {
    pub child: Child,
    /// Waits on a pipe from us, which closes even if we are killed, and then ends the group.
    reaper: Child,
}

impl Group {
    pub fn spawn(command: &mut Command) -> io::Result<Self> {
        // The reaper leads the group, so that the group's id cannot be reused while we may still signal it.
        let mut reaper = Command::new("/bin/sh");
        reaper
            .args(["-c", "trap '' INT TERM HUP TSTP TTIN TTOU; read _; kill -s KILL 0"])
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        let mut reaper = reaper.process_group(0).spawn()?;
        match command.process_group(reaper.id() as i32).spawn() {
            Ok(child) => Ok(Self { child, reaper }),
            Err(error) => reaper.wait().and(Err(error)),
        }
    }

    /// Waits for the child alone. What it started may live on, and keep its pipes open.
    pub async fn exit(&mut self) -> io::Result<ExitStatus> {
        let mut children = signal(SignalKind::child())?;
        loop {
            if let Some(status) = self.child.try_wait()? {
                return Ok(status);
            }
            children.recv().await;
        }
    }

    /// Ends whatever is left of it.
    pub fn kill(&mut self) {
        // The reaper would do this too, unless the group has been stopped.
        if matches!(self.reaper.try_wait(), Ok(None))
            && let Some(leader) = crate::sys::process::raw_pid(self.reaper.id())
        {
            let _ = rustix::process::kill_process_group(leader, rustix::process::Signal::KILL);
        }
        let _ = (self.reaper.wait(), self.child.kill(), self.child.wait());
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        self.kill();
    }
}
