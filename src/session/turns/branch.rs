//! The name under which a session's branch is shown. For a detached one the transcript has only `HEAD`.

pub const DETACHED: &str = "HEAD";

pub fn shown<'a>(branch: Option<&'a str>, commit: Option<&'a str>) -> Option<&'a str> {
    match branch {
        Some(DETACHED) => commit.or(Some("detached")),
        named => named,
    }
}
