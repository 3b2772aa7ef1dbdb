//! Masks what looks like a secret before text is stored or exported. It goes by shape, so it can miss one.
//!
//! A secret is known by its prefix, by where it stands, or by looking random. The weaker the label in front of a value,
//! the more the value itself must look like a secret.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::bytes::{Captures, Regex, RegexBuilder};

const MASK: &str = "•••";

/// A pattern's first group is the label, which stays. Its second is the value, and whatever follows stays too.
type Shape = (&'static str, fn(label: &str, value: &str) -> bool);

/// A value in quotes, or up to the next gap.
macro_rules! value {
    () => {
        r#"("[^"]*"|'[^']*'|["'][^\n]*|[^\s,;]+)"#
    };
}

const SHAPES: [Shape; 15] = [
    (r"()(-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----[\s\S]*?(?:-----END [A-Z ]*-----|$))", always),
    (r"()\b((?:sk|pk|rk|gh[pousr]|github_pat|glpat|xox[a-z]|npm|hf)[-_][\w-]{12,})", |_, value| !is_words(value)),
    (
        concat!(
            r"()\b((?:whsec|sbp|sb_secret|shp(?:at|ss|ca|pa)|do[opr]_v1|dckr_pat|pypi|rubygems|xapp|gl(?:rt|dt|ptt|sa|c)|",
            r"lin_api|ntn|gsk|xai|r8|pplx|tvly|nvapi|figd|sntry[su]|sq0[a-z]{3}|pscale_[a-z]+|pul|key|tskey|xkeysib|",
            r"GOCSPX|PMAK|NRAK|AGE-SECRET-KEY)[-_][\w-]{20,}|(?:SG|hv[sb]|ya29|dp\.[a-z]{2})\.[\w.-]{20,}|dapi[0-9a-f]{32})",
        ),
        |_, value| has_random_part(value),
    ),
    (r"()\b(A[KS]IA[0-9A-Z]{12,}|AIza[\w-]{20,}|eyJ[\w-]{8,}\.[\w.-]{8,})", always),
    // Chat bots and webhooks have their secret in the path.
    (r"(\b|/bot)(\d{8,10}:AA[\w-]{30,})", always),
    (r"(hooks\.slack\.com/\w+/|discord(?:app)?\.com/api/webhooks/)([\w/-]{20,})", always),
    (r"(?i)(\b(?:bearer|authorization: *(?:basic|token|bot|api-?key)) +)([\w.~+/=-]{8,})", always),
    (
        concat!(
            r"(?i)((?:passw(?:or)?d|passphrase|secret|token|(?:api|access|private|secret|account)[_-]?key)",
            r#"["']? *(?::=|=>|[:=]) *)"#,
            value!()
        ),
        |label, value| !is_code(label, value),
    ),
    // Test runners print `PASS: name`, and shells `PWD=/home`.
    (
        concat!(r#"(?i)((?:\b(?:pass|pwd)=|\b(?:pass|pwd)["']: *|[_.](?:pass|pwd|pw)["']?(?:=|: *| = )))"#, value!()),
        is_password,
    ),
    (
        concat!(
            r"(?i)(--(?:[a-z]+-)*(?:pass|password|passphrase|token|secret|api-key) +|\b(?:sshpass|docker login)\b[^\n|;&]{0,80}? -p *|",
            r"\bredis-cli\b[^\n|;&]{0,80}? -a +|\b(?:mysql\w*|mariadb)\b[^\n|;&]{0,80}? (?-i:-p)|",
            r"\blogin +\S+\s+password +)",
            value!()
        ),
        |_, value| !value.starts_with('-'),
    ),
    (r"(?i)(\b(?:identified by|with password|encrypted password) +)('[^']*')", always),
    (
        r#"(\b(?:curl|wget|http)\b(?:[^\n|;&]|\\\n){0,400}? (?:-[a-zA-Z]*u *|--(?:proxy-)?user[ =])["']?[^\s:"']*:)([^\s"']+)"#,
        always,
    ),
    (r"(://[^\s/:@]*:)([^\s/]+)@|(?i)(<(?:password|secret|token|api-?key)>)([^<\s]+)</", always),
    (
        r#"(?i)((?:key|secret|token|auth|credential|pass|salt|sig|session|cookie|_pat)[\w.-]{0,30}["']?[ \t]*(?::=|=>|[:=])[ \t]*["']?)([\w+/%.~-]{16,}=*)"#,
        |label, value| has_random_part(value) && !names_an_id(label),
    ),
    (r"(sha\d+[-:]|h1:|base64,|)([\w+/-]{32,}=*)", |label, value| label.is_empty() && is_random(value)),
];

static PATTERNS: LazyLock<[Regex; SHAPES.len()]> = LazyLock::new(|| {
    SHAPES.map(|(shape, _)| RegexBuilder::new(shape).unicode(false).build().expect("the secret patterns are tested"))
});

fn always(_: &str, _: &str) -> bool {
    true
}

/// Whether what follows a label such as `token:` is a type, a comparison or a call, and so no secret.
fn is_code(label: &str, value: &str) -> bool {
    const TYPES: [&str; 12] =
        ["&", "&str", "str", "string", "String", "bytes", "int", "number", "bool", "boolean", "Option", "Optional"];
    let first_word = value.split([')', '<', '[', '|']).next().unwrap_or_default();
    let is_name = |name: &str| name.chars().all(|c| c.is_alphanumeric() || "_.:".contains(c));
    let is_type = label.trim_end().ends_with(':') && TYPES.contains(&first_word);
    let is_call = [" = ", " := ", " => "].iter().any(|sign| label.ends_with(sign))
        && value.split_once('(').is_some_and(|(name, rest)| is_name(name) && !rest.contains(['"', '\'']));
    is_type || is_call || value == "="
}

/// For a label that also stands for other things.
fn is_password(label: &str, value: &str) -> bool {
    let bare = value.trim_matches(['"', '\'']);
    let is_variable = label.ends_with(" = ") && bare == value;
    let is_plain = bare.len() < 6 || bare.starts_with(['/', '$', '~', '(', '{']);
    !is_variable && !is_plain && !is_code(label, value)
}

fn names_an_id(label: &str) -> bool {
    let name = label.trim_end_matches(|c: char| !c.is_ascii_alphanumeric()).to_lowercase();
    name.ends_with("id") && !name.ends_with("sessid")
}

/// Such as `npm_config_registry`.
fn is_words(value: &str) -> bool {
    let is_word = |part: &str| part.len() < 14 && part.bytes().all(|byte| byte.is_ascii_lowercase());
    value.split(['_', '-']).all(is_word)
}

/// Letters and digits that no word, date or version would mix so.
fn has_random_part(value: &str) -> bool {
    let is_mixed = |part: &str| {
        let turns = part.as_bytes().windows(2).filter(|pair| pair[0].is_ascii_digit() != pair[1].is_ascii_digit());
        part.len() >= 12 && turns.count() >= 3
    };
    value.split(['/', '.', '_', '-']).any(is_mixed) || is_random(value)
}

/// With no label to go by. Hashes and UUIDs have one case, and names change between the cases far less often.
fn is_random(value: &str) -> bool {
    const IDS: [&str; 4] = ["toolu_", "srvtoolu_", "msg_", "req_"];
    const LONGEST: usize = 200;
    let kinds: Vec<[bool; 3]> = (value.bytes().take(LONGEST))
        .filter(u8::is_ascii_alphanumeric)
        .map(|byte| [byte.is_ascii_uppercase(), byte.is_ascii_lowercase(), byte.is_ascii_digit()])
        .collect();
    let count = |kind: usize| kinds.iter().filter(|is| is[kind]).count();
    let turns = kinds.windows(2).filter(|pair| pair[0] != pair[1]).count();
    let is_mixed = count(0) * 5 >= kinds.len() && count(1) * 5 >= kinds.len() && count(2) > 0;
    is_mixed && turns * 20 >= kinds.len() * 9 && value.len() <= LONGEST && !IDS.iter().any(|id| value.starts_with(id))
}

pub fn mask(text: &str) -> String {
    let mut text = text.as_bytes().to_vec();
    for (pattern, (_, is_secret)) in PATTERNS.iter().zip(SHAPES) {
        if let Cow::Owned(masked) = pattern.replace_all(&text, |found: &Captures<'_>| mask_value(found, is_secret)) {
            text = masked;
        }
    }
    String::from_utf8_lossy(&text).into_owned()
}

fn mask_value(found: &Captures<'_>, is_secret: fn(&str, &str) -> bool) -> Vec<u8> {
    let mut groups = found.iter().flatten();
    let (Some(whole), Some(label), Some(value)) = (groups.next(), groups.next(), groups.next()) else {
        return found[0].to_vec();
    };
    if !is_secret(&String::from_utf8_lossy(label.as_bytes()), &String::from_utf8_lossy(value.as_bytes())) {
        return whole.as_bytes().to_vec();
    }
    [label.as_bytes(), MASK.as_bytes(), &whole.as_bytes()[value.end() - whole.start()..]].concat()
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
        }
    }

    /// `§` stands for the secret. The keys are put together here, so that no scanner takes this file for a leak.
    #[test]
    fn common_forms_lose_their_secret_and_nothing_else() {
        let mixed = "q7Xw2LpZ9cRt4VbN8mKd3HsY6gFa1JeU";
        let hex = "3fa91c07be52d846a0c7e19b4d2f8a6501c3e7b9";
        for (form, secret) in [
            ("Signing with §", format!("whsec_{mixed}")),
            ("Logged in with §", format!("sbp_{hex}")),
            ("§", format!("shpat_{hex}")),
            ("§", format!("SG.{mixed}.{mixed}")),
            ("a vendor's own §", format!("zq_live_{mixed}")),
            ("pasted alone: §", format!("{mixed}/+a8")),
            ("GET https://chat.example/bot§/getMe", format!("1234567890:AA{mixed}")),
            ("https://hooks.slack.com/services/§", format!("T01/B02/{hex}")),
            ("AccountName=kiln;AccountKey=§;Suffix=x", format!("{mixed}==")),
            ("Uid=kiln;Pwd=§;", "hunter22".to_owned()),
            ("DB_PASS=§ make", "hunter22".to_owned()),
            ("smtp_pass: §", "'two words'".to_owned()),
            ("SECRET_KEY = §", "'django-insecure'".to_owned()),
            ("SECRET_KEY_BASE=§", hex.to_owned()),
            ("MAPS_KEY=\"§\"", hex.to_owned()),
            ("https://blob.example/a?sv=2&sig=§&se=1", format!("{hex}%3D")),
            ("Cookie: session=§; theme=dark", hex.to_owned()),
            ("curl -s -u kiln:§ https://api.example", "hunter22".to_owned()),
            ("curl \\\n --user 'kiln:§' x", "hunter22".to_owned()),
            ("mysql -u root -p§ shop", "hunter22".to_owned()),
            ("sshpass -p § ssh host", "hunter22".to_owned()),
            ("az login --client-secret § --tenant t", "hunter22".to_owned()),
            ("redis://:§@cache:6379", "hun@ter".to_owned()),
            ("machine m login kiln password §", "hunter22".to_owned()),
            ("CREATE USER a WITH PASSWORD §;", "'hunter22'".to_owned()),
            ("<password>§</password>", "hunter22".to_owned()),
            ("Authorization: Token §", hex.to_owned()),
        ] {
            assert_eq!(mask(&form.replace('§', &secret)), form.replace('§', MASK));
        }
    }

    #[test]
    fn hashes_ids_paths_and_test_output_stay() {
        for plain in [
            "commit 3fa91c07be52d846a0c7e19b4d2f8a6501c3e7b9",
            "session_id: 11111111-2a2b-4c3d-8e4f-5a5b5c5d5e5f",
            "toolu_01q7Xw2LpZ9cRt4VbN8mKd3HsY6g",
            "integrity sha512-q7Xw2LpZ9cRt4VbN8mKd3HsY6gFa1JeUq7Xw2LpZ9cRt4VbN8mKd3HsY==",
            "gaps identified by the review",
            "--- PASS: TestRefreshRetries (0.01s)",
            "PWD=/home/kiln pass=12 first_pass = enabled",
            "docker run -u 1000:1000 image; mysql -P3306 -p shop",
            "key: src/components/Header2024.tsx npm_config_registry",
            "TestHTTPServerReturns404WhenTheRouteIsUnknown2",
        ] {
            assert_eq!(mask(plain), plain);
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
