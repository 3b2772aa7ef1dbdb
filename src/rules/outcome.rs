//! What a check found.

#[derive(Debug, Default)]
pub struct Outcome {
    /// At most one for each rule.
    pub hits: Vec<Hit>,
    /// Rules that were cut off.
    pub runaways: Vec<usize>,
    pub failure: Option<String>,
}

#[derive(Debug, PartialEq)]
pub struct Hit {
    pub rule: usize,
    pub subject: usize,
    pub range: std::ops::Range<usize>,
}
