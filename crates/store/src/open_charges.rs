//! The charges of a run under no cap. They join the ledger's totals when the run is saved.
//!
//! Until then a crash must not lose them, so each is noted before its request is sent. That is one
//! small write a request, where a reservation and its settlement are two large ones.

use crate::db::{Param, Session};
use crate::error::Result;
use crate::{Charge, Store, usd};

/// A run's charges that were not reserved, and are not in the totals yet.
#[derive(Debug, Default)]
pub struct OpenCharges {
    charges: Vec<Charge>,
    /// The id of the first row that is noted. The others follow it.
    first: Option<i64>,
    /// How many of the charges are noted as they now are.
    noted: usize,
}

impl OpenCharges {
    /// Adds what a request cost.
    pub fn push(&mut self, charge: Charge) {
        self.charges.push(charge);
    }

    pub(crate) fn check(&self) -> Result<()> {
        self.charges.iter().try_for_each(|charge| usd::check(charge.usd.as_ref()))
    }

    pub(crate) fn charges(&self) -> &[Charge] {
        &self.charges
    }

    /// The first and the last id of its rows. The last may be that of a request that cost nothing.
    fn rows(&self) -> Option<[Param<'static>; 2]> {
        self.first.map(|first| [first.into(), (first + self.charges.len() as i64).into()])
    }
}

impl From<Vec<Charge>> for OpenCharges {
    fn from(charges: Vec<Charge>) -> Self {
        Self { charges, ..Self::default() }
    }
}

/// A row of the table `open_charges`.
pub(crate) struct Note {
    id: i64,
    charge: Charge,
}

impl Store {
    /// Notes a run's charges so far, and the worst case of the request that it is about to send.
    pub async fn note(&self, open: &mut OpenCharges, worst: &Charge) -> Result<()> {
        open.check()?;
        usd::check(worst.usd.as_ref())?;
        // 62 random bits, which leaves room to count on.
        let random = || (uuid::Uuid::new_v4().as_u64_pair().1 & (u64::MAX >> 2)).cast_signed();
        let ids = *open.first.get_or_insert_with(random)..;
        let changed = ids.zip(open.charges.iter().chain([worst])).skip(open.noted);
        let notes = changed.map(|(id, charge)| Note { id, charge: charge.clone() });
        self.append_notes(notes.collect()).await?;
        open.noted = open.charges.len();
        Ok(())
    }
}

pub(crate) async fn write(session: &mut Session<'_>, notes: &[Note]) -> Result<()> {
    let sql = "insert into open_charges values (?14, ?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13)
        on conflict (id) do update set time = ?2, day = ?3, status = ?8, usd = ?9,
        input_tokens = ?10, output_tokens = ?11, cache_read_tokens = ?12, cache_write_tokens = ?13";
    let rows = notes.iter().map(|Note { id, charge }| {
        let values = charge.params(if charge.estimated { "unknown" } else { "settled" });
        values.into_iter().chain([(*id).into()]).collect::<Vec<_>>()
    });
    session.execute_each(sql, &rows.collect::<Vec<_>>()).await.map(drop)
}

/// Removes their rows. The caller adds the charges to the totals in the same transaction.
pub(crate) async fn close(session: &mut Session<'_>, open: &[OpenCharges]) -> Result<()> {
    let rows: Vec<_> = open.iter().filter_map(OpenCharges::rows).collect();
    session
        .execute_each("delete from open_charges where id between ?1 and ?2", &rows)
        .await
        .map(drop)
}
