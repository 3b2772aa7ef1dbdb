//! The words that tell how open a problem is. They are matched on a prompt in lower case, without its code.

use std::sync::LazyLock;

use regex_lite::Regex;
use serde::Serialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    /// An order that leaves nothing to find out.
    Mechanical,
    /// A question with one answer, in a known place.
    Lookup,
    /// The prompt says where the trouble or the change is.
    Located,
    /// There are several ways to do it.
    Approach,
    /// Something is wrong, and why is not known.
    Cause,
    /// It comes and goes, or hides.
    Elusive,
    /// An area where mistakes are costly.
    Critical,
    /// It cannot be rehearsed or undone.
    Irreversible,
}

const PATTERNS: [(Kind, &str); 8] = [
    (
        Kind::Mechanical,
        r"\b(?:typos?|spelling|misspel\w+|whitespace|indentation|unused imports?|trailing comma)\b
        |^(?:please |can you |could you |just |now |ok,? )*(?:renam|reformat|format|translat|summari[sz]|bump|commit|push|sort|capitali[sz]
        |reword|revert|uncomment|comment out|lowercase|uppercase|alphabeti[sz])\w*
        |^(?:please |just |now )*(?:run|re-?run|print|list|show|open|copy|stage|tag)\b
        |^(?:please |just |now )*(?:change|set|update|replace|increase|raise|lower) .{1,50} (?:to|with) \S+(?: \S+){0,3}$
        |^(?:please |just |now )*(?:delete|remove|add) (?:\w+ ){0,3}(?:comments?|line|import|docstring|header|newline|log|print)\b",
    ),
    (
        Kind::Lookup,
        r"^(?:what(?:'s| is| does| are| version| port)|which (?:file|version|branch|port)|where(?:'s| is| are)|how many)\b",
    ),
    (
        Kind::Located,
        r"\b(?:(?:after|since) (?:my|the|that|this|your) (?:last |latest )?(?:edit|change|commit|rename)|line \d+|off[ -]by[ -]one
        |(?:in|to|for|of) (?:this|that) (?:function|method|file|test|component|class|handler|script|query|loop)|type ?error|compile error
        |(?:unit )?tests? for|lint\w* (?:error|warning)s?)\b",
    ),
    (
        Kind::Approach,
        r"\b(?:architect\w*|(?:re)?design\w*|refactor\w*|restructur\w+|rewrit\w+|trade-?offs?|strategy|best way|which approach
        |(?:how )?should (?:we|i)|propose|plan|compare|evaluate|implement|introduce|integrat(?:e|ing)|optimi[sz]\w+|speed up|scal(?:e|ing|able)
        |support for|pagination|caching|rate.?limit\w*|public api|across (?:the|all|our)|multi-\w+|distributed|concurren\w+|split .{1,40} into)\b",
    ),
    (
        Kind::Cause,
        r"\b(?:why|investigat\w+|diagnos\w+|debug(?:ging)?|root.cause|regress\w+|figure out|find out|track down|work out|no idea|not sure
        |slow(?:er)?|what(?:'s| is) (?:wrong|causing|going on)|profile|audit)\b",
    ),
    (
        Kind::Elusive,
        r"\b(?:intermittent\w*|flak(?:y|es?|iness)|sporadic\w*|occasional\w*|randomly|at random|sometimes|rarely|now and then|every so often
        |(?:once|twice) (?:a|in|every|per) \w+|every few \w+|(?:one|1) (?:\w+ )?in (?:\d+|ten|a \w+)|non-?deterministic\w*|heisenbug
        |(?:can't|cannot|can not|hard to|unable to|never) reproduc\w+|only (?:\w+ )?(?:in|on|under) (?:prod\w*|ci|load|heavy|release)
        |race(?: condition)?s?|deadlock\w*|livelock\w*|corrupt\w*|(?:memory )?leak(?:s|ing)?|silently|drift\w*|prove|subtle)\b",
    ),
    (
        Kind::Critical,
        r"\b(?:auth(?:entic|ori[sz])\w+|auth|oauth|permissions?|encrypt\w*|crypto\w*|payments?|billing|ledger|migrat\w+|data loss|secur\w+
        |vulnerab\w+|(?:re-?)?shard\w*|cut ?over|fail ?over|rotat\w+|signing|credentials?|database|table|purge|firmware|customers?'?s?)\b",
    ),
    (
        Kind::Irreversible,
        r"\b(?:(?:no|without(?: any)?|zero)[ -](?:downtime|roll ?back|backups?|staging|way back|undo)|irreversibl\w+|permanently|one shot
        |(?:can't|cannot|can not|no way to) (?:be )?(?:undo\w*|roll(?:ed)?(?: it)? back|revers\w+|rehears\w+)
        |while (?:it|they)(?:'s|'re| is| are)? (?:still |keeps? )?(?:serv\w+|live|tak\w+)|(?:live|production) (?:\w+ )?(?:table|database|cluster))\b",
    ),
];

pub static SIGNALS: LazyLock<[(Kind, Regex); 8]> = LazyLock::new(|| {
    PATTERNS.map(|(kind, pattern)| {
        let joined: String = pattern.lines().map(str::trim).collect();
        (kind, Regex::new(&joined).expect("the signal patterns are tested"))
    })
});
