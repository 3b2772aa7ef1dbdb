//! The outline of a JavaScript regex: a looser one that runs in linear time, and the words that any match must hold.
//!
//! Both only rule texts out, so that the exact, backtracking engine runs on few. Whatever is in doubt is left wider.

use std::fmt::Write;

/// One UTF-16 unit outside ASCII, as UTF-8. Half a surrogate pair is two bytes.
const WIDE_UNIT: &str = r"[\x80-\xff]{2,3}";
const SHORTEST_WORD: usize = 2;

#[derive(Default)]
pub struct Outline {
    /// For the `regex` crate, on bytes.
    pub regex: String,
    /// A match holds a word of each group. The most telling group is last.
    pub needs: Vec<Vec<String>>,
}

struct Atom {
    outline: Outline,
    /// It is exactly this ASCII character, in one case or both.
    letter: Option<char>,
}

struct Parser<'a> {
    rest: &'a str,
    flags: &'a str,
}

/// The exact engine, which an outline also consults for what a class holds.
pub(super) fn compile(source: &str, flags: &str) -> Result<regress::Regex, regress::Error> {
    regress::Regex::from_unicode(source.encode_utf16().map(u32::from), flags)
}

/// `source` must be a valid pattern.
pub fn of(source: &str, flags: &str) -> Option<Outline> {
    let mut parser = Parser { rest: source, flags };
    parser.alternatives().filter(|_| parser.rest.is_empty())
}

fn loose(regex: impl Into<String>) -> Atom {
    Atom { outline: Outline { regex: regex.into(), needs: Vec::new() }, letter: None }
}

impl<'a> Parser<'a> {
    fn eat(&mut self, prefix: &str) -> bool {
        let Some(rest) = self.rest.strip_prefix(prefix) else { return false };
        self.rest = rest;
        true
    }

