//! Reads a rule's front matter as people write it.
//!
//! It is YAML in spirit, but much of what is in use is not valid YAML (`globs: *.rs`, `"\s"`, `scope: "a","b"`), or is
//! valid with another meaning (`"\b"` is a backspace). Each has one evident meaning, which a YAML parser cannot give.

#[derive(Debug, PartialEq)]
pub struct Field {
    /// In lower case, without `-` and `_`.
    pub key: String,
    pub line: usize,
    /// A single value is a list of one. Only keys that are used need be readable.
    pub values: Result<Vec<String>, String>,
}

/// A line and a cause.
pub type Fault = (usize, String);

/// The fields and the body.
pub fn parse(source: &str) -> Result<(Vec<Field>, String), Fault> {
    let lines: Vec<&str> = source.lines().collect();
    let start = first_filled(&lines);
    if !lines.get(start).is_some_and(|line| is_fence(line)) {
        return Err((start + 1, "the file must begin with `---` and the front matter".to_owned()));
    }
    let end = closing_line(&lines, start).ok_or((start + 1, "the front matter has no closing `---`".to_owned()))?;
    let mut fields = Vec::new();
    let mut at = start + 1;
    while at < end {
        if is_idle(lines[at]) {
            at += 1;
            continue;
        }
        let (key, first) = split_key(lines[at]).ok_or((at + 1, "expected `key: value`".to_owned()))?;
        let is_block = first.is_empty() || first.starts_with(['|', '>']);
        // A key that is indented by mistake under a finished value is still a key, if it is one of ours.
        let is_key = |line: &str| {
            split_key(line)
                .is_some_and(|(key, _)| indent(line) <= indent(lines[at]) || (!is_block && KEYS.contains(&&*key)))
        };
        let more = lines[at + 1..end].iter().take_while(|line| !is_key(line)).count();
        fields.push(Field { key, line: at + 1, values: value(first, &lines[at + 1..at + 1 + more]) });
        at += 1 + more;
    }
    Ok((fields, lines[end + 1..].join("\n").trim().to_owned()))
}

/// Whether front matter begins and never ends. A lone `---` above prose is only a ruler.
pub fn is_cut_off(source: &str) -> bool {
    let lines: Vec<&str> = source.lines().collect();
    let start = first_filled(&lines);
    if !lines.get(start).is_some_and(|line| is_fence(line)) || closing_line(&lines, start).is_some() {
        return false;
    }
    let first = lines[start + 1..].iter().find(|line| !is_idle(line));
    first
        .is_none_or(|line| split_key(line).is_some() || KEYS.iter().any(|key| key.starts_with(&plain_key(line.trim()))))
}

fn first_filled(lines: &[&str]) -> usize {
    lines.iter().position(|line| !line.trim().is_empty()).unwrap_or(0)
}

fn is_fence(line: &str) -> bool {
    line.trim().len() >= 3 && line.trim().bytes().all(|byte| byte == b'-')
}

fn closing_line(lines: &[&str], start: usize) -> Option<usize> {
    let closes = |line: &str| (is_fence(line) || line.trim_end() == "...") && indent(line) <= indent(lines[start]) + 1;
    (start + 1..lines.len()).find(|at| closes(lines[*at]))
}

fn plain_key(key: &str) -> String {
    key.to_lowercase().replace(['-', '_', ' '], "")
}

pub const KEYS: [&str; 13] = [
    "condition",
    "ttsrtrigger",
    "astcondition",
    "question",
    "threshold",
    "scope",
    "globs",
    "interruptmode",
    "repeatmode",
    "repeatgap",
    "agents",
    "enabled",
    "description",
];

fn indent(line: &str) -> usize {
    line.chars().take_while(|c| c.is_whitespace()).count()
}

fn is_idle(line: &str) -> bool {
    line.trim().is_empty() || line.trim_start().starts_with('#')
}

pub fn split_key(line: &str) -> Option<(String, &str)> {
    let (key, rest) = line.split_once([':', '：'])?;
    let key = key.trim().trim_matches(['"', '\'']);
    let is_name = key.starts_with(char::is_alphabetic) && key.chars().all(|c| c.is_alphanumeric() || "-_ ".contains(c));
    is_name.then(|| (plain_key(key), rest.trim()))
}

fn item_of(line: &str) -> Option<&str> {
    line.trim_start()
        .strip_prefix('-')
        .filter(|rest| rest.is_empty() || rest.starts_with(char::is_whitespace))
        .map(str::trim)
}

fn value(first: &str, more: &[&str]) -> Result<Vec<String>, String> {
    let filled: Vec<&str> = more.iter().copied().filter(|line| !is_idle(line)).collect();
    // `#\[allow` is a pattern; `# why` is a comment.
    let is_comment = first.starts_with('#')
        && (!filled.is_empty() || first.len() == 1 || first[1..].starts_with(char::is_whitespace));
    let first = if is_comment { "" } else { first };
    match filled.first() {
        _ if matches!(without_comment(first), "|" | "|-" | "|+" | ">" | ">-" | ">+") => Ok(vec![block(first, more)]),
        Some(top) if first.is_empty() && item_of(top).is_some() => {
            let mut items = Vec::new();
            let mut rest = more;
            while let Some(start) = rest.iter().position(|line| item_of(line).is_some()) {
                let (item, after) = (item_of(rest[start]).unwrap_or_default(), &rest[start + 1..]);
                let is_inside = |line: &&&str| {
                    item_of(line).is_none() || (item.starts_with(['|', '>']) && indent(line) > indent(rest[start]))
                };
                let (own, later) = after.split_at(after.iter().take_while(is_inside).count());
                // In a list, brackets begin a character class, not another list.
                items.extend(if item.starts_with('[') {
                    vec![without_comment(item).to_owned()]
                } else {
                    value(item, own)?
                });
                rest = later;
            }
            Ok(items)
        }
        _ => inline([first].into_iter().chain(filled).map(str::trim).collect::<Vec<_>>().join("\n").trim()),
    }
}

