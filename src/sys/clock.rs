//! Wall-clock time as the whole program counts it: milliseconds since the Unix epoch.

use jiff::Timestamp;

pub type Millis = i64;

pub const SECOND: Millis = 1_000;
pub const MINUTE: Millis = 60 * SECOND;
pub const HOUR: Millis = 60 * MINUTE;
pub const DAY: Millis = 24 * HOUR;

pub fn now() -> Millis {
    Timestamp::now().as_millisecond()
}

pub fn parse(rfc3339: &str) -> Option<Millis> {
    rfc3339.parse::<Timestamp>().ok().map(Timestamp::as_millisecond)
}

pub fn timestamp(time: Millis) -> Timestamp {
    Timestamp::from_millisecond(time).unwrap_or(Timestamp::UNIX_EPOCH)
}

pub fn from_system(time: std::time::SystemTime) -> Millis {
    Timestamp::try_from(time).map_or(0, Timestamp::as_millisecond)
}

/// Times leave the program as RFC 3339.
pub fn serialize<S: serde::Serializer>(time: &Millis, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(&timestamp(*time))
}
