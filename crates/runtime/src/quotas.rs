//! Hands the referee's portions of quotas to the store.

use jiff::Timestamp;
use remitrun_referee::Portion;
use remitrun_store::QuotaPart;

pub(crate) fn parts(portions: &[Portion]) -> Vec<QuotaPart> {
    let part = |portion: &Portion| QuotaPart {
        total: portion.total.clone(),
        amount: portion.amount,
        max: portion.max,
        expires: Timestamp::now().checked_add(portion.lasts).unwrap_or(Timestamp::MAX),
    };
    portions.iter().map(part).collect()
}
