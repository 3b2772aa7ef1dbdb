//! Masks what looks like a secret before text is stored. It goes by shape, so it can miss one.

use std::sync::LazyLock;

use regex_lite::Regex;

const MASK: &str = "•••";

/// Each pattern's first group is the label in front of the secret, which stays.
const SHAPES: [&str; 7] = [
    r"()-----BEGIN [A-Z ]*PRIVATE KEY-----[\s\S]*?(?:-----END [A-Z ]*-----|$)",
    r"()\b(?:sk|pk|rk|gh[pousr]|github_pat|glpat|xox[a-z]|npm|hf)[-_][\w-]{12,}",
    r"()\b(?:A[KS]IA[0-9A-Z]{12,}|AIza[\w-]{20,}|eyJ[\w-]{8,}\.[\w.-]{8,})",
    r"(?i)(\b(?:bearer|authorization: *basic) +)[\w.~+/=-]{8,}",
    r#"(?i)((?:passw(?:or)?d|secret|token|api[_-]?key|access[_-]?key|private[_-]?key)["']? *[:=] *)(?:"[^"]*"|'[^']*'|["'][^\n]*|[^\s,;]+)"#,
    r"(?i)(--(?:password|token|secret|api-key) +)\S+",
    r"(://[^\s/:@]+:)[^\s/@]+@",
];

static PATTERNS: LazyLock<[Regex; 7]> =
    LazyLock::new(|| SHAPES.map(|shape| Regex::new(shape).expect("the secret patterns are tested")));

/// These take longer to build, and are many times quicker to run.
static FAST_PATTERNS: LazyLock<[regex::bytes::Regex; 7]> = LazyLock::new(|| {
    SHAPES.map(|shape| {
        regex::bytes::RegexBuilder::new(shape).unicode(false).build().expect("the secret patterns are tested")
    })
});

/// Whether what follows a label such as `token:` is a type, a comparison or a call, and so no secret.
fn is_code(label: &str, value: &str) -> bool {
    const TYPES: [&str; 12] =
        ["&", "&str", "str", "string", "String", "bytes", "int", "number", "bool", "boolean", "Option", "Optional"];
    let first_word = value.split([')', '<', '[', '|']).next().unwrap_or_default();
    let is_name = |name: &str| name.chars().all(|c| c.is_alphanumeric() || "_.:".contains(c));
    let is_type = label.trim_end().ends_with(':') && TYPES.contains(&first_word);
    let is_call = label.ends_with(" = ")
        && value.split_once('(').is_some_and(|(name, rest)| is_name(name) && !rest.contains(['"', '\'']));
    is_type || is_call || value == "="
}

/// As `mask`, for megabytes.
pub fn mask_long(text: &str) -> String {
    let mut text = text.as_bytes().to_vec();
    for pattern in FAST_PATTERNS.iter() {
        let masked = |found: &regex::bytes::Captures<'_>| {
            if is_code(&String::from_utf8_lossy(&found[1]), &String::from_utf8_lossy(&found[0][found[1].len()..])) {
                return found[0].to_vec();
            }
            let end: &[u8] = if found[1].starts_with(b"://") { b"@" } else { b"" };
            [&found[1], MASK.as_bytes(), end].concat()
        };
        text = pattern.replace_all(&text, masked).into_owned();
    }
    String::from_utf8_lossy(&text).into_owned()
}

pub fn mask(text: &str) -> String {
    PATTERNS.iter().fold(text.to_owned(), |text, pattern| {
        let masked = |found: &regex_lite::Captures<'_>| {
            if is_code(&found[1], &found[0][found[1].len()..]) {
                return found[0].to_owned();
            }
            format!("{}{MASK}{}", &found[1], if found[1].starts_with("://") { "@" } else { "" })
        };
        pattern.replace_all(&text, masked).into_owned()
    })
}

/// Masks a text that is held in three parts. A secret may lie across their borders.
pub fn mask_parts(parts: [&str; 3]) -> [String; 3] {
    let (whole, apart) = (mask(&parts.concat()), parts.map(mask));
    if apart.concat() == whole {
        return apart;
    }
    let same = |one: &mut dyn Iterator<Item = char>, other: &mut dyn Iterator<Item = char>| {
        one.zip(other).take_while(|(one, other)| one == other).map(|(c, _)| c.len_utf8()).sum::<usize>()
    };
    let (before, rest) = whole.split_at(same(&mut whole.chars(), &mut apart[0].chars()));
    let (middle, after) = rest.split_at(rest.len() - same(&mut rest.chars().rev(), &mut apart[2].chars().rev()));
    [before, middle, after].map(str::to_owned)
}

/// The short, masked form in which a prompt or message enters the log.
pub fn loggable(text: &str) -> String {
    // Masking comes before the last cut, which could leave too little of a key to know it by.
    super::excerpt(&mask(&super::excerpt(text, 400)), 160)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn likely_secrets_are_masked_and_prose_is_not() {
        for (raw, stored) in [
            ("use sk-ant-api03-abcdefghijklmnop now", "use ••• now"),
            ("DB_PASSWORD=hunter2 make", "DB_PASSWORD=••• make"),
            (r#"{"api_key": "a b c"}"#, r#"{"api_key": •••}"#),
            ("curl -H 'Authorization: Bearer abc.def.ghi'", "curl -H 'Authorization: Bearer •••'"),
            ("postgres://app:s3cret@db/main", "postgres://app:•••@db/main"),
            ("AKIAIOSFODNN7EXAMPLE", "•••"),
            ("fn valid(token: &str) -> bool", "fn valid(token: &str) -> bool"),
            ("let token = cache.get(); token == old", "let token = cache.get(); token == old"),
            ("token = decode(\"abc\") password: a(b", "token = ••• password: •••"),
            ("-----BEGIN RSA PRIVATE KEY-----\nMIIE", "•••"),
            ("refresh the token before the task-notification", "refresh the token before the task-notification"),
        ] {
            assert_eq!(loggable(raw), stored);
            assert_eq!(mask_long(raw), stored);
        }
    }

    #[test]
    fn a_key_across_parts_is_masked_whole() {
        assert_eq!(mask_parts(["key ", "ghp_", "AAAAAAAAAAAAAAAAAAAA end"]), ["key ", "•••", " end"]);
    }

    #[test]
    fn a_key_across_the_cut_leaves_no_stub() {
        let stored = loggable(&format!("{} ghp_{}", "x".repeat(150), "A".repeat(36)));
        assert!(!stored.contains("ghp_"), "{stored}");
    }
}
