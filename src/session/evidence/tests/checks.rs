use proptest::prelude::*;

use super::*;
use crate::session::SessionReader;
use crate::session::evidence::CheckOutcome::{Failed, Passed, Unknown};
use crate::sys::config::{Config, check_pattern};

#[test]
fn every_bundled_pattern_compiles() {
    let mut pending = vec![toml::from_str::<toml::Value>(include_str!("../../../../assets/checks.toml")).unwrap()];
    while let Some(value) = pending.pop() {
        match value {
            toml::Value::Table(table) => pending.extend(table.into_iter().map(|(_, value)| value)),
            toml::Value::Array(list) => pending.extend(list),
            pattern => assert!(!check_pattern(pattern.as_str().unwrap()).unwrap().is_match(b""), "{pattern}"),
        }
    }
}

#[test]
fn checks_are_found_behind_wrappers_and_runners() {
    let commands = r#"cargo +nightly test -p auth
        cd api && RUST_LOG=debug cargo clippy --all-targets -- -D warnings
        T="go test"; $T ./...
        env CI=1 timeout -k 5 60 .venv/bin/python3 -m pytest -q
        time bash -lc 'cd web && npx --yes vitest run'
        uv run --with pytest-cov pytest
        poetry run mypy .
        pnpm --filter web test:unit
        yarn tsc --noEmit
        npm run lint
        bun test
        make -C lib check
        make
        just test
        mise run lint
        mise exec -- ruff check .
        ./gradlew :app:test
        mvn -q clean verify
        dotnet test
        bundle exec rspec
        vendor/bin/phpunit
        mix test
        swift build
        cmake --build out
        shellcheck run.sh
        ./scripts/run_tests.sh"#;
    for command in commands.lines() {
        let outcomes: Vec<_> = turn().run(command, "").evidence().checks.iter().map(|check| check.outcome).collect();
        assert_eq!(outcomes, [Passed], "{command}");
    }
}

#[test]
fn a_command_that_mentions_a_check_is_none() {
    let commands = [
        "echo cargo test",
        "grep -r pytest .",
        "git commit -m \"run tests\"",
        "cargo test --help",
        "npx jest --version",
        "pip install pytest",
        "npm install -D vitest",
        "pnpm add jest",
        "npm ci",
        "cargo install cargo-nextest",
        "command -v pytest",
        "make install-test-deps",
        "cat > notes.txt <<E\ncargo test\nE",
        "f() { cargo test; }",
        "pytest --collect-only",
    ];
    for command in commands {
        assert_eq!(turn().run(command, "").evidence().checks, [], "{command}");
    }
    assert_eq!(turn().run("sort -o a test.log; cat a", PASSED).evidence().checks, []);
}

#[test]
fn the_outcome_comes_from_output_and_status() {
    let go_failed = "--- FAIL: TestA (0.00s)\nFAIL\nok  \tshop/b\t0.1s";
    for (command, output, outcome, counts) in [
        ("cargo test", &*format!("{PASSED}\n{PASSED}"), Passed, "82 passed, 2 ignored"),
        ("cargo test", FAILED, Failed, "40 passed, 1 failed"),
        ("cargo test 2>&1 | tail", "error[E0425]: cannot find value", Failed, ""),
        ("cargo test nothing", "running 0 tests\ntest result: ok. 0 passed; 0 failed", Unknown, ""),
        ("cargo test | tail -1", "", Unknown, ""),
        ("cargo test >/dev/null || true", "", Unknown, ""),
        ("cargo test >log; echo done", "done", Unknown, ""),
        ("cargo test &", "", Unknown, ""),
        ("cargo test", "Command running in background with ID: b1", Unknown, ""),
        ("cargo test", "Exit code 130\n[Request interrupted by user for tool use]", Unknown, ""),
        ("set -o pipefail; cargo test | tail -1", "", Passed, ""),
        ("cargo build && cargo test", FAILED, Failed, "40 passed, 1 failed"),
        ("cargo test && git push", &format!("Exit code 1\n{PASSED}\nrejected"), Passed, "41 passed, 1 ignored"),
        ("cd nowhere && pytest", "Exit code 1\nbash: cd: nowhere: No such file or directory", Unknown, ""),
        ("pytest || true", "=== 1 failed, 2 passed in 0.12s ===", Failed, "1 failed, 2 passed"),
        ("pytest -q | tail", "\u{1b}[32m3 passed\u{1b}[0m in 0.1s", Passed, "3 passed"),
        ("pytest", "Exit code 5\n=== no tests ran in 0.01s ===", Unknown, ""),
        ("python -m unittest 2>&1 | tail", "Ran 3 tests in 0.001s\n\nOK", Passed, "3 tests"),
        ("go test ./... | tail", go_failed, Failed, ""),
        ("go test -run X ./...", "ok  \tshop\t0.1s [no tests to run]", Unknown, ""),
        ("mise run quick | tail", "[quick] ok  \tshop\t(cached)", Passed, ""),
        ("npm test | tail", "Tests:       1 failed, 4 passed, 5 total", Failed, "1 failed, 4 passed"),
        ("npx mocha | tail", "  4 passing (9ms)\n  1 failing", Failed, "4 passed, 1 failed"),
        ("node --test | tail", "# pass 2\n# fail 0", Passed, "2 passed"),
        ("npx tsc | head", "a.ts(1,1): error TS2304: Cannot find name", Failed, ""),
        ("make lint | tail", "make: *** [lint] Error 1", Failed, ""),
        ("mvn test | tail", "[ERROR] Tests run: 5, Failures: 1, Errors: 0, Skipped: 0", Failed, "5 tests, 1 failure"),
        ("dotnet test | tail", "Passed!  - Failed: 0, Passed: 7, Skipped: 0", Passed, "7 passed"),
        ("rspec | tail", "9 examples, 0 failures", Passed, "9 examples"),
    ] {
        let checks = turn().run(command, output).evidence().checks;
        let found: Vec<_> = checks.iter().map(|it| (it.outcome, it.counts.as_deref().unwrap_or_default())).collect();
        assert_eq!(found, [(outcome, counts)], "{command}: {output}");
    }
}

