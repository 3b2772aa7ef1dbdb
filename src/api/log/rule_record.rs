//! Whether rules work: what their hits and outcomes add up to over all sessions.

use std::collections::HashMap;

use serde::Serialize;

use super::reader::Reader;
use super::rule_entries::Sequel;
use super::schema::Error;
use crate::sys::clock::Millis;
use crate::sys::text::format;

/// A rule has to sit through so many sessions before its silence is pointed out.
const FAIR_SESSIONS: u32 = 10;
/// And has to be fought in so many runs before that is.
const FAIR_RUNS: u32 = 3;

/// One rule file's figures over all sessions.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct RuleRecord {
    pub hits: u32,
    pub last_hit: Option<Millis>,
    pub complied: u32,
    pub tried_again: u32,
    pub last_outcome: Option<Sequel>,
    /// In which it was in force.
    pub sessions: u32,
    /// In which a hit had an outcome.
    pub runs: u32,
    /// In which the model tried again. It nearly always gives in at last, so hits alone would not show a fight.
    pub fought_runs: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Concern {
    NeverFires,
    AlwaysFought,
}

impl RuleRecord {
    pub fn concern(&self) -> Option<Concern> {
        if self.hits == 0 && self.sessions >= FAIR_SESSIONS {
            Some(Concern::NeverFires)
        } else if self.runs >= FAIR_RUNS && self.fought_runs == self.runs {
            Some(Concern::AlwaysFought)
        } else {
            None
        }
    }

    pub fn concern_in_words(&self) -> Option<String> {
        Some(match self.concern()? {
            Concern::NeverFires => format!("never fired in {}", format::count(self.sessions as usize, "session")),
            Concern::AlwaysFought => format!("always fought: the model tried again in all {} runs", self.runs),
        })
    }

    /// `None` until a hit has had an outcome.
    pub fn outcomes_in_words(&self) -> Option<String> {
        if self.runs == 0 {
            None
        } else {
            Some(format!("{} complied, {} tried again", self.complied, self.tried_again))
        }
    }
}

struct Hits {
    file: String,
    count: u32,
    last: Millis,
}

struct Run {
    file: String,
    complied: u32,
    tried_again: u32,
    last_outcome: Option<Sequel>,
}

impl Reader {
    /// By the rule file's path.
    pub fn rule_records(&mut self) -> Result<HashMap<String, RuleRecord>, Error> {
        let mut records = HashMap::<String, RuleRecord>::new();
        for hits in self.rule_hits()? {
            let record = records.entry(hits.file).or_default();
            record.hits = hits.count;
            record.last_hit = Some(hits.last);
        }
        for run in self.rule_runs()? {
            let record = records.entry(run.file).or_default();
            record.complied += run.complied;
            record.tried_again += run.tried_again;
            record.last_outcome = run.last_outcome;
            record.runs += 1;
            record.fought_runs += u32::from(run.tried_again > 0);
        }
        for (file, sessions) in self.rule_sessions()? {
            records.entry(file).or_default().sessions = sessions;
        }
        Ok(records)
    }

    fn rule_hits(&mut self) -> Result<Vec<Hits>, Error> {
        let query = "SELECT coalesce(payload ->> 'file', ''), count(*), max(time) FROM entries
            WHERE kind = 'rule' AND json_valid(payload) GROUP BY 1";
        self.select(query, [], |row| Ok(Hits { file: row.get(0)?, count: row.get(1)?, last: row.get(2)? }))
    }

    /// Oldest first.
    fn rule_runs(&mut self) -> Result<Vec<Run>, Error> {
        // Beside `max`, SQLite takes a bare column from the row that has the maximum.
        let query =
            "SELECT file, sum(outcome = 'complied'), sum(outcome = 'tried_again'), outcome, max(id) AS last FROM (
                SELECT *, coalesce(payload ->> 'file', '') AS file, coalesce(payload ->> 'outcome', '') AS outcome
                FROM entries WHERE kind = 'rule_outcome' AND json_valid(payload)
            ) GROUP BY file, session_id, prompt_id, agent_id ORDER BY last";
        self.select(query, [], |row| {
            let last_outcome = serde_json::from_value(row.get::<_, String>(3)?.into()).ok();
            Ok(Run { file: row.get(0)?, complied: row.get(1)?, tried_again: row.get(2)?, last_outcome })
        })
    }

    fn rule_sessions(&mut self) -> Result<HashMap<String, u32>, Error> {
        let query = "SELECT file.value, count(DISTINCT session_id)
            FROM entries, json_each(iif(json_valid(payload), payload, '{}'), '$.files') AS file
            WHERE kind = 'rules_loaded' AND file.type = 'text' GROUP BY 1";
        self.select(query, [], |row| Ok((row.get(0)?, row.get(1)?)))
    }
}