    fn take(&mut self, length: usize) -> Option<&'a str> {
        let (taken, rest) = self.rest.split_at_checked(length)?;
        self.rest = rest;
        Some(taken)
    }

    fn alternatives(&mut self) -> Option<Outline> {
        let mut all = self.sequence()?;
        while self.eat("|") {
            let mut next = self.sequence()?;
            all.regex += &format!("|{}", next.regex);
            all.needs =
                all.needs.pop().zip(next.needs.pop()).map(|(one, other)| [one, other].concat()).into_iter().collect();
        }
        Some(all)
    }

    fn sequence(&mut self) -> Option<Outline> {
        let (mut regex, mut word, mut candidates) = (String::new(), String::new(), Vec::new());
        while !self.rest.is_empty() && !self.rest.starts_with(['|', ')']) {
            let atom = self.atom()?;
            let (quantifier, least) = self.quantifier();
            let _ = write!(regex, "(?:{}){quantifier}", atom.outline.regex);
            word.extend(atom.letter.filter(|_| least > 0));
            if atom.letter.is_none() || !quantifier.is_empty() {
                candidates.push(vec![std::mem::take(&mut word)]);
            }
            candidates.extend(atom.outline.needs.into_iter().filter(|_| least > 0));
        }
        let shortest = |words: &Vec<String>| words.iter().map(String::len).min().unwrap_or(0);
        candidates.push(vec![word]);
        candidates.retain(|words| shortest(words) >= SHORTEST_WORD);
        candidates.sort_by_key(shortest);
        Some(Outline { regex, needs: candidates })
    }

    /// As written but never lazy, and its least count.
    fn quantifier(&mut self) -> (&'a str, u32) {
        let counted = || {
            let inside = self.rest.strip_prefix('{')?.split_once('}')?.0;
            let (least, most) = inside.split_once(',').unwrap_or((inside, ""));
            let is_number = !least.is_empty() && least.bytes().chain(most.bytes()).all(|byte| byte.is_ascii_digit());
            is_number.then(|| (inside.len() + 2, least.parse().unwrap_or(u32::MAX)))
        };
        let (length, least) = match self.rest.chars().next() {
            Some('*' | '?') => (1, 0),
            Some('+') => (1, 1),
            _ => counted().unwrap_or((0, 1)),
        };
        let quantifier = self.take(length).unwrap_or_default();
        if length > 0 {
            self.eat("?");
        }
        (quantifier, least)
    }

    fn atom(&mut self) -> Option<Atom> {
        let anchor = |regex| if self.flags.contains('m') { loose("") } else { loose(regex) };
        let first = self.rest.chars().next()?;
        let (atom, length) = match first {
            '(' => return self.group(),
            '\\' => return self.escape(),
            '[' => {
                let mut escaped = false;
                let end = self.rest.find(|c| {
                    !std::mem::take(&mut escaped) && {
                        escaped = c == '\\';
                        c == ']'
                    }
                })?;
                return self.class(end + 1);
            }
            '.' => return self.class(1),
            '^' => (anchor(r"\A"), 1),
            '$' => (anchor(r"\z"), 1),
            _ if first.is_ascii() => return self.class(1),
            // A quantifier behind an emoji applies to its second half alone.
            _ if first.len_utf16() == 2 => (loose(r"[\x80-\xff]{2,4}"), 4),
            _ => (loose(WIDE_UNIT), first.len_utf8()),
        };
        self.take(length)?;
        (first.len_utf16() == 1 || !self.rest.starts_with(['*', '?', '{'])).then_some(atom)
    }

    fn group(&mut self) -> Option<Atom> {
        let looks_around = ["(?=", "(?!", "(?<=", "(?<!"].into_iter().any(|opening| self.eat(opening));
        if !looks_around && !self.eat("(?:") {
            let opening = if self.rest.starts_with("(?<") { self.rest.find('>')? + 1 } else { 1 };
            // What is left is a group that changes flags.
            self.take(opening).filter(|_| opening > 1 || !self.rest.starts_with('?'))?;
        }
        let outline = self.alternatives().filter(|_| self.eat(")"))?;
        Some(if looks_around { loose("") } else { Atom { outline, letter: None } })
    }

    fn escape(&mut self) -> Option<Atom> {
        let is_hex = |digits: usize| {
            self.rest.get(2..2 + digits).is_some_and(|it| it.bytes().all(|byte| byte.is_ascii_hexdigit()))
        };
        match self.rest[1..].chars().next()? {
            'b' | 'B' => self.take(2).map(loose),
            'x' if is_hex(2) => self.class(4),
            'u' if is_hex(4) => self.class(6),
            '1'..='9' | 'k' => {
                let digits = self.rest[1..].bytes().take_while(u8::is_ascii_digit).count();
                let length = if digits > 0 {
                    1 + digits
                } else {
                    self.rest.find('>').filter(|_| self.rest[2..].starts_with('<'))? + 1
                };
                // With no such group it is plain text instead, part of which a quantifier may not reach.
                self.take(length)
                    .filter(|taken| taken[1..].chars().all(|c| c.is_alphanumeric() || "<>_".contains(c)))?;
                (!self.rest.starts_with(['*', '?', '{']) || length == 2).then(|| loose("(?s:.*)"))
            }
            '0' | 'c' | 'u' => None,
            other => other.is_ascii().then(|| self.class(2))?,
        }
    }

    /// An atom that matches one unit. Which ASCII ones is asked of the exact engine, so the two cannot disagree.
    fn class(&mut self, length: usize) -> Option<Atom> {
        let source = self.take(length)?;
        let members: Vec<u8> = match source.as_bytes() {
            [byte] if *byte != b'.' && self.flags.contains('i') => {
                vec![byte.to_ascii_lowercase(), byte.to_ascii_uppercase()]
            }
            [byte] if *byte != b'.' => vec![*byte],
            _ => {
                let ascii: Vec<u16> = (0..128).collect();
                compile(source, self.flags).ok()?.find_from_ucs2(&ascii, 0).map(|found| found.start() as u8).collect()
            }
        };
        let escapes_widely = source
            .split('\\')
            .skip(1)
            .any(|escape| escape.starts_with(|c: char| "sSWDux".contains(c) || c.is_ascii_digit()));
        let may_be_wide = source == "." || source.starts_with("[^") || !source.is_ascii() || escapes_widely;
        let class: String = members.iter().map(|byte| format!(r"\x{byte:02x}")).collect();
        let regex = match (class.is_empty(), may_be_wide) {
            (true, _) => WIDE_UNIT.to_owned(),
            (false, true) => format!("[{class}]|{WIDE_UNIT}"),
            (false, false) => format!("[{class}]"),
        };
        let letter =
            members.first().filter(|first| !may_be_wide && members.iter().all(|byte| byte.eq_ignore_ascii_case(first)));
        Some(Atom { letter: letter.map(|byte| char::from(byte.to_ascii_lowercase())), ..loose(regex) })
    }
}
