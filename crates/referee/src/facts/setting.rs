//! The one place that says how live runs, relayed calls and transcripts differ on purpose.
//!
//! | | Live | Relayed (MCP) | Recorded (audit, guard) |
//! |---|---|---|---|
//! | A `grounded` value from nowhere | Rejected | A person is asked | Rejected |
//! | The record that a write alters | Read again | Read again | The latest on record |
//! | A result past `result_bytes` | Cut | Cut | Kept whole |
//! | A missing actor or input | Rejected | Rejected | Unchecked in an audit |
//! | The schema that an MCP tool's server gives | Checked | Checked | Unchecked |
//! | Time, cost and tokens | Limited | Time, as a call arrives | Not limited |
//! | The calls of one reply | Each sees the results before it | Each comes alone | None sees a result |
//! | A call that needs a person | Pauses the run | Waits aside | Is admitted |
//! | A yes to an untraced value | Vouches for it | Vouches for it | The guard takes a result for a yes. An audit does not |
//! | A finding that only an approver may resolve | Pauses the run | Rejected | Rejected |
//! | Quotas | Counted with the journal | Counted with the journal | Counted by the guard, and unchecked in an audit |
//! | Roles, input and grants | The request's | Each call's | The conversation's |
//! | A finishing call | Judged | An unknown tool | Judged |
//! | A tool outside the set | Ends the run | Ends a named run | Rejects its reply |
//! | The last attempt, a hand-off, an unknown write | Ends the run | Ends the run | Judging goes on |
//! | A result of a rejected call | There is none | There is none | Is taken in |
//!
//! The methods here give the first rows to the checks. The other rows are about when a call is
//! judged, which `run`, `run::relay` and `run::transcript` decide. `docs/referee.md` has the same table.

use serde::{Deserialize, Serialize};

use crate::vet::Unstated;
use crate::{Contract, Relay};

/// Who makes the calls, and so what the referee can know and do.
// A saved run holds only whether it is relayed. A transcript's facts are never saved.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(from = "Option<Relay>", into = "Option<Relay>")]
pub(crate) enum Setting {
    /// Remit asks the model and runs the tools.
    #[default]
    Live,
    /// Another application's model proposes calls, and Remit runs the tools.
    Relayed(Relay),
    /// Another agent has run the tools, and Remit reads its messages.
    Recorded(Unstated),
    /// The same, for an earlier run of which the guard only needs to know what it did.
    Past,
}

impl Setting {
    /// Whether the user's words are known. If not, a value from nowhere may still be the user's.
    pub(crate) fn hears_the_user(self) -> bool {
        !matches!(self, Self::Relayed(_))
    }

    /// Whether a record can be read again just before a write alters it.
    pub(crate) fn can_read_again(self) -> bool {
        !matches!(self, Self::Recorded(_) | Self::Past)
    }

    /// Whether a call can wait until someone other than the user has answered.
    pub(crate) fn can_wait_for_approver(self) -> bool {
        matches!(self, Self::Live)
    }

    /// How much of a result the model sees. Another agent has shown its model the whole.
    pub(crate) fn result_bytes(self, contract: &Contract) -> usize {
        match self {
            Self::Live | Self::Relayed(_) => contract.limits.result_bytes,
            Self::Recorded(_) | Self::Past => usize::MAX,
        }
    }

    /// The parts of the request that nobody recorded.
    pub(crate) fn unstated(self) -> Unstated {
        match self {
            Self::Live | Self::Relayed(_) | Self::Past => Unstated::default(),
            Self::Recorded(unstated) => unstated,
        }
    }

    /// Whether the rules' findings and the checks on answers are wanted. They may read the whole
    /// history, so to make them for every earlier run would take a time that grows with its square.
    pub(crate) fn needs_findings(self) -> bool {
        !matches!(self, Self::Past)
    }

    pub(crate) fn relay(self) -> Option<Relay> {
        match self {
            Self::Relayed(relay) => Some(relay),
            Self::Live | Self::Recorded(_) | Self::Past => None,
        }
    }
}

impl From<Option<Relay>> for Setting {
    fn from(relay: Option<Relay>) -> Self {
        relay.map_or(Self::Live, Self::Relayed)
    }
}

impl From<Setting> for Option<Relay> {
    fn from(setting: Setting) -> Self {
        setting.relay()
    }
}
