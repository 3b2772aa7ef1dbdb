//! The words that tell how open a problem is. They are matched on a prompt in lower case, in which code
//! and quotations read `code`, and file names `file`.

use std::sync::LazyLock;

use regex::Regex;
use serde::Serialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, rmcp::schemars::JsonSchema)]
#[schemars(crate = "rmcp::schemars", inline)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    /// A change that alters no behaviour.
    Cosmetic,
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
    /// The evidence contradicts itself, or the likely causes are ruled out.
    Baffling,
    /// An area where mistakes are costly.
    Critical,
    /// It cannot be rehearsed or undone.
    Irreversible,
    /// It names many of the repository's files. No pattern finds this.
    Wide,
    /// Housekeeping around the work, such as a commit or a ticket.
    Chore,
    /// It hands over a plan that is already made.
    Planned,
    /// It asks for something to be made or changed. This kind and those below only hint, a point each.
    Request,
    /// Something is not as it should be.
    Trouble,
    /// It sets one thing against another.
    Contrast,
    /// It turns on an order of events, or a condition.
    Condition,
    /// Something has to be read and judged.
    Review,
}

impl Kind {
    pub const HINTS: [Self; 5] = [Self::Request, Self::Trouble, Self::Contrast, Self::Condition, Self::Review];
}

/// What may stand before an order.
const POLITE: &str =
    r"(?:^|[.,:] |\bcode )(?:please |can you |could you |just |now |ok,? |(?:in|on|at) (?:\S+ ){1,3})*";

