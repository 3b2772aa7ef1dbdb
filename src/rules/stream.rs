//! Matches a text while it grows. Where it is cut does not depend on the pieces in which it came.
//!
//! A match is *settled* once enough text follows it that nothing can undo it: `\bfoo\b` matches "foo", but "food" may
//! be coming. The cut is at the match that the shortest part of the text settles. Only the end of the text is kept, so
//! a piece costs the same however much came before it. Patterns are run by the caller.

use super::engine::Match;
use super::pattern::{LOOK_AROUND, Search};

/// In bytes. A longer match can be missed, or found at a later start.
pub const LONGEST_MATCH: usize = 1_000;
/// `LOOK_AROUND` in bytes, of which a unit takes at most three.
const MARGIN: usize = 3 * LOOK_AROUND;

/// The end of a growing text.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Stream {
    text: String,
    /// A match may begin here. What lies before is there for `^`, `\b` and look-behinds.
    from: usize,
    /// Where the newest piece begins.
    newest: usize,
    has_ended: bool,
}

/// Offsets are into `Stream::text`.
#[derive(Debug, PartialEq)]
pub enum Finding {
    Clear,
    /// A match begins here, which what follows may undo.
    Unsettled(usize),
    Cut(Vec<Match>),
}

impl Stream {
    pub fn push(&mut self, piece: &str, is_last: bool) {
        let from = self.text.floor_char_boundary(self.text.len().saturating_sub(LONGEST_MATCH + MARGIN));
        let forgotten = self.text.floor_char_boundary(from.saturating_sub(MARGIN));
        self.text.drain(..forgotten);
        self.from = from - forgotten;
        self.newest = self.text.len();
        self.text.push_str(piece);
        self.has_ended = is_last;
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// How much of the text lies at or behind `offset`, as JavaScript counts.
    pub fn units_from(&self, offset: usize) -> usize {
        self.text.get(offset..).map_or(0, |rest| rest.encode_utf16().count())
    }

    /// `find` gives each rule's first match in a text.
    pub fn judge(&self, mut find: impl FnMut(&str, Search) -> Vec<Match>) -> Finding {
        let matches = find(&self.text, Search { from: self.from, only_settled: false });
        let Some(start) = matches.iter().map(|found| found.range.start).min() else { return Finding::Clear };
        let settled = self.first_settled(|part| find(part, Search { from: self.from, only_settled: true }));
        if !settled.is_empty() {
            Finding::Cut(settled)
        } else if self.has_ended {
            Finding::Cut(matches)
        } else {
            Finding::Unsettled(start)
        }
    }

    /// The matches that would have been settled first if the newest piece had come a character at a time.
    fn first_settled(&self, mut find: impl FnMut(&str) -> Vec<Match>) -> Vec<Match> {
        let mut first = find(&self.text);
        if first.is_empty() {
            return first;
        }
        let mut too_short = self.newest;
        let mut enough = self.text.len();
        loop {
            let next = self.text.ceil_char_boundary(too_short + 1);
            let middle = self.text.floor_char_boundary(too_short.midpoint(enough)).max(next);
            if middle >= enough {
                return first;
            }
            let found = find(&self.text[..middle]);
            if found.is_empty() {
                too_short = middle;
            } else {
                enough = middle;
                first = found;
            }
        }
    }
}

#[cfg(any(test, fuzzing))]
pub mod trial {
    //! Streams a text past regexes in this process, as the bridge and the companion do between them.

    use super::{Finding, Stream};
    use crate::rules::engine::{Engine, Job, Triggers};

    #[derive(Debug, Default)]
    pub struct Trial {
        pub released: String,
        /// The offset of the cut in the whole text, and the rules that made it.
        pub cut: Option<(usize, Vec<usize>)>,
        pub bytes_searched: usize,
    }

