//! Reads a failed check's output: what kind of failure it is, and whether it is the same as before.

use std::sync::LazyLock;

use regex_lite::Regex;

use crate::log::Outcome;

fn regex(pattern: &str) -> Regex {
    let joined: String = pattern.lines().map(str::trim).collect();
    Regex::new(&joined).expect("the failure patterns are tested")
}

/// A line that reports a test by name. Whatever else it says is that name, or that test's own message.
static TEST_LINE: LazyLock<Regex> = LazyLock::new(|| {
    regex(
        r"\bFAIL(?:ED|URES?)?\b|^\s*(?:not ok|[✕✗×✖●])
        |(?i:\b[1-9]\d* (?:tests? )?(?:failed|failing|failures?)\b|\b(?:tests?|specs?)(?:\b|_).*\bfail(?:s|ed|ing|ures?)?\b|\bfail(?:ed|ing) tests?\b)",
    )
});

/// Marks that only the code under test can cause.
static CERTAIN: LazyLock<[(Outcome, Regex); 2]> = LazyLock::new(|| {
    let compile = r"\berror\[E\d+\]|\berror (?:TS|CS)\d+|\b(?:Syntax|Indentation)Error\b|\w:\d+(?::\d+)?: (?:error\b|undefined|syntax error|cannot use)
        |(?i:could not compile|compil\w+ (?:failed|error)|failed to compile)|\[build failed\]|Cannot find module '\.";
    let assertion = r"(?i)\bassert(?:ion)?(?:\w*error|\b.*\bfailed)|^\s*e\s+assert\b|\bexpect\(.*\)\.\w|\bexpected\b.*\b(?:got|received|actual|but|to (?:be|equal))\b";
    [(Outcome::CompileFailure, regex(compile)), (Outcome::TestFailure, regex(assertion))]
});

/// Marks of trouble around the code.
static SURROUNDINGS: LazyLock<[(Outcome, Regex); 4]> = LazyLock::new(|| {
    [
        (
            Outcome::MissingDependency,
            r"(?i)command not found|: not found$|ModuleNotFoundError|no module named|cannot find (?:module|package)|no such command
            |is not installed|missing script|no matching package|error while loading shared libraries|no required module provides",
        ),
        (Outcome::Permission, r"(?i)permission denied|\bEACCES\b|\bEPERM\b|operation not permitted|read-only file system"),
        (
            Outcome::Access,
            r"(?i)\bunauthori[sz]ed\b|403 forbidden|authentication (?:failed|required)|invalid (?:api key|credentials|token)|not logged in|access denied
            |could not resolve host|\bENOTFOUND\b|\bECONNREFUSED\b|connection refused|network is unreachable|rate limit exceeded",
        ),
        (Outcome::Timeout, r"(?i)\btimed out\b|\bETIMEDOUT\b|deadline exceeded"),
    ]
    .map(|(outcome, pattern)| (outcome, regex(pattern)))
});

/// What differs between two runs of the same failure.
static NOISE: LazyLock<Regex> = LazyLock::new(|| {
    regex(
        r"(?i)\d{4}-\d\d-\d\d[T ]\d\d:\d\d[\d:.,+Z-]*|\b\d\d?:\d\d:\d\d(?:\.\d+)?\b
        |\b\d+(?:[.,]\d+)? ?(?:[nµum]?s|secs?|seconds?|m|mins?|minutes?)(?:\b|\d\S*)|\b(?:duration|elapsed|time)\w*\W+[\d.]+
        |\b0x[0-9a-f]{4,}\b|\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b
        |\b(?:pid|process|thread|goroutine|seed|port)\W{1,3}\d+|' \(\d+\)|\(node:\d+\)|==\d+==
        |(?:localhost|\b\d{1,3}(?:\.\d{1,3}){3}):\d+|(?:/private)?(?:/var)?/(?:tmp|folders)/[^\s:'\x22)]*",
    )
});

/// A build tool's chatter, which depends on what is already built.
static PROGRESS: LazyLock<Regex> = LazyLock::new(|| {
    regex(r"^\s*(?:Compiling|Checking|Download(?:ing|ed)|Updating|Locking|Blocking|Finished|Fresh|go: downloading) ")
});

pub fn classify(output: &str) -> Outcome {
    let first = |marks: &[(Outcome, Regex)], lines: &[&str]| {
        marks.iter().find(|(_, mark)| lines.iter().any(|line| mark.is_match(line))).map(|(outcome, _)| *outcome)
    };
    let lines: Vec<&str> = output.lines().collect();
    let (tests, others): (Vec<&str>, Vec<&str>) = lines.iter().partition(|line| TEST_LINE.is_match(line));
    let otherwise = if tests.is_empty() { Outcome::Unclassified } else { Outcome::TestFailure };
    first(&*CERTAIN, &lines).or_else(|| first(&*SURROUNDINGS, &others)).unwrap_or(otherwise)
}

pub fn fingerprint(output: &str) -> String {
    let telling = output.lines().map(str::trim).filter(|line| !line.is_empty() && !PROGRESS.is_match(line));
    let mut lines: Vec<_> = telling.map(|line| NOISE.replace_all(line, "#")).collect();
    // Tests that run side by side end in any order.
    lines.sort_unstable();
    format!("{:016x}", crate::transcript::fingerprint(lines.join("\n")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failure_is_told_by_its_cause_and_not_by_a_tests_name() {
        use Outcome::*;
        for (output, outcome) in [
            ("test authentication_required ... FAILED\ntest result: FAILED. 0 passed; 1 failed", TestFailure),
            ("  ✕ says permission denied to guests (3 ms)", TestFailure),
            ("FAILED test_auth.py::test_login - authentication failed", TestFailure),
            ("got 401 Unauthorized\nAssertionError: 401 != 200", TestFailure),
            ("not ok 1 - adds", TestFailure),
            ("--- FAIL: TestSum (0.00s)", TestFailure),
            ("error[E0308]: mismatched types", CompileFailure),
            ("src/a.ts(3,1): error TS2322: no", CompileFailure),
            ("a.c:3:9: error: expected ';'", CompileFailure),
            ("E   ModuleNotFoundError: No module named 'yaml'\n1 failed", MissingDependency),
            ("sh: 1: jest: not found", MissingDependency),
            ("mkdir: /etc/x: Permission denied", Permission),
            ("fatal: Authentication failed for the remote", Access),
            ("curl: (28) Connection timed out", Timeout),
            ("", Unclassified),
            ("something odd", Unclassified),
        ] {
            assert_eq!(classify(output), outcome, "{output}");
        }
    }

    #[test]
    fn a_fingerprint_ignores_noise_and_nothing_else() {
        let one =
            "Compiling a v1\nthread 'b' (812) panicked at /tmp/x1/a.rs\nleft: 4\npid 77 at 0x7ffe12\nfinished in 0.31s";
        let same = "left: 4\nthread 'b' (90) panicked at /tmp/zz/a.rs\npid 1034 at 0x55aa00\nfinished in 12 ms";
        assert_eq!(fingerprint(one), fingerprint(same));
        assert_ne!(fingerprint(one), fingerprint(&one.replace("left: 4", "left: 5")));
    }
}
