//! The codes of rejected steps and the reasons of outcomes. Both sets are open.

use crate::named::named;

macro_rules! codes {
    ($($variant:ident, $name:ident = $word:literal: $doc:literal,)*) => {
        named! {
            /// A code or a reason. Results give it as text, which the constants here spell out.
            Code { $(#[doc = $doc] $variant = $word,)* }
        }

        $(#[doc = $doc] pub const $name: &str = $word;)*

        /// Every code and reason that this version gives.
        pub const ALL: &[&str] = &[$($word),*];

        /// Each of those, with what it means.
        #[doc(hidden)]
        pub const MEANINGS: &[(&str, &str)] = &[$(($word, $doc)),*];
    };
}

codes! {
    UnknownTool, UNKNOWN_TOOL = "unknown_tool": "The project has no such tool.",
    ReplyRefused, REPLY_REFUSED = "reply_refused": "In a transcript, another call of the reply is outside the closed set.",
    RunEnded, RUN_ENDED = "run_ended": "Over MCP, the call came after its run had ended.",
    CutOff, CUT_OFF = "cut_off": "The reply hit its token limit.",
    NoFinish, NO_FINISH = "no_finish": "Plain text, where the contract wants an answer with claims.",
    FinishNotAlone, FINISH_NOT_ALONE = "finish_not_alone": "A finishing call stood beside other calls.",

    BadArguments, BAD_ARGUMENTS = "bad_arguments": "The arguments break the schema, or name what the host supplies.",
    Unavailable, UNAVAILABLE = "unavailable": "The tool is switched off.",
    NotPermitted, NOT_PERMITTED = "not_permitted": "The contract or the actor's roles do not include the tool.",
    Duplicate, DUPLICATE = "duplicate": "The same write is done in this run.",
    NotAuthorized, NOT_AUTHORIZED = "not_authorized": "The host has not authorized the write.",
    ToolCallLimit, TOOL_CALL_LIMIT = "tool_call_limit": "The tool calls are spent.",
    ReadLimit, READ_LIMIT = "read_limit": "The reads are spent.",
    NotRead, NOT_READ = "not_read": "No tool returned the source.",
    Ungrounded, UNGROUNDED = "ungrounded": "The model made a value up.",
    Untraced, UNTRACED = "untraced": "A value or a link lacks the origin that the contract asks for.",
    RuleDenied, RULE_DENIED = "rule_denied": "The rules deny the call.",
    Quota, QUOTA = "quota": "The write does not fit a quota, or cannot be counted against it.",
    NotConfirmed, NOT_CONFIRMED = "not_confirmed": "The person refused the write, or moved on.",

    Unclaimed, UNCLAIMED = "unclaimed": "A field has no claim.",
    NoEvidence, NO_EVIDENCE = "no_evidence": "The answer has no claim.",
    Outdated, OUTDATED = "outdated": "The source no longer holds.",
    Contradicted, CONTRADICTED = "contradicted": "Another current document gives another value.",
    Irrelevant, IRRELEVANT = "irrelevant": "The source is about something else.",
    Unsupported, UNSUPPORTED = "unsupported": "The source does not hold the value.",
    UnsupportedFigure, UNSUPPORTED_FIGURE = "unsupported_figure": "The text has a figure that comes from nowhere.",
    UnsupportedAction, UNSUPPORTED_ACTION = "unsupported_action": "The text says that a write has been made, and none has.",

    MissingInput, MISSING_INPUT = "missing_input": "The request lacks a required input.",
    Partial, PARTIAL = "partial": "One write is done, and another stands denied or failed.",
    ActionFailed, ACTION_FAILED = "action_failed": "A write failed, and none is done.",
    ActionUnknown, ACTION_UNKNOWN = "action_unknown": "Nobody knows whether a write took effect.",
    ModelRefused, MODEL_REFUSED = "model_refused": "The provider refused to answer.",
    AttemptLimit, ATTEMPT_LIMIT = "attempt_limit": "The attempts are spent.",
    TimeLimit, TIME_LIMIT = "time_limit": "The time is up.",
    CostLimit, COST_LIMIT = "cost_limit": "The next model request might break the run's cap.",
    SpendLimit, SPEND_LIMIT = "spend_limit": "The next model request might break a cap on spend.",
    ContextLimit, CONTEXT_LIMIT = "context_limit": "The run's own calls and results have filled the model's context window.",
    ContractChanged, CONTRACT_CHANGED = "contract_changed": "The run was saved under another contract.",

    BadRequest, BAD_REQUEST = "bad_request": "The request cannot be run as it is.",
    NoScript, NO_SCRIPT = "no_script": "The stub has no script for the message.",
    ScriptExhausted, SCRIPT_EXHAUSTED = "script_exhausted": "The script has no further turn.",
    NoFixture, NO_FIXTURE = "no_fixture": "No entry of `results` stands in for a call that reaches outside.",
    NoBackEnd, NO_BACK_END = "no_back_end": "The application has not supplied a tool that it must run.",
    NoToken, NO_TOKEN = "no_token": "A tool needs the actor's own bearer token, and whoever drives the run has not brought it.",
    ProviderError, PROVIDER_ERROR = "provider_error": "The model could not be asked.",
    StoreError, STORE_ERROR = "store_error": "The store could not be read or written.",
    Busy, BUSY = "busy": "Another worker holds the run or its conversation.",
    Interrupted, INTERRUPTED = "interrupted": "The worker died and nobody resumed the run, or it ended before a confirmed write.",
    Expired, EXPIRED = "expired": "The key has outlived its run's working state.",
}
