//! Caps on what one actor or one tenant spends. Their totals are kept under a digest.

use remitrun_base::{Usd, digest};
use serde_json::json;

use crate::Charge;
use crate::db::{Session, params};
use crate::error::Result;
use crate::ledger::{days_of, read_amount};

/// Whose charges a cap adds up. Those that name no such payer share one total.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Payer {
    /// Each actor's.
    Actor,
    /// Each tenant's.
    Tenant,
}

impl Payer {
    pub(crate) fn of(self, charge: &Charge) -> String {
        digest::of_value(&match self {
            Self::Actor => json!([charge.tenant, charge.actor]),
            Self::Tenant => json!([charge.tenant]),
        })
    }
}

/// Whether a charge fits under each of its payers' caps. The caller holds the ledger's lock.
pub(crate) async fn have_room(session: &mut Session<'_>, charge: &Charge) -> Result<bool> {
    for (payer, cap) in &charge.payer_caps {
        let sql = "select usd from payer_spend where payer = ?1 and scripted = ?2 and day between ?3 and ?4";
        let [first, last] = days_of(cap.per, charge.day);
        let days = session
            .all(sql, params![payer.of(charge), charge.scripted, first, last], read_amount)
            .await?;
        if days.into_iter().sum::<Usd>() + charge.amount() > cap.usd {
            return Ok(false);
        }
    }
    Ok(true)
}

/// Changes the day's total of each of a charge's payers. The caller holds the ledger's lock.
pub(crate) async fn adjust(
    session: &mut Session<'_>,
    charge: &Charge,
    added: Usd,
    returned: Usd,
) -> Result<()> {
    let has_cap = |payer: &Payer| charge.payer_caps.iter().any(|(capped, _)| capped == payer);
    for payer in [Payer::Actor, Payer::Tenant].into_iter().filter(has_cap) {
        let id = payer.of(charge);
        let sql = "select usd from payer_spend where payer = ?1 and scripted = ?2 and day = ?3";
        let total =
            session.first(sql, params![&id, charge.scripted, charge.day], read_amount).await?;
        let total = (total.unwrap_or_default() + added).saturating_sub(returned);
        let sql = "insert into payer_spend (payer, scripted, day, usd) values (?1, ?2, ?3, ?4)
            on conflict (payer, scripted, day) do update set usd = ?4";
        session.send(sql, params![&id, charge.scripted, charge.day, total])?;
    }
    Ok(())
}