fn block(header: &str, lines: &[&str]) -> String {
    let margin = lines.iter().find(|line| !line.trim().is_empty()).map_or(0, |line| indent(line));
    let inside = lines.iter().take_while(|line| line.trim().is_empty() || indent(line) >= margin);
    let texts: Vec<String> = inside.map(|line| line.trim_end().chars().skip(margin).collect()).collect();
    texts.join(if header.starts_with('|') { "\n" } else { " " }).trim_end().to_owned()
}

fn without_comment(text: &str) -> &str {
    let start = text.match_indices('#').map(|(at, _)| at).find(|at| text[..*at].ends_with(char::is_whitespace));
    text[..start.unwrap_or(text.len())].trim()
}

fn plain(text: &str) -> String {
    text.lines().map(without_comment).collect::<Vec<_>>().join(" ").trim().to_owned()
}

fn inline(text: &str) -> Result<Vec<String>, String> {
    if text.starts_with(QUOTES) {
        return match items(text, false)? {
            Some((items, _)) => Ok(items),
            None => Ok(vec![plain(text)]),
        };
    }
    if let Some(inner) = text.strip_prefix('[').filter(|_| !is_class(text))
        && let Ok(Some((items, rest))) = items(inner, true)
        && is_idle(rest)
    {
        return Ok(items);
    }
    Ok(Some(plain(text)).filter(|text| !["", "~", "null"].contains(&text.as_str())).into_iter().collect())
}

/// `[a-z]` and `[\u4e00-\u9fff]` are valid as lists of one, but nobody means that.
fn is_class(text: &str) -> bool {
    static CLASS: std::sync::LazyLock<regex::Regex> = std::sync::LazyLock::new(|| {
        regex::Regex::new(
            r"^\[\^?(?:(?:\\u[0-9a-fA-F]{4}|\\x[0-9a-fA-F]{2}|.)-(?:\\u[0-9a-fA-F]{4}|\\x[0-9a-fA-F]{2}|.))+\]$",
        )
        .expect("it is tested")
    });
    CLASS.is_match(without_comment(text))
}

const QUOTES: [char; 4] = ['"', '\'', '“', '‘'];

/// Items with commas between them, and what follows the closing bracket. `None` when the text is no such list.
fn items(mut text: &str, bracketed: bool) -> Result<Option<(Vec<String>, &str)>, String> {
    let mut items = Vec::new();
    let mut expects_item = true;
    loop {
        text = text.trim_start();
        match text.chars().next() {
            None => return Ok((!bracketed).then_some((items, ""))),
            Some('#') => text = text.split_once('\n').map_or("", |(_, rest)| rest),
            Some(']') if bracketed => return Ok(Some((items, &text[1..]))),
            Some(',') => {
                text = &text[1..];
                expects_item = true;
            }
            Some(_) if !expects_item => return Ok(None),
            Some(quote) if QUOTES.contains(&quote) => {
                let (item, rest) = quoted(quote, &text[quote.len_utf8()..])
                    .ok_or_else(|| format!("the quote {quote} is never closed"))?;
                items.push(item);
                text = rest;
                expects_item = false;
            }
            Some(_) => {
                let end = end_of_item(text, &[',', ']']);
                if end == 0 {
                    return Ok(None);
                }
                items.push(plain(&text[..end]));
                text = &text[end..];
                expects_item = false;
            }
        }
    }
}

/// The first of `stops` that is outside brackets, braces and escapes.
pub fn end_of_item(text: &str, stops: &[char]) -> usize {
    let (mut depth, mut escaped) = (0_usize, false);
    for (at, c) in text.char_indices() {
        match c {
            _ if escaped => escaped = false,
            '\\' => escaped = true,
            _ if depth == 0 && stops.contains(&c) => return at,
            '(' | '[' | '{' => depth += 1,
            ')' | ']' | '}' => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    text.len()
}

/// The text up to the closing quote, and what follows it.
fn quoted(quote: char, mut rest: &str) -> Option<(String, &str)> {
    let closing = match quote {
        '“' => '”',
        '‘' => '’',
        same => same,
    };
    let mut text = String::new();
    loop {
        let c = rest.chars().next()?;
        rest = &rest[c.len_utf8()..];
        match c {
            '\'' if quote == '\'' && rest.starts_with('\'') => {
                text.push(c);
                rest = &rest[1..];
            }
            _ if c == closing => return Some((text, rest)),
            '\n' => text.push(' '),
            // Any other escape is the regex's own, and means there what it would mean here, or more.
            '\\' if matches!(quote, '"' | '“') && rest.starts_with(['\\', '"', '/', '\n']) => {
                text.extend(rest.chars().next().filter(|c| *c != '\n'));
                rest = &rest[1..];
            }
            '\\' if quote == '"' && rest.starts_with('n') => {
                text.push('\n');
                rest = &rest[1..];
            }
            _ => text.push(c),
        }
    }
}