    pub fn run(regexes: &[&str], pieces: &[&str]) -> Trial {
        let triggers = |regex: &&str| Triggers { regexes: vec![(*regex).to_owned()], ..Triggers::default() };
        let engine = Engine::new(regexes.iter().map(triggers).collect());
        let mut trial = Trial::default();
        let mut stream = Stream::default();
        let mut whole = String::new();
        for (index, piece) in pieces.iter().enumerate() {
            stream.push(piece, index + 1 == pieces.len());
            whole.push_str(piece);
            let finding = stream.judge(|text, search| {
                trial.bytes_searched += text.len();
                let job = Job { rules: (0..regexes.len()).collect(), code_path: None, search: Some(search) };
                engine.run(&job, text, |_| {})
            });
            let forgotten = whole.len() - stream.text().len();
            let cleared = match &finding {
                Finding::Clear => whole.len(),
                Finding::Unsettled(start) => forgotten + start,
                Finding::Cut(matches) => forgotten + matches.iter().map(|found| found.range.start).min().unwrap_or(0),
            };
            trial.released += whole.get(trial.released.len()..cleared).unwrap_or_default();
            if let Finding::Cut(matches) = finding {
                trial.cut = Some((cleared, matches.iter().map(|found| found.rule).collect()));
                break;
            }
        }
        trial
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::sample::{Index, select, subsequence};

    use super::trial::run;
    use super::*;
    use crate::rules::pattern::{Haystack, Pattern, reach};

    const REGEXES: [&str; 14] = [
        r"\bfoo\b",
        r"foo\B",
        "^bar",
        "(?m)^food",
        "bar$",
        "(?m)foo$",
        "foo(?!d| )",
        "bar(?= foo)",
        "(?<!foo )bar\n",
        "(?<=é)foo",
        "😀{2}|é😀",
        r"\ud83d\ude00 ",
        "(?i)BAR.{0,30}d",
        r"(foo) \1",
    ];

    fn texts() -> impl Strategy<Value = String> {
        let words = ["foo", "d", "bar", " ", "\n", "é", "😀"].map(str::to_owned);
        let word = prop_oneof![6 => select(words.to_vec()), 1 => (1..900_usize).prop_map(|count| "語".repeat(count))];
        prop::collection::vec(word, 1..14).prop_map(|words| words.concat())
    }

    fn in_pieces<'a>(text: &'a str, borders: &[Index]) -> Vec<&'a str> {
        let mut borders: Vec<usize> = borders.iter().map(|at| text.floor_char_boundary(at.index(text.len()))).collect();
        borders.extend([0, text.len()]);
        borders.sort_unstable();
        borders.windows(2).map(|pair| &text[pair[0]..pair[1]]).collect()
    }

    fn characters(text: &str) -> Vec<&str> {
        text.split_inclusive(|_| true).collect()
    }

    proptest! {
        #![proptest_config(crate::seeded(200))]

        #[test]
        fn any_pieces_give_the_cut_of_the_whole_text(
            regexes in subsequence(REGEXES.to_vec(), 1..4),
            text in texts(),
            borders in prop::collection::vec(any::<Index>(), 0..20),
        ) {
            let whole = run(&regexes, &[&text]);
            let matches = |regex: &&str| Pattern::new(regex).unwrap().search(&Haystack::new(&text), Search::WHOLE, |_| {}).is_some();
            prop_assert_eq!(whole.cut.is_some(), regexes.iter().any(matches));
            for pieces in [in_pieces(&text, &borders), characters(&text)] {
                let streamed = run(&regexes, &pieces);
                prop_assert_eq!(&streamed.cut, &whole.cut);
                prop_assert!(text.starts_with(&streamed.released));
                prop_assert!(streamed.cut.is_some() || streamed.released == text);
            }
        }
    }

    #[test]
    fn a_match_waits_for_what_could_undo_it_and_no_longer() {
        assert_eq!(run(&[r"\bfoo\b"], &["a foo", "d"]).cut, None);
        assert_eq!(run(&[r"\bfoo\b"], &["a foo", " ", "b"]).released, "a ");
        assert_eq!(run(&["foo$"], &["a foo", ""]).cut, Some((2, vec![0])));
        assert_eq!(["a", r"[$\b(?=]\$", r"a\b", "a$", "a(?!b)", "(?<!a)b"].map(reach), [0, 0, 1, 1, LOOK_AROUND, 0]);
    }

    #[test]
    fn a_match_of_the_longest_length_is_found_and_a_far_longer_one_is_let_through() {
        let cut = |length: usize| {
            let text = format!("{}<{}>", "-".repeat(5_000), "a".repeat(length - 2));
            run(&["<a+>"], &characters(&text)).cut
        };
        assert_eq!(cut(LONGEST_MATCH), Some((5_000, vec![0])));
        assert_eq!(cut(2 * LONGEST_MATCH), None);
    }

    #[test]
    fn work_grows_in_step_with_the_text() {
        let searched = |pieces: usize| run(&[r"\bfoo\b", "never"], &vec!["d and foo"; pieces]).bytes_searched;
        assert!(searched(4_000) < 5 * searched(1_000));
    }
}
