//! The ledger: a charge for each model request, and each day's total for the cap.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::sync::Arc;

use jiff::Timestamp;
use jiff::civil::Date;
use remitrun_base::Usd;
use serde::Serialize;

use crate::costs::add_to_sums;
use crate::db::{Param, Row, Session, params};
use crate::error::{Error, Fault, Result};
use crate::{Payer, Settling, Store, payers};

/// What one model request cost, or may cost.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Charge {
    /// Its run's id.
    pub run: String,
    /// When it was made, by the real clock.
    pub time: Timestamp,
    /// The date of `time` in the project's time zone.
    pub day: Date,
    /// The actor's organisation.
    pub tenant: Option<String>,
    /// The actor's id.
    pub actor: Option<String>,
    /// The caps on its actor and its tenant, which it must fit under as well as the project's.
    pub payer_caps: Vec<(Payer, Cap)>,
    /// The assistant's name.
    pub assistant: String,
    /// The model, as `provider/name`.
    pub model: String,
    /// Whether a script stood in for the model. Such a charge is never live spend.
    pub scripted: bool,
    /// What it used.
    pub tokens: Tokens,
    /// The amount, unless the model has no price.
    pub usd: Option<Usd>,
    /// When its request will have ended. Until then, others may wait for its reservation to come back.
    pub deadline: Option<Timestamp>,
}

/// Tokens by kind. The kinds do not overlap.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Tokens {
    /// Input that no cache had a part in.
    pub input: u64,
    /// Output.
    pub output: u64,
    /// Input read from the cache.
    pub cache_read: u64,
    /// Input written to the cache.
    pub cache_write: u64,
}

impl Tokens {
    pub(crate) fn read(row: &mut Row<'_>) -> Result<Self, Fault> {
        Ok(Self {
            input: row.count()?,
            output: row.count()?,
            cache_read: row.count()?,
            cache_write: row.count()?,
        })
    }
}

/// The most that a project, or one payer, may spend.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Cap {
    /// The amount.
    pub usd: Usd,
    /// The time that it is for.
    pub per: Period,
}

impl Cap {
    /// So much in each period.
    pub fn new(usd: Usd, per: Period) -> Self {
        Self { usd, per }
    }
}

/// The time that a cap is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Period {
    /// A calendar day.
    Day,
    /// A calendar month.
    Month,
    /// All time.
    Total,
}

/// An amount set aside for a request. Unless it is settled, it stays spent.
#[derive(Clone, Debug)]
pub struct Reservation {
    id: i64,
    wanted: Arc<Wanted>,
}

/// What a reservation is asked for with.
#[derive(Debug)]
pub(crate) struct Wanted {
    /// With the id, it tells this charge from a later one that SQLite gives a deleted id to.
    nonce: String,
    holder: i64,
    worst: Charge,
    cap: Option<Cap>,
}

pub(crate) type Settled = (Reservation, Settlement);

/// What became of a request that was reserved for.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Settlement {
    /// Its usage replaces the reservation.
    Used {
        /// What it used.
        tokens: Tokens,
        /// What that cost, unless the model has no price.
        usd: Option<Usd>,
    },
    /// It cost nothing.
    Released,
    /// Its usage is unknown, so the reservation stands.
    Unknown,
}

/// A row of the table `spend`: one day's total of either the live or the scripted charges.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Book {
    scripted: bool,
    day: Date,
}

impl Book {
    pub(crate) fn live(day: Date) -> Self {
        Self { scripted: false, day }
    }
}

/// What a transaction has yet to add to the table `spend`.
type Changes = BTreeMap<Book, Change>;

/// Rows of the table `spend`.
type Totals = BTreeMap<Book, Usd>;

/// An amount is never negative, so a change of a total has two sides.
#[derive(Default)]
pub(crate) struct Change {
    pub(crate) added: Usd,
    pub(crate) returned: Usd,
}

impl Change {
    fn apply(&self, total: Usd) -> Usd {
        (total + self.added).saturating_sub(self.returned)
    }
}

/// Whoever changes the table `spend` or `charge_sums` holds this lock, and takes no other after it.
pub(crate) const LOCK: &str = "spend";

impl Wanted {
    fn book(&self) -> Book {
        Book { scripted: self.worst.scripted, day: self.worst.day }
    }

    /// Live spend counts against a cap that is set later. Scripted spend counts only under a cap.
    fn count(&self, added: Usd, returned: Usd, changes: &mut Changes) {
        if !self.worst.scripted || self.cap.is_some() {
            let change = changes.entry(self.book()).or_default();
            change.added += added;
            change.returned += returned;
        }
    }

