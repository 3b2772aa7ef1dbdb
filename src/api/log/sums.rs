//! What SQLite can add up over the log faster than we could read it.

use std::collections::HashMap;

use super::{Error, Reader, Solved};
use crate::sys::clock::Millis;

/// What the mods spent on one prompt, and its last verdict.
#[derive(Clone, Debug, Default)]
pub struct TurnSpend {
    pub solved: Option<Solved>,
    pub cost_usd: f64,
    /// The person's last word on its effort.
    pub effort_mark: Option<super::Direction>,
    /// What the person marked as wrong: the kind of each finding, or `verdict`.
    pub wrong: Vec<String>,
}

fn solved(word: Option<String>) -> Option<Solved> {
    serde_json::from_value(word?.into()).ok()
}

impl Reader {
    /// What the mods spent in a session before some time, in dollars.
    pub fn spent(&mut self, session_id: &str, before: Millis) -> Result<f64, Error> {
        let query = "SELECT total(payload ->> 'cost_usd') FROM entries WHERE session_id = ? AND time < ? AND json_valid(payload)";
        self.select(query, rusqlite::params![session_id, before], |row| row.get(0))
            .map(|sums: Vec<f64>| sums.iter().sum())
    }

    /// By session.
    pub fn last_verdicts(&mut self) -> Result<HashMap<String, Solved>, Error> {
        let query = "SELECT session_id, payload ->> 'solved' FROM entries WHERE json_valid(payload)
            AND id IN (SELECT max(id) FROM entries WHERE kind = 'verdict' GROUP BY session_id)";
        let rows: Vec<_> =
            self.select(query, [], |row| Ok(row.get::<_, Option<String>>(0)?.zip(solved(row.get(1)?))))?;
        Ok(rows.into_iter().flatten().collect())
    }

    /// What belongs to no prompt is under the empty id.
    pub fn spend_by_prompt(&mut self) -> Result<HashMap<String, TurnSpend>, Error> {
        let query =
            "SELECT coalesce(prompt_id, ''), coalesce(payload ->> 'cost_usd', 0), payload ->> 'solved' FROM entries
            WHERE kind IN ('decision', 'verdict', 'failure', 'compact', 'eval') AND json_valid(payload) ORDER BY id";
        let rows: Vec<(String, f64, _)> =
            self.select(query, [], |row| Ok((row.get(0)?, row.get(1)?, solved(row.get(2)?))))?;
        let mut spend = HashMap::<String, TurnSpend>::new();
        for (prompt_id, cost, solved) in rows {
            let known = spend.entry(prompt_id).or_default();
            known.solved = solved.or(known.solved);
            known.cost_usd += cost;
        }
        for (prompt_id, mark) in self.effort_marks()? {
            spend.entry(prompt_id).or_default().effort_mark = Some(mark.direction);
        }
        let query = "SELECT prompt_id, coalesce(payload ->> '$.finding.kind', 'verdict') FROM entries
                     WHERE kind = 'wrong' AND prompt_id IS NOT NULL AND json_valid(payload)
                     GROUP BY 1, 2, payload ->> '$.finding.call_id'";
        let marks: Vec<(String, String)> = self.select(query, [], |row| Ok((row.get(0)?, row.get(1)?)))?;
        for (prompt_id, kind) in marks {
            spend.entry(prompt_id).or_default().wrong.push(kind);
        }
        Ok(spend)
    }

    /// With their prompts' ids, oldest first.
    fn effort_marks(&mut self) -> Result<Vec<(String, super::EffortMark)>, Error> {
        let query =
            "SELECT prompt_id, payload FROM entries WHERE kind = 'effort_mark' AND prompt_id IS NOT NULL ORDER BY id";
        let rows: Vec<(String, String)> = self.select(query, [], |row| Ok((row.get(0)?, row.get(1)?)))?;
        Ok(rows.into_iter().filter_map(|(id, payload)| Some((id, serde_json::from_str(&payload).ok()?))).collect())
    }
}
