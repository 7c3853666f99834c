//! The charges of runs under no cap.
//!
//! A crash must not lose one, so each is noted before its request is sent. That is one small write a
//! request, where a reservation and its settlement are two large ones. Notes that are final join the
//! ledger's totals some runs at a time. Until then, whoever reads the totals adds them.

use std::sync::atomic::Ordering;

use crate::db::{Param, Row, Session, params};
use crate::error::{Fault, Result};
use crate::{Charge, Store, Tokens};

/// So that the notes of ordinary runs fill about one of SQLite's pages.
const SAVES_PER_SUM: usize = 10;

/// A run's charges that were not reserved, and are not noted as they now are.
///
/// Give it up after an error. The write may have landed, and a second would count its charges twice.
#[derive(Debug, Default)]
pub struct OpenCharges {
    charges: Vec<Charge>,
    /// The row of the request that was sent last. The first of the charges takes its place.
    sent: Option<i64>,
}

impl OpenCharges {
    /// Adds what a request cost. Its run, tenant, assistant and model must be as they were noted.
    pub fn push(&mut self, charge: Charge) {
        self.charges.push(charge);
    }

    /// What to write when the run is saved.
    pub(crate) fn notes(&self) -> Result<Vec<Note>> {
        if self.charges.is_empty() {
            return Ok(self.sent.map(Note::Free).into_iter().collect());
        }
        finals(self.first_id(), self.charges.iter().cloned())
    }

    fn first_id(&self) -> i64 {
        // 62 random bits, which leaves room to count on.
        let random = || (uuid::Uuid::new_v4().as_u64_pair().1 & (u64::MAX >> 2)).cast_signed();
        self.sent.unwrap_or_else(random)
    }
}

impl From<Vec<Charge>> for OpenCharges {
    fn from(charges: Vec<Charge>) -> Self {
        Self { charges, sent: None }
    }
}

/// What a row of the table `open_charges` is to say of its request.
pub(crate) enum Note {
    /// It is under way, or its worker died.
    Sent(i64, Charge),
    /// Any worker may move the row to the totals, so it is never written again.
    Final(i64, Charge),
    /// It cost nothing.
    Free(i64),
}

fn finals(first: i64, charges: impl Iterator<Item = Charge>) -> Result<Vec<Note>> {
    let note = |(id, charge): (i64, Charge)| Ok(Note::Final(id, charge));
    (first..).zip(charges).map(note).collect()
}

impl Store {
    /// Notes a run's charges so far, and the worst case of the request that it is about to send.
    pub async fn note(&self, open: &mut OpenCharges, worst: &Charge) -> Result<()> {
        let first = open.first_id();
        let sent = first + open.charges.len() as i64;
        let mut notes = finals(first, open.charges.iter().cloned())?;
        notes.push(Note::Sent(sent, worst.clone()));
        self.append_notes(notes).await?;
        open.charges.clear();
        open.sent = Some(sent);
        Ok(())
    }

    /// Counts the save of a run with these notes, and says whether the totals are due.
    /// They are at a worker's first, which also takes in what earlier workers have left.
    pub(crate) fn is_sum_due(&self, notes: &[Note]) -> bool {
        !notes.is_empty()
            && self.0.saves.fetch_add(1, Ordering::Relaxed).is_multiple_of(SAVES_PER_SUM)
    }
}

pub(crate) async fn write(session: &mut Session<'_>, notes: &[Note]) -> Result<()> {
    let (mut rows, mut free) = (Vec::with_capacity(notes.len()), Vec::new());
    for note in notes {
        let (id, charge, status) = match note {
            Note::Sent(id, charge) => (id, charge, "sent"),
            Note::Final(id, charge) if charge.estimated => (id, charge, "estimate"),
            Note::Final(id, charge) => (id, charge, "exact"),
            Note::Free(id) => {
                free.push([Param::from(*id)]);
                continue;
            }
        };
        rows.push(charge.params(status).into_iter().chain([(*id).into()]).collect::<Vec<_>>());
    }
    let sql = "insert into open_charges values (?14, ?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13)
        on conflict (id) do update set time = ?2, day = ?3, status = ?8, usd = ?9,
        input_tokens = ?10, output_tokens = ?11, cache_read_tokens = ?12, cache_write_tokens = ?13";
    session.execute_each(sql, &rows).await?;
    session.execute_each("delete from open_charges where id = ?1", &free).await.map(drop)
}

/// Removes the final notes of all workers. The caller holds the ledger's lock, and adds them to the totals.
pub(crate) async fn take_final(session: &mut Session<'_>) -> Result<Vec<Charge>> {
    let sql = "delete from open_charges where status in ('exact', 'estimate')
        returning run, time, day, tenant, assistant, model, scripted, status, usd,
        input_tokens, output_tokens, cache_read_tokens, cache_write_tokens";
    session.all(sql, params![], read).await
}

fn read(row: &mut Row<'_>) -> Result<Charge, Fault> {
    Ok(Charge {
        run: row.string()?,
        time: row.time()?,
        day: row.text()?.parse().map_err(|_| Fault::unreadable("a day"))?,
        tenant: row.maybe_string()?,
        assistant: row.string()?,
        model: row.string()?,
        scripted: row.integer()? != 0,
        estimated: row.text()? != "exact",
        usd: row.maybe_usd()?,
        tokens: Tokens::read(row)?,
    })
}
