use super::*;

fn words(line: &str) -> Vec<String> {
    simple_commands(&parse(line).unwrap()).iter().map(|command| command.words.join("·")).collect()
}

#[test]
fn commands_come_in_order_without_quotes_and_with_known_variables() {
    for (line, expected) in [
        (r#"cd 'a b' && A=1 cargo "te"st x\ y "" 2>&1 -q | tail"#, &["cd·a b", "cargo·test·x y··-q", "tail"][..]),
        (r#"T="cargo test"; D=é; $T "$T $D" ${D}/x $D/y '$T' $U"#, &["cargo·test·cargo test é·é/x·é/y·$T·$U"]),
        (
            "a | b |\n c # why\nd > e\na | while b; do\n c | d\ndone\ncase x in\n a|b)\n e;;\nesac",
            &["a", "b", "c", "d", "a", "b", "c", "d", "e"],
        ),
        ("A=1 env; (A=2); B=$(pwd); echo $A $B", &["env", "pwd", "echo·$A·$B"]),
        ("export A=1; echo $A; for A in $(ls); do rm $A; done", &["export·A=1", "echo·1", "ls", "rm·$A"]),
        ("A=1; if a; then A=2; else b; fi; echo $A $((1<<2))\nls", &["a", "b", "echo·$A·$((1<<2))", "ls"]),
        (
            "git commit -m \"$(cat <<'E'\nit's )\nE\n)\" # it's\nls",
            &["cat", "git·commit·-m·$(cat <<'E'\nit's )\nE\n)", "ls"],
        ),
        ("a | b | c\nd 2>&1 | e\nf > g", &["a", "b", "c", "d", "e", "f"]),
        ("a \\\n  b\n\\ls", &["a·b", "ls"]),
    ] {
        assert_eq!(words(line), expected, "{line}");
    }
}

#[test]
fn joins_assignments_and_redirections_stay_with_their_commands() {
    let commands = parse("A='x y' a <<E && b <<-F 2>&1 >o | (c) || d <i & e\n1\nE\n\t2\n\tF\n").unwrap();
    let joins: Vec<_> = commands.iter().map(|command| command.after).collect();
    assert_eq!(joins, [Join::And, Join::Pipe, Join::Or, Join::Background, Join::Sequence]);
    assert_eq!((commands[2].before, commands[2].kind), (Join::Pipe, Kind::Subshell));
    assert_eq!(commands[0].assignments, [Assignment { name: "A".into(), value: "x y".into() }]);
    assert_eq!(commands[0].redirections, [Redirection::Here { text: "1\n".into() }]);
    assert_eq!(
        commands[1].redirections,
        [
            Redirection::Here { text: "2\n".into() },
            Redirection::Duplicate { from: Stream::Errors, to: "1".into() },
            Redirection::Write { from: Stream::Output, path: "o".into() },
        ]
    );
    assert_eq!(commands[3].redirections, [Redirection::Read { path: "i".into() }]);
}

#[test]
fn long_and_deep_lines_end_within_the_limits() {
    assert_eq!(words(&("a && ".repeat(5_000) + "b")).len(), 5_001);
    assert_eq!(words(&format!("{}a{}; b", "( ".repeat(5_000), " )".repeat(5_000))), ["b"]);
    assert_eq!(words(&format!("cat <<E\n{}\nE\nls", "$x ".repeat(300_000))), ["cat", "ls"]);
    assert_eq!(words(&format!("a=x; {}echo $a", "a=$a$a; ".repeat(100))), ["echo·$a"]);
    // Either answer will do, as long as one comes.
    for piece in ["$(", "\"${", "a | ", "{🙂"] {
        if let Err(error) = parse(&piece.repeat(100_000)) {
            assert_eq!(error, TooInvolved);
        }
    }
}
