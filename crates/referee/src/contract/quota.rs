//! A limit on a write that holds across runs.

use super::Path;
use crate::Usd;
use crate::named::named;

/// How much of a write there may be in each period.
#[derive(Clone, Debug)]
pub struct Quota {
    /// How often it starts afresh.
    pub per: QuotaPeriod,
    /// Whose writes count together.
    pub by: QuotaHolder,
    /// The argument that is added up. With none, each write counts as one.
    pub sum: Option<Path>,
    /// The most that they may come to. It is an exact decimal, in whatever unit the argument has.
    pub max: Usd,
}

named! {
    /// A period of the calendar, in the project's time zone.
    QuotaPeriod {
        /// An hour.
        Hour = "hour",
        /// A day.
        Day = "day",
        /// A month.
        Month = "month",
    }
}

named! {
    /// Whose writes count together.
    QuotaHolder {
        /// One actor's.
        Actor = "actor",
        /// One tenant's.
        Tenant = "tenant",
        /// Everybody's.
        All = "all",
    }
}
