//! The codes of rejected steps and the reasons of outcomes. Both sets are open.

macro_rules! codes {
    ($($name:ident = $word:literal: $doc:literal,)*) => {
        $(#[doc = $doc] pub const $name: &str = $word;)*

        /// Every code and reason that this version gives.
        pub const ALL: &[&str] = &[$($word),*];
    };
}

codes! {
    UNKNOWN_TOOL = "unknown_tool": "The project has no such tool.",
    REPLY_REFUSED = "reply_refused": "In a transcript, another call of the reply is outside the closed set.",
    RUN_ENDED = "run_ended": "Over MCP, the call came after its run had ended.",
    CUT_OFF = "cut_off": "The reply hit its token limit.",
    NO_FINISH = "no_finish": "Plain text, where the contract wants an answer with claims.",
    FINISH_NOT_ALONE = "finish_not_alone": "A finishing call stood beside other calls.",

    BAD_ARGUMENTS = "bad_arguments": "The arguments break the schema, or name what the host supplies.",
    UNAVAILABLE = "unavailable": "The tool is switched off.",
    NOT_PERMITTED = "not_permitted": "The contract or the actor's roles do not include the tool.",
    DUPLICATE = "duplicate": "The same write is done in this run.",
    NOT_AUTHORIZED = "not_authorized": "The host has not authorized the write.",
    TOOL_CALL_LIMIT = "tool_call_limit": "The tool calls are spent.",
    READ_LIMIT = "read_limit": "The reads are spent.",
    NOT_READ = "not_read": "No tool returned the source.",
    UNGROUNDED = "ungrounded": "The model made a value up.",
    RULE_DENIED = "rule_denied": "The rules deny the call.",
    NOT_CONFIRMED = "not_confirmed": "The person refused the write, or moved on.",

    UNCLAIMED = "unclaimed": "A field has no claim.",
    NO_EVIDENCE = "no_evidence": "The answer has no claim.",
    OUTDATED = "outdated": "The source no longer holds.",
    CONTRADICTED = "contradicted": "Another current document gives another value.",
    IRRELEVANT = "irrelevant": "The source is about something else.",
    UNSUPPORTED = "unsupported": "The source does not hold the value.",
    UNSUPPORTED_FIGURE = "unsupported_figure": "The text has a figure that comes from nowhere.",

    MISSING_INPUT = "missing_input": "The request lacks a required input.",
    PARTIAL = "partial": "One write is done, and another stands denied or failed.",
    ACTION_FAILED = "action_failed": "A write failed, and none is done.",
    ACTION_UNKNOWN = "action_unknown": "Nobody knows whether a write took effect.",
    MODEL_REFUSED = "model_refused": "The provider refused to answer.",
    ATTEMPT_LIMIT = "attempt_limit": "The attempts are spent.",
    TIME_LIMIT = "time_limit": "The time is up.",
    COST_LIMIT = "cost_limit": "The next model request might break the run's cap.",
    SPEND_LIMIT = "spend_limit": "The next model request might break the project's cap.",
    CONTRACT_CHANGED = "contract_changed": "The run was saved under another contract.",

    BAD_REQUEST = "bad_request": "The request cannot be run as it is.",
    NO_SCRIPT = "no_script": "The stub has no script for the message.",
    SCRIPT_EXHAUSTED = "script_exhausted": "The script has no further turn.",
    NO_FIXTURE = "no_fixture": "No entry of `results` stands in for a call that reaches outside.",
    NO_BACK_END = "no_back_end": "The application has not supplied a tool that it must run.",
    PROVIDER_ERROR = "provider_error": "The model could not be asked.",
    STORE_ERROR = "store_error": "The store could not be read or written.",
    BUSY = "busy": "Another worker holds the run or its conversation.",
    INTERRUPTED = "interrupted": "The worker died and nobody resumed the run, or it ended before a confirmed write.",
    EXPIRED = "expired": "The key has outlived its run's working state.",
}