    fn params(&self) -> [Param<'_>; 12] {
        let Charge { run, time, day, tenant, assistant, model, scripted, usd, .. } = &self.worst;
        [
            run.into(),
            (*time).into(),
            (*day).into(),
            tenant.into(),
            assistant.into(),
            model.into(),
            (*scripted).into(),
            (&self.nonce).into(),
            (*usd).into(),
            self.holder.into(),
            self.worst.deadline.into(),
            (&self.worst.actor).into(),
        ]
    }
}

impl Charge {
    pub(crate) fn amount(&self) -> Usd {
        self.usd.unwrap_or_default()
    }
}

impl Store {
    /// Sets aside a request's worst case, or gives nothing if that would pass the cap.
    ///
    /// Scripted reservations are held against the cap apart from live ones.
    pub async fn reserve(&self, worst: &Charge, cap: Option<&Cap>) -> Result<Option<Reservation>> {
        let is_capped = cap.is_some() || !worst.payer_caps.is_empty();
        if is_capped && worst.usd.is_none() {
            return Err(Error::Unpriced(worst.model.clone()));
        }
        if is_capped && worst.deadline.is_some() {
            // Others wait for this worker's reservations only while they can see that it lives.
            self.database().announce(self.0.holder.id).await?;
        }
        let nonce = format!("reserved {}", uuid::Uuid::new_v4().simple());
        let wanted = Arc::new(Wanted {
            nonce,
            holder: self.0.holder.id,
            worst: worst.clone(),
            cap: cap.cloned(),
        });
        Ok(self.append_wanted(wanted.clone()).await?.map(|id| Reservation { id, wanted }))
    }

    /// Settles a reservation. Only the first settlement counts, so a failed one may be tried again.
    pub async fn settle(&self, reservation: &Reservation, settlement: Settlement) -> Result<()> {
        self.settle_soon(reservation, settlement).wait().await
    }

    /// Settles a reservation without waiting, so that the caller's next write can share the transaction.
    pub fn settle_soon(&self, reservation: &Reservation, mut settlement: Settlement) -> Settling {
        if let Settlement::Used { usd: usd @ None, .. } = &mut settlement {
            // A price that has gone missing gives nothing back.
            *usd = reservation.wanted.worst.usd.filter(|reserved| *reserved != Usd::ZERO);
        }
        self.append_settled((reservation.clone(), settlement))
    }

    /// Live spend in the period that holds `day`, reservations included.
    pub async fn spent(&self, period: Period, day: Date) -> Result<Usd> {
        let totals = totals(&mut self.database().session().await?, Book::live(day), period).await?;
        Ok(totals.into_values().sum())
    }
}

/// Settles reservations and makes new ones. Gives the id of each that is made.
pub(crate) async fn enter(
    session: &mut Session<'_>,
    settled: &[Settled],
    wanted: &[Arc<Wanted>],
) -> Result<Vec<Option<i64>>> {
    if settled.is_empty() && wanted.is_empty() {
        return Ok(Vec::new());
    }
    let (mut changes, mut replaced) = (Changes::new(), Vec::new());
    let used = settle_each(session, settled, &mut replaced).await?;
    session.lock(LOCK)?;
    for (wanted, actual) in replaced {
        wanted.count(actual, wanted.worst.amount(), &mut changes);
        payers::adjust(session, &wanted.worst, actual, wanted.worst.amount()).await?;
    }
    let mut stored = Totals::new();
    let fits = choose_fitting(session, wanted, &mut changes, &mut stored).await?;
    for (book, change) in &changes {
        match stored.get(book) {
            Some(total) => set_total(session, *book, change.apply(*total))?,
            None => adjust(session, *book, change).await?,
        }
    }
    add_to_sums(session, &used).await?;
    let made = wanted.iter().zip(&fits).filter(|(_, fits)| **fits);
    let rows: Vec<_> = made.map(|(wanted, _)| wanted.params()).collect();
    let sql =
        "insert into charges (run, time, day, tenant, assistant, model, scripted, status, usd,
            holder, deadline, actor, input_tokens, output_tokens, cache_read_tokens, cache_write_tokens)
        values (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, 0, 0, 0, 0) returning id";
    let mut ids = session.integer_of_each(sql, &rows).await?.into_iter();
    Ok(fits.into_iter().map(|is_made| if is_made { ids.next() } else { None }).collect())
}

