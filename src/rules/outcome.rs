//! What a check found.

#[derive(Debug, Default)]
pub struct Outcome {
    /// At most one for each rule.
    pub hits: Vec<Hit>,
    /// Rules that were cut off.
    pub runaways: Vec<usize>,
    pub failure: Option<String>,
    /// In a stream, where a match begins that what follows may undo.
    pub unsettled: Option<usize>,
}

#[derive(Debug, PartialEq)]
pub struct Hit {
    pub rule: usize,
    pub subject: usize,
    pub range: std::ops::Range<usize>,
}

#[cfg(test)]
impl Outcome {
    /// As if the first rule had matched the first subject.
    pub fn of_first_rule() -> Self {
        Self { hits: vec![Hit { rule: 0, subject: 0, range: 0..1 }], ..Self::default() }
    }
}