#[test]
fn only_the_last_run_of_a_check_is_its_latest() {
    let script = turn().run("cargo test auth", FAILED).run("cargo clippy", "").run("cargo test | tail", PASSED);
    let latest: Vec<_> = script.evidence().checks.iter().map(|check| check.is_latest).collect();
    assert_eq!(latest, [false, true, true]);
}

#[test]
fn a_pattern_that_would_take_too_much_memory_is_refused_with_the_limit() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("config.toml");
    std::fs::write(&path, "[checks]\nfailed = ['((a{100}){100}){100}']\n").unwrap();
    let loaded = Config::load(&path);
    let problems: Vec<_> = loaded.problems.iter().map(|problem| problem.message.as_str()).collect();
    assert_eq!(problems, ["this pattern is too large: compiled, it would take more than 10 MiB"]);
    assert!(loaded.config.checks.failed.is_empty());
}

#[test]
fn a_person_adds_patterns_and_a_bad_one_costs_only_itself() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("config.toml");
    std::fs::write(&path, "[checks]\ntest = [\n  'prove(',\n  'examine',\n]\nwrappers = ['box']\nfailed = ['^BAD']\n")
        .unwrap();
    let loaded = Config::load(&path);
    let problems: Vec<_> = loaded.problems.iter().map(|problem| (problem.line, problem.message.as_str())).collect();
    assert_eq!(problems, [(Some(3), "not a regular expression: unclosed group")]);

    turn().run("box examine | tail", "BAD 3").pass().sample.save(folder.path());
    let session = SessionReader::snapshot_with_work(
        &folder.path().join("s1.jsonl"),
        &crate::sys::paths::Paths::all_in(folder.path()),
        &loaded.config,
        None,
    );
    let checks = &session.turns[0].evidence.as_ref().unwrap().checks;
    let found: Vec<_> = checks.iter().map(|check| (&*check.command, check.outcome)).collect();
    assert_eq!(found, [("examine", Failed), ("cargo test", Passed)]);
}

#[test]
fn long_commands_and_outputs_end_within_the_limits() {
    for piece in ["env ", "pnpm ", "bash -c ", "cargo test && ", "cd a; ", "rm a ", "é"] {
        let script = turn().run(&(piece.repeat(5_000) + " x"), &"1 passed in 1s\n".repeat(5_000)).pass();
        assert_eq!(script.evidence().checks.last().unwrap().outcome, Passed, "{piece}");
    }
}

fn medley() -> impl Strategy<Value = String> {
    let pieces = "cargo test|pytest|npm|run|make|clean|bash -c|cd|rm|git|sed -i|./a|a.rs|env|A=|&&|\\|;|>|<<E|'|\"|$(|)|\n|é|🙂|--\
        |-k|=|99999999999999999999 passed|test result: ok.|FAIL|Exit code 1|#[test]|fn a(|todo!(|/*|assert |All tests pass|?|- ";
    let piece = prop::sample::select(pieces.split('|').chain(["|", "||"]).collect::<Vec<_>>());
    prop::collection::vec((piece, prop::sample::select(vec![" ", " ", ""])), 0..12)
        .prop_map(|pieces| pieces.iter().flat_map(|(piece, gap)| [*piece, *gap]).collect())
}

proptest! {
    #![proptest_config(crate::seeded(500))]

    #[test]
    fn any_text_gives_evidence_that_points_to_its_calls(command in medley(), output in medley(), reply in medley()) {
        let evidence = turn().run(&command, &output).edit("tests/a.rs", &command, &output).say(&reply).evidence();
        prop_assert!(evidence.checks.iter().all(|check| &*check.call_id == "c1" && !check.command.contains('\n')));
        prop_assert!(evidence.findings.iter().all(|finding| ["c1", "c2"].contains(&&*finding.call_id)));
    }
}
