//! Waits for room under a cap, while only the reservations of other requests stand in the way.
//!
//! A reservation is a worst case, and most of it comes back when its request is settled.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::time::Duration;

use jiff::Timestamp;

use crate::db::params;
use crate::error::Result;
use crate::ledger::{days_of, read_amount};
use crate::{Cap, Charge, Payer, Reservation, Store};

/// How often the first in line asks again. Other workers settle too, and cannot tell this one.
const RETRY: Duration = Duration::from_millis(20);

impl Store {
    /// Reserves as [`Self::reserve`] does, but waits for room until the charge's `deadline`.
    /// It gives up at once if what is spent for good leaves none.
    pub async fn reserve_or_wait(
        &self,
        worst: &Charge,
        cap: Option<&Cap>,
    ) -> Result<Option<Reservation>> {
        let has_payer_caps = !worst.payer_caps.is_empty();
        let Some(deadline) = worst.deadline.filter(|_| cap.is_some() || has_payer_caps) else {
            return self.reserve(worst, cap).await;
        };
        let mut place_in_line = None;
        loop {
            let reservation = self.reserve(worst, cap).await?;
            if reservation.is_some() || !self.may_make_room(worst, cap).await? {
                return Ok(reservation);
            }
            // Only the first in line asks the store, so a crowd adds no load and is served in order.
            let wait = async {
                match place_in_line {
                    // In one line, a payer who has no room would hold up all the others.
                    _ if has_payer_caps => tokio::time::sleep(5 * RETRY).await,
                    None => place_in_line = Some(self.0.line.lock().await),
                    Some(_) => tokio::time::sleep(RETRY).await,
                }
            };
            let time_left = Duration::try_from(deadline.duration_since(Timestamp::now()));
            let Ok(time_left) = time_left else { return Ok(None) };
            if tokio::time::timeout(time_left, wait).await.is_err() {
                return Ok(None);
            }
        }
    }

    async fn may_make_room(&self, worst: &Charge, cap: Option<&Cap>) -> Result<bool> {
        let payers = worst.payer_caps.iter().map(|(payer, cap)| (Some(*payer), cap));
        let caps: Vec<_> = payers.chain(cap.map(|cap| (None, cap))).collect();
        for (payer, cap) in caps {
            if !self.may_fit(worst, payer, cap).await? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Whether the charge would fit under one cap, if each request that is under way cost nothing.
    async fn may_fit(&self, worst: &Charge, payer: Option<Payer>, cap: &Cap) -> Result<bool> {
        // One statement, so that no settlement falls between reading the total and its parts.
        // SQLite uses a partial index only where the query repeats its condition.
        let sql = "select usd, cast(null as bigint) from spend
            where ?5 is null and scripted = ?1 and day between ?2 and ?3
            union all select usd, cast(null as bigint) from payer_spend
            where payer = ?5 and scripted = ?1 and day between ?2 and ?3
            union all select usd, holder from charges
            where status <> 'summed' and day between ?2 and ?3 and scripted = ?1
                and status like 'reserved %' and deadline > ?4
                and (?5 is null or tenant is not distinct from ?6)
                and (?7 = 0 or actor is not distinct from ?8)";
        let [first, last] = days_of(cap.per, worst.day);
        let (id, is_actor) = (payer.map(|payer| payer.of(worst)), payer == Some(Payer::Actor));
        let values = params![
            worst.scripted,
            first,
            last,
            Timestamp::now(),
            id,
            &worst.tenant,
            is_actor,
            &worst.actor
        ];
        let mut session = self.database().session().await?;
        let rows = session.all(sql, values, |row| Ok((read_amount(row)?, row.maybe_integer()?)));
        let (mut needed, mut room) = (worst.usd.unwrap_or_default(), cap.usd);
        let mut is_alive = HashMap::from([(self.0.holder.id, true)]);
        for (amount, holder) in rows.await? {
            let Some(holder) = holder else {
                needed += amount;
                continue;
            };
            if let Entry::Vacant(unknown) = is_alive.entry(holder) {
                unknown.insert(session.is_present(holder).await?);
            }
            // The reservation of a worker that died stays spent.
            if is_alive[&holder] {
                room += amount;
            }
        }
        Ok(needed <= room)
    }
}
