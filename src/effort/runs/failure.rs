//! Reads a failed check's output: what kind of failure it is, and whether it is the same as before.

use std::sync::LazyLock;

use regex::Regex;

use crate::api::log::Outcome;
use crate::sys::text;

fn regex(pattern: &str) -> Regex {
    let joined: String = pattern.lines().map(str::trim).collect();
    Regex::new(&joined).expect("the failure patterns are tested")
}

/// Lines that say nothing of the failure: passing tests, and chatter that depends on what is built or cached.
static IDLE: LazyLock<Regex> = LazyLock::new(|| {
    regex(
        r"^(?:[✓✔√]|ok\b|PASS|--- PASS|=== RUN|# Subtest|Time:|go: downloading|(?:Compiling|Checking|Download(?:ing|ed)|Updating|Locking|Blocking|Finished|Fresh) )
        |\.\.\. (?:ok|ignored)$|\sPASSED\b|_logs/",
    )
});

/// A line that reports a failed test. Whatever else it says is that test's name, or its own message.
static FAILED_TEST: LazyLock<Regex> = LazyLock::new(|| {
    regex(
        r"\bFAIL(?:ED|URES?)?\b|^(?:not ok|[✕✗×✖●]|ERROR: test)
        |(?i:\b[1-9]\d* (?:tests? )?(?:failed|failing|failures?)\b|\b(?:tests?|specs?|checks?)(?:\b|_).*\bfail(?:s|ed|ing|ures?)?\b|\bfail(?:ed|ing) tests?\b)",
    )
});

type Marks<const N: usize> = LazyLock<[(Outcome, Regex); N]>;

/// Marks that hold whatever else the output says, in this order.
static CERTAIN: Marks<6> = LazyLock::new(|| {
    [
        (
            Outcome::TestFailure,
            r"(?i)\bassert(?:ion)?(?:\w*error|\b.*\bfailed)|^e\s+assert\b|\bexpect\(.*\)\.\w|\bexpected\b.*\b(?:got|received|actual|to (?:be|equal))\b",
        ),
        (
            Outcome::MissingDependency,
            r"(?i)command not found|: not found$|linker \S+ not found|no module named|cannot find (?:module|package) \W?[\w@]|no such command
            |is not installed|missing script|no matching package|error while loading shared libraries|no required module provides",
        ),
        (
            Outcome::CompileFailure,
            r"\berror\[E\d+\]|\berror (?:TS|CS)\d+|\b(?:Syntax|Indentation)Error\b|\w:\d+(?::\d+)?: error\b|\.go:\d+:\d+: |\[build failed\]
            |(?i:could not compile|compil\w+ (?:failed|error)|failed to compile)|Cannot find module '[./]|cannot import name",
        ),
        (Outcome::Permission, r"\bE(?:ACCES|PERM|ROFS)\b|\[Errno (?:1|13|30)\]|\(os error (?:1|13|30)\)"),
        (Outcome::Access, r"\bE(?:NOTFOUND|CONNREFUSED|AI_AGAIN)\b|\[Errno 111\]|\(os error 111\)"),
        (Outcome::Timeout, r"\bETIMEDOUT\b"),
    ]
    .map(|(outcome, pattern)| (outcome, regex(pattern)))
});

/// Words that a failing test may just as well have in its message, so they count only where no test failed.
static LIKELY: Marks<3> = LazyLock::new(|| {
    [
        (Outcome::Permission, r"(?i)permission denied|operation not permitted|read-only file system"),
        (
            Outcome::Access,
            r"(?i)\bunauthori[sz]ed\b|403 forbidden|authentication (?:failed|required)|invalid (?:api key|credentials|token)|not logged in|access denied
            |could not resolve host|connection refused|network is unreachable|rate limit exceeded",
        ),
        (Outcome::Timeout, r"(?i)\btimed out\b|deadline exceeded"),
    ]
    .map(|(outcome, pattern)| (outcome, regex(pattern)))
});