/// Gives the charges whose usage is now known, and notes what replaces each reservation.
/// What was settled before changes no row.
async fn settle_each<'a>(
    session: &mut Session<'_>,
    settled: &'a [Settled],
    replaced: &mut Vec<(&'a Arc<Wanted>, Usd)>,
) -> Result<Vec<Charge>> {
    let (mut rows, mut proposed) = (Vec::new(), Vec::new());
    for (Reservation { id, wanted }, settlement) in settled {
        let Wanted { nonce, worst, .. } = &**wanted;
        match settlement {
            Settlement::Used { tokens, usd } => {
                let Tokens { input, output, cache_read, cache_write } = *tokens;
                let mut row: Vec<Param<'_>> = vec![(*id).into(), nonce.into(), (*usd).into()];
                row.extend([input, output, cache_read, cache_write].map(Param::from));
                rows.push(row);
                let actual = Charge { tokens: *tokens, usd: *usd, ..worst.clone() };
                proposed.push((wanted, actual));
            }
            Settlement::Released => {
                let sql = "delete from charges where id = ?1 and status = ?2";
                if session.execute(sql, params![*id, nonce]).await? == 1 {
                    replaced.push((wanted, Usd::ZERO));
                }
            }
            Settlement::Unknown => {
                let sql = "update charges set status = 'unknown' where id = ?1 and status = ?2";
                session.execute(sql, params![*id, nonce]).await?;
            }
        }
    }
    let sql =
        "update charges set status = 'summed', usd = ?3, input_tokens = ?4, output_tokens = ?5,
        cache_read_tokens = ?6, cache_write_tokens = ?7 where id = ?1 and status = ?2";
    let mut used = Vec::new();
    for (changed, (wanted, actual)) in
        session.execute_each(sql, &rows).await?.into_iter().zip(proposed)
    {
        if changed == 1 {
            replaced.push((wanted, actual.amount()));
            used.push(actual);
        }
    }
    Ok(used)
}

/// Says of each, in order, whether it fits under its caps, and counts it if so. The rows that it
/// reads are added to `stored`. The caller holds [`LOCK`].
async fn choose_fitting(
    session: &mut Session<'_>,
    wanted: &[Arc<Wanted>],
    changes: &mut Changes,
    stored: &mut Totals,
) -> Result<Vec<bool>> {
    let (mut committed, mut fits) = (BTreeMap::new(), Vec::new());
    for wanted in wanted {
        let Wanted { worst, cap, .. } = &**wanted;
        let mut is_made = payers::have_room(session, worst).await?;
        if let Some(cap) = cap.as_ref().filter(|_| is_made) {
            let [first, last] = books(wanted.book(), cap.per);
            let before: &Usd = match committed.entry((first, last)) {
                Entry::Occupied(read) => read.into_mut(),
                Entry::Vacant(place) => {
                    let totals = totals(session, wanted.book(), cap.per).await?;
                    stored.extend(&totals);
                    place.insert(totals.into_values().sum())
                }
            };
            let since = changes.range(first..=last).map(|(_, change)| change);
            is_made = since.fold(*before, |total, change| change.apply(total)) + worst.amount()
                <= cap.usd;
        }
        if is_made {
            wanted.count(worst.amount(), Usd::ZERO, changes);
            payers::adjust(session, worst, worst.amount(), Usd::ZERO).await?;
        }
        fits.push(is_made);
    }
    Ok(fits)
}

/// The first and the last row of `spend` in the period that holds a book.
fn books(Book { scripted, day }: Book, period: Period) -> [Book; 2] {
    days_of(period, day).map(|day| Book { scripted, day })
}

/// The first and the last day of the period that holds `day`.
pub(crate) fn days_of(period: Period, day: Date) -> [Date; 2] {
    match period {
        Period::Day => [day, day],
        Period::Month => [day.first_of_month(), day.last_of_month()],
        Period::Total => [Date::ZERO, Date::MAX],
    }
}

/// The rows of `spend` in the period that holds a book.
async fn totals(session: &mut Session<'_>, book: Book, period: Period) -> Result<Totals> {
    let [first, last] = books(book, period);
    let sql = "select day, usd from spend where scripted = ?1 and day between ?2 and ?3";
    let read = |row: &mut Row<'_>| {
        let day: Date = row.text()?.parse().map_err(|_| Fault::unreadable("a day"))?;
        Ok((day, read_amount(row)?))
    };
    let days = session.all(sql, params![book.scripted, first.day, last.day], read).await?;
    Ok(days.into_iter().map(|(day, total)| (Book { day, ..book }, total)).collect())
}

pub(crate) fn read_amount(row: &mut Row<'_>) -> Result<Usd, Fault> {
    Ok(row.maybe_usd()?.unwrap_or_default())
}

/// Changes a day's total. The caller holds [`LOCK`].
pub(crate) async fn adjust(session: &mut Session<'_>, book: Book, change: &Change) -> Result<()> {
    if change.added == change.returned {
        return Ok(());
    }
    let sql = "select usd from spend where scripted = ?1 and day = ?2";
    let total = session.first(sql, params![book.scripted, book.day], read_amount).await?;
    set_total(session, book, change.apply(total.unwrap_or_default()))
}

fn set_total(session: &mut Session<'_>, book: Book, total: Usd) -> Result<()> {
    let sql = "insert into spend (scripted, day, usd) values (?1, ?2, ?3)
        on conflict (scripted, day) do update set usd = ?3";
    session.send(sql, params![book.scripted, book.day, total])
}
