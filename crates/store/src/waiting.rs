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
use crate::{Cap, Charge, Reservation, Store};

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
        let (Some(cap), Some(deadline)) = (cap, worst.deadline) else {
            return self.reserve(worst, cap).await;
        };
        // Others wait for this worker's reservations only while they can see that it lives.
        self.database().announce(self.0.holder.id).await?;
        let mut place_in_line = None;
        loop {
            let reservation = self.reserve(worst, Some(cap)).await?;
            if reservation.is_some() || !self.may_make_room(worst, cap).await? {
                return Ok(reservation);
            }
            // Only the first in line asks the store, so a crowd adds no load and is served in order.
            let wait = async {
                match place_in_line {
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

    /// Whether the charge would fit, if each request that is under way cost nothing.
    async fn may_make_room(&self, worst: &Charge, cap: &Cap) -> Result<bool> {
        // One statement, so that no settlement falls between reading the total and its parts.
        // SQLite uses a partial index only where the query repeats its condition.
        let sql = "select usd, cast(null as bigint) from spend where scripted = ?1 and day between ?2 and ?3
            union all select usd, holder from charges
            where status <> 'summed' and day between ?2 and ?3 and scripted = ?1
                and status like 'reserved %' and deadline > ?4";
        let [first, last] = days_of(cap.per, worst.day);
        let values = params![worst.scripted, first, last, Timestamp::now()];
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