const PATTERNS: [(Kind, &str); 17] = [
    (
        Kind::Cosmetic,
        r"\b(?:typos?|spelling|misspel\w+|whitespace|indentation|unused (?:imports?|code|variable)|trailing comma|alphabetical\w*)\b|^rename\b",
    ),
    (
        Kind::Mechanical,
        r"\bnothing else\b
        |^(?:please |can you |could you |just |now |ok,? )*(?:reformat|format|translate|summari[sz]e|bump|commit|push (?:to|it|this|the)|sort|capitali[sz]e
        |reword|revert|uncomment|comment out|lowercase|uppercase|alphabeti[sz]e|convert this)\b
        |^(?:please |just |now )*(?:run|re-?run|print|list|show|open|copy|stage|tag|install|git|npm|chmod|mkdir|mv|rm|cat)\b
        |ORDER(?:change|set|update|replace|increase|raise|lower|swap|flip|turn|switch) .{1,60} (?:to|with|for) (?:code|true|false|\S*\d\S*)
        |ORDER(?:add|put|set|append|prepend|insert|delete|remove|drop|make (?:it|the)|create) (?:\w+ ){0,2}\S*(?:code|file)\b
        |ORDER(?:delete|remove|add) (?:\w+ ){0,2}(?:comments?|line|import|newline|blank line)\b
        |\bshould be (?:code|\d+)|\bfrom \S*\d\S* to \S*\d",
    ),
    (
        Kind::Lookup,
        r"(?:^|, )(?:what(?:'s| is| does| do| version| port| flag| command)|which (?:\w+ ){0,3}(?:means|is)|how (?:many|do i)|does|is there a|remind me)\b
        |\b(?:stands? for|difference between|(?:command|syntax|expression|regex|one-liner|shortcut|flag) (?:to|for)|one sentence|yes or no)\b",
    ),
    (
        Kind::Located,
        r"\b(?:(?:after|since) (?:my|the|that|this|your) (?:last |latest )?(?:edit|change|commit|rename)|line \d+|off[ -]by[ -]one
        |(?:in|to|for|of) (?:this|that) (?:function|method|file|test|component|class|handler|script|query|loop)|type ?error|compile error
        |(?:unit )?tests? for|lint\w* (?:error|warning)s?|(?:same as|like) the (?:\w+ )?(?:existing|other|\w+ (?:has|does))|we already have
        |somewhere|(?:look|should be) (?:in|near|at)
        |(?:in|near|from|on|to) the (?:\w+ ){0,3}(?:component|module|handler|controller|helper|middleware|logger|package|screen|page|menu|form|endpoint))\b",
    ),
    (
        Kind::Approach,
        r"\b(?:architect\w*|(?:re)?design\w*|refactor\w*|restructur\w+|reorgani[sz]\w+|rework|rewrit\w+|overhaul|decoupl\w+|trade-?offs?|strateg\w+
        |best way|approach\w*|(?:how )?should (?:we|i)|how (?:do|can|would) we|ought to|propose|plan|compare|evaluate|recommend|implement|introduce
        |come up with|pick an?|choose|decide|up to you|worth it|thoughts|options|pros and cons|improve|integrat(?:e|ing)|optimi[sz]\w+|speed up|faster
        |scal(?:e|ing|able)|support for|\w+ support|pagination|caching|rate.?limit\w*|public api|across (?:the|all|our|both)|multi-\w+|distributed
        |concurren\w+|split .{1,40} into|(?:move|migrate|port) (?:our|the|from) .{1,40} (?:off|onto|to an?)|maintain\w*|circular|safe against|surviv\w+
        |be able to|let (?:people|users|customers)|real-?time|offline|undo and redo|what (?:\w+ )?would)\b",
    ),
    (
        Kind::Cause,
        r"\b(?:why|investigat\w+|diagnos\w+|debugging|debug (?:the|this|it|why)|root.cause|regress\w+|figure out|find out|track (?:it )?down|work out
        |narrow (?:it )?down|(?:no|any) ideas?|not sure|slow(?:er)?|what(?:'s| is) (?:wrong|causing|going on|different)|profile (?:it|the|and)|audit (?:the|our)
        |culprit|(?:might|could) be|works? (?:\w+ )?(?:on|in|locally).{0,40} but|but not (?:on|in|for)?|(?:is|are|works?) fine\b.{0,3}$|times? out|doubled|went from
        |after (?:the |an? |we )?(?:\w+ )?upgrad\w+|some (?:users|customers|people))\b",
    ),
    (
        Kind::Elusive,
        r"\b(?:intermittent\w*|flak(?:y|es?|iness)|sporadic\w*|occasional\w*|randomly|at (?:an? )?(?:random|odd)|sometimes|rarely|now and then|every so often
        |(?:once|twice) (?:a|in|every|per) \w+|every (?:few \w+|\d+ (?:minutes|hours|days))|(?:one|1) (?:\w+ )?in (?:\d+|ten|\w+ty|a \w+)
        |after (?:a few|several|many) (?:hours|days|weeks)|a (?:handful|tiny fraction) of|only some|non-?deterministic\w*|heisenbug
        |(?:can'?t|cannot|can not|hard to|unable to|never) (?:\w+ )?(?:reproduc|repro|trigger)\w*|only (?:\w+ )?(?:in|on|under|at) (?:prod\w*|ci|load|heavy|release|-o\d)
        |race(?: condition)?s?|deadlock\w*|livelock\w*|desync\w*|corrupt\w*|leak(?:s|ing)?|silently|prove|subtle)\b",
    ),
    (
        Kind::Baffling,
        r"\b(?:even (?:though|with|when|after)|, yet|ruled out|made no difference|(?:didn't|did not) (?:help|hold)|identical|impossible|no errors?
        |(?:is|are|looks?|stays?|comes? back) (?:all )?(?:clean|normal|flat|silent|healthy|balanced)|nothing (?:unusual|in the|shows|obvious)|shows? nothing
        |(?:really|actually) (?:going on|happen\w+)|(?:we|i)(?:'ve| have)? (?:already )?(?:checked|tried|verified)|go(?:es)? away|go(?:es)? missing|vanish\w*
        |as far as|nobody (?:knows|understands|can)|no one (?:knows|can)|something keeps|explain that)\b",
    ),
    (
        Kind::Critical,
        r"\b(?:auth(?:entic|ori[sz])\w+|auth|oauth|permissions?|encrypt\w*|crypto\w*|payments?|payouts?|billing|ledger|migrat\w+|data loss|secur\w+
        |vulnerab\w+|(?:re-?)?shard\w*|cut ?over|fail ?over|signing|credentials?|certificates?|firmware|bootloader
        |(?:drop|wipe|truncate|purge) (?:\w+ ){0,3}(?:database|table|bucket|cluster)s?)\b",
    ),
    (
        Kind::Irreversible,
        r"\b(?:(?:no|without(?: any)?|zero)[ -](?:\w+ )?(?:downtime|roll ?back|backups?|snapshots?|staging|way back|undo|dry run|spares?|second (?:chance|try)|test (?:copy|system|env\w*|\w+ment))
        |irreversibl\w+|irrecoverabl\w+|unrecoverabl\w+|permanently|for good|for ?ever|bricks?|(?:one|single) (?:shot|attempt|chance|try)|(?:only|last|sole) (?:\w+ )?copy|in place
        |(?:can'?t|cannot|can not|no way to) (?:be )?(?:undo\w*|roll(?:ed)?(?: it)? back|revers\w+|rehears\w+|recall\w*|retriev\w+|practi[sc]e|clone\w*|cop(?:y|ied)|emulat\w+|simulat\w+|stage\w*|test\w*|restor\w+)
        |while (?:it|they)(?:'s|'re| is| are)? (?:still |keeps? )?(?:serv\w+|live|tak\w+|run\w+)|(?:live|production) (?:\w+ )?(?:table|database|cluster|ledger|primary))\b",
    ),
    (
        Kind::Chore,
        r"^(?:(?:yes|yeah|yep|ok|okay|no|nah|sure|great|thanks|please|now|just|and|then|also|let'?s|can you|could you|can we)\b[ ,.!-]*)*
        (?:(?:git )?(?:commit|push|pull|stash|merge|rebase|tag)|(?:complete|finish|continue) (?:the )?(?:merge|rebase)|close it
        |(?:file|log|open|create|close|write|post|put|leave|update) (?:\w+ ){0,3}(?:issues?|tickets?|comments?|pr|pull request|commit message))
        (?:$|[,.!?]| (?:it|this|that|these|them|the|my|your|our|all|everything|and|then|to|from|on|onto|in|into|for|with|about|please|main|master|changes|description)\b)",
    ),
    (Kind::Planned, r"^(?:please )?(?:implement|execute|follow|carry out) (?:the following|this|the) plan\b"),
    (
        Kind::Request,
        r"\b(?:(?:can|could|would) (?:you|we)|(?:we|it) (?:should|needs?)|add|fix|implement|tackle|address|unify|handle|build|create|write|change|move|make)\b",
    ),
    (
        Kind::Trouble,
        r"\b(?:fail(?:s|ed|ing|ures?)?|errors?|bugs?|broken?|crash\w*|hangs?|panic\w*|wrong|incorrect\w*|missing|problems?|(?:the|an) issue|debug|stuck|stopped|never
        |(?:does|did|do|is|are|was|were|wo|ca)(?:n'?t| not) (?:\w+ ){0,2}(?:work|see|happen|show|find|fire|run|clear|set|get)\w*|(?:is|are) not)\b",
    ),
    (Kind::Contrast, r"\b(?:but|however|although|though|instead|actually|expect\w*|supposed to)\b"),
    (Kind::Condition, r"\b(?:when|after|before|if|while)\b"),
    (
        Kind::Review,
        r"\b(?:review|look (?:at|into|in)|(?:take|have) a look|analy[sz]e|(?:re)?check|go through|validate|verify)\b",
    ),
];

pub static SIGNALS: LazyLock<[(Kind, Regex); 17]> = LazyLock::new(|| {
    PATTERNS.map(|(kind, pattern)| {
        let joined: String = pattern.lines().map(str::trim).collect();
        (kind, Regex::new(&joined.replace("ORDER", POLITE)).expect("the signal patterns are tested"))
    })
});

/// A word that makes a question one of fact, where "how" would ask for a way.
pub static PLAIN_QUESTION: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^(?:\w+,? )?(?:what|where|which|who|is|are|were|does|did|do (?:we|you|i)|has|have)\b")
        .expect("the pattern is tested")
});
