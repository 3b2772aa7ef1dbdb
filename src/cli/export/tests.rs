use pulldown_cmark::{Event, Parser, Tag};
use serde_json::json;

use super::html::Html;
use super::markdown::Markdown;
use super::page::{Format, Page};
use super::story::{self, Verdicts};
use crate::api::log::{Solved, VerdictEntry};
use crate::session::sample::{self, Sample};

const LIVELY: [&str; 6] = [
    "<script>alert(1)</script></pre></details>",
    "[x](javascript:alert(1)) [y](JaVa&#115;cript:alert(1))",
    "![x](https://example.com/x.png)",
    "````\nnever closed",
    "[ref]: javascript:alert(1)\n\n[ref]",
    "\x1b]0;title\x07\x1b[31mred &#27;[0m <img src=x onerror=alert(1)>",
];

fn export(main: Sample, format: &dyn Format, masks: bool) -> String {
    let folder = tempfile::tempdir().unwrap();
    main.launch("high", "a1", "look around").answer("high", "the end").save(folder.path());
    Sample::new("a1", 3).prompt("look around").answer("low", "what the agent saw").save(folder.path());
    let verdict = VerdictEntry {
        goal: "a goal".into(),
        solved: Solved::Partly,
        gaps: vec!["no test".into()],
        shortcuts: Vec::new(),
        needs_approval: Vec::new(),
        next: Vec::new(),
        usage: None,
        cost_usd: None,
        latency_ms: 0,
        stale: false,
        evidence: Vec::new(),
        judged: None,
    };
    let verdicts = Verdicts::from([("prompt-0".to_owned(), verdict)]);
    let mut out = Vec::new();
    story::tell(&mut Page::new(&mut out, format, masks), &sample::read(folder.path()), &verdicts, &[]).unwrap();
    String::from_utf8(out).unwrap()
}

fn lively() -> Sample {
    let mut main = Sample::new("s1", 0);
    for (index, text) in LIVELY.into_iter().enumerate() {
        let id = index.to_string();
        main = main
            .prompt(text)
            .call("high", &id, "Bash", json!({"command": text}))
            .result(&id, text, false)
            .answer("high", text);
    }
    main
}

#[test]
fn text_stays_text_in_html() {
    let page = export(lively(), &Html, true);
    let body = page.split_once("<main>").unwrap().1;
    let ours = ["h1", "h2", "h3", "ul", "li", "p", "div", "pre", "details", "summary", "main", "body", "html"];
    for tag in body.split('<').skip(1) {
        let name = tag.trim_start_matches('/').split([' ', '>']).next().unwrap();
        assert!(ours.contains(&name), "{tag}");
    }
    assert_eq!(body.matches("<details").count(), body.matches("</details>").count());
    assert!(page.contains("default-src 'none'") && page.contains("&lt;script&gt;") && !page.contains('\x1b'));
}

#[test]
fn text_stays_text_in_markdown() {
    let page = export(lively(), &Markdown, true);
    let mut headings = 0;
    for event in Parser::new(&page) {
        assert!(
            !matches!(
                event,
                Event::Html(_) | Event::InlineHtml(_) | Event::Start(Tag::Link { .. } | Tag::Image { .. })
            ),
            "{event:?}"
        );
        headings += usize::from(matches!(event, Event::Start(Tag::Heading { .. })));
    }
    // The title, the verdict and the agent have one each.
    assert_eq!(headings, LIVELY.len() + 3);
    assert!(!page.contains('\x1b'));
}

#[test]
fn nothing_is_cut_and_secrets_are_masked_unless_asked() {
    let output = format!("token = \"unclosed\n{}ghp_abcdefghijklmnop1234\nlast line", "zeile ü\n".repeat(5_000));
    let edit = json!({"file_path": "/a.rs", "old_string": "\told", "new_string": "\tnew"});
    let main = Sample::new("s1", 0).prompt("go").call("high", "t", "Edit", edit).result("t", &output, false);
    let page = export(main.clone(), &Markdown, true);
    assert_eq!(page.matches("zeile ü").count(), 5_000);
    for part in
        ["•••\nlast line", "```diff\n-\told\n+\tnew\n```", "Partly solved", "Gap: no test", "what the agent saw"]
    {
        assert!(page.contains(part), "{part}");
    }
    assert!(!page.contains("ghp_") && !page.contains("unclosed"));
    assert!(export(main, &Markdown, false).contains(&output));
}