/// What differs between two runs of the same failure. Most edits move its line.
static NOISE: LazyLock<Regex> = LazyLock::new(|| {
    regex(
        r"(?i)\d{4}-\d\d-\d\d[T ]\d\d:\d\d[\d:.,+Z-]*|\b\d\d?:\d\d:\d\d(?:\.\d+)?\b|\s*\(\d+ ?ms\)$
        |\b\d+(?:[.,]\d+)? ?(?:[nµum]?s|secs?|seconds?|m|mins?|minutes?)(?:\b|\d\S*)|\b(?:duration|elapsed|time)\w*\W+[\d.]+
        |\b0x[0-9a-f]{4,}\b|\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b|\bid=\W?\d{6,}
        |\b(?:pid|process|thread|goroutine|seed|port|line)\W{1,3}\d+|' \(\d+\)|\(node:\d+\)|==\d+==|={3,}|^>? ?\d+ \|
        |(?:localhost|\b\d{1,3}(?:\.\d{1,3}){3}):\d+|(?:/private)?(?:/var)?/(?:tmp|folders)/[^\s:'\x22)]*",
    )
});
static PLACE: LazyLock<Regex> = LazyLock::new(|| regex(r"([a-z#])(?::\d+(?::\d+)?|\(\d+,\d+\))([:)\s']|$)"));

fn telling_lines(output: &str) -> impl Iterator<Item = &str> {
    output.lines().map(str::trim).filter(|line| !line.is_empty() && (!IDLE.is_match(line) || line.contains("FAILED")))
}

pub fn classify(output: &str) -> Outcome {
    let (tests, others): (Vec<&str>, Vec<&str>) = telling_lines(output).partition(|line| FAILED_TEST.is_match(line));
    let first = |marks: &[(Outcome, Regex)]| {
        marks.iter().find(|(_, mark)| others.iter().any(|line| mark.is_match(line))).map(|(outcome, _)| *outcome)
    };
    let otherwise =
        || if tests.is_empty() { first(&*LIKELY).unwrap_or(Outcome::Unclassified) } else { Outcome::TestFailure };
    first(&*CERTAIN).unwrap_or_else(otherwise)
}

pub fn fingerprint(output: &str) -> String {
    let masked =
        |line| PLACE.replace_all(&NOISE.replace_all(line, "#"), "$1$2").trim_end_matches(['#', ' ']).to_owned();
    let mut lines: Vec<String> = telling_lines(output).map(masked).collect();
    // Tests that run side by side end in any order.
    lines.sort_unstable();
    format!("{:016x}", text::fingerprint(lines))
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
            ("test auth::unauthorized ... ok\nnot yet implemented\ntest b ... FAILED", TestFailure),
            ("Login() error = authentication failed, want nil\n--- FAIL: TestLogin", TestFailure),
            ("check failed: no note", TestFailure),
            ("E   ImportError: cannot import name 'add'", CompileFailure),
            ("./a.go:7:2: declared and not used: x", CompileFailure),
            ("a.ts(1,1): error TS2307: Cannot find module './b'", CompileFailure),
            ("a.ts(1,1): error TS2307: Cannot find module 'express'", MissingDependency),
            ("error: linker `cc` not found\nerror: could not compile `a`", MissingDependency),
            ("E   PermissionError: [Errno 13] Permission denied\n1 failed", Permission),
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
        for (one, same) in [
            (
                "ok  \tpkg\t0.003s\n--- FAIL: TestA (0.00s)\n a_test.go:9: no",
                "ok  \tpkg\t(cached)\n--- FAIL: TestA (0.01s)\n a_test.go:12: no",
            ),
            ("✓ adds\n✕ subs\nTime: 1 s\n> 4 | x", "✓ adds (1 ms)\n✕ subs (2 ms)\nTime: 0.4 s, estimated 1 s\n> 7 | x"),
            ("==== 1 failed in 9.10s ====\n<Mock id='1399201'>", "=== 1 failed in 10.02s ===\n<Mock id='1400873'>"),
        ] {
            assert_eq!(fingerprint(one), fingerprint(same), "{one}");
        }
        assert_ne!(fingerprint(one), fingerprint(&one.replace("left: 4", "left: 5")));
    }
}
