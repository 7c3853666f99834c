//! What a write takes of each quota. How much is left only the store knows, so the driver asks it.

use std::time::Duration;

use remitrun_base::digest;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Checked, Rejection, Situation, Vetted};
use crate::json::plain;
use crate::{Code, Quota, QuotaHolder, QuotaPeriod, Tool, Usd};

/// What one write takes of one quota.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Portion {
    /// A digest of the quota, its holder and the period, which names the total that it adds to.
    pub total: String,
    /// What it adds.
    pub amount: Usd,
    /// The most that the total may come to.
    pub max: Usd,
    /// For how long another write may still add to that total.
    pub lasts: Duration,
    /// The quota in words.
    terms: String,
}

impl Portion {
    /// The rejection of a write for which the total has no room.
    pub(crate) fn refusal(&self) -> Rejection {
        let why = format!(
            "This write would pass a quota of {}. Do not look for a way round it; tell the user.",
            self.terms
        );
        Rejection::new(Code::Quota, why)
    }
}

impl Situation<'_> {
    /// Fills in the call's portions. A write that cannot be counted is not made.
    pub(super) fn check_quotas(&self, tool: &Tool, call: &mut Vetted) -> Checked {
        for quota in tool.quotas.iter().filter(|_| !self.unstated().quotas) {
            let portion = self.portion(tool, quota, &call.arguments)?;
            if portion.amount > portion.max {
                return Err(portion.refusal());
            }
            call.portions.push(portion);
        }
        Ok(())
    }

    fn portion(&self, tool: &Tool, quota: &Quota, arguments: &Value) -> Result<Portion, Rejection> {
        let (actor, Quota { per, by, sum, max }) = (&self.request.actor, quota);
        let holder = match (by, &actor.id, &actor.tenant) {
            (QuotaHolder::All, ..) => Value::Null,
            (QuotaHolder::Actor, Some(id), tenant) => json!([tenant, id]),
            (QuotaHolder::Tenant, _, Some(tenant)) => json!([tenant]),
            _ => {
                let why = format!(
                    "This tool has a quota for each {by}, and the request names none. Do not try it again; tell the user."
                );
                return Err(Rejection::new(Code::Quota, why));
            }
        };
        // The offset tells apart the two hours that have one name when clocks go back.
        let (period, hours) = match per {
            QuotaPeriod::Hour => ("%F %H %z", 1),
            QuotaPeriod::Day => ("%F", 25),
            QuotaPeriod::Month => ("%Y-%m", 32 * 24),
        };
        let (period, summed) =
            (self.now.strftime(period).to_string(), sum.as_ref().map(ToString::to_string));
        let amounts = sum.as_ref().map_or_else(
            || vec![Some("1".to_owned())],
            |path| match path.is_in_each(arguments) {
                true => path.find(arguments).into_iter().map(decimal).collect(),
                false => vec![None],
            },
        );
        let amount =
            amounts.iter().map(|text| text.as_ref()?.parse::<Usd>().ok()).sum::<Option<Usd>>();
        let amount = amount.filter(|_| !amounts.is_empty()).ok_or_else(|| {
            let path = summed.as_deref().unwrap_or_default();
            Rejection::new(
                Code::Quota,
                format!("A quota adds up `{path}`, so it must be a number from 0 to {max}."),
            )
        })?;
        let measure =
            summed.as_ref().map_or_else(|| "writes".to_owned(), |path| format!("in `{path}`"));
        Ok(Portion {
            total: digest::of_value(&json!([
                self.contract.name,
                tool.name,
                summed,
                holder,
                period
            ])),
            amount,
            max: *max,
            // A run that is resumed still counts in the period in which it began.
            lasts: Duration::from_secs(hours * 60 * 60).saturating_add(self.contract.retention),
            terms: format!("{max} {measure} per {per}"),
        })
    }
}

/// Many services take an amount as text, so that it stays exact.
fn decimal(value: &Value) -> Option<String> {
    (value.is_number() || value.is_string()).then(|| plain(value).to_string())
}
