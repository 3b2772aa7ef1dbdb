//! Reads managed runs back from the log.

use super::{Error, Reader, RunEntry, RunStatus};

impl Reader {
    /// The last state of the newest runs, newest first.
    pub fn runs(&mut self, limit: u32) -> Result<Vec<RunEntry>, Error> {
        let mut runs = self.stored_runs(limit)?;
        let is_gone = |run: &&RunEntry| run.status == RunStatus::Running && !run.process.is_running();
        let gone: Vec<String> = runs.iter().filter(is_gone).map(|run| run.run_id.clone()).collect();
        if !gone.is_empty() {
            // One may have ended properly between the read and the look at its process.
            runs = self.stored_runs(limit)?;
        }
        for run in runs.iter_mut().filter(|run| run.status == RunStatus::Running && gone.contains(&run.run_id)) {
            run.status = RunStatus::Crashed;
            run.reason = Some("its process ended without a result".to_owned());
        }
        Ok(runs)
    }

    fn stored_runs(&mut self, limit: u32) -> Result<Vec<RunEntry>, Error> {
        let query = "SELECT payload FROM entries JOIN (
                SELECT min(id) AS first, max(id) AS last FROM entries WHERE kind = 'run' AND json_valid(payload)
                GROUP BY payload ->> 'run_id'
            ) ON id = last ORDER BY first DESC LIMIT ?";
        let payloads: Vec<String> = self.select(query, [limit], |row| row.get(0))?;
        Ok(payloads.iter().filter_map(|payload| serde_json::from_str(payload).ok()).collect())
    }
}
