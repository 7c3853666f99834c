//! The ledger: a charge for each model request, and each day's total for the cap.

use std::collections::BTreeMap;

use bigdecimal::{BigDecimal, Zero};
use jiff::Timestamp;
use jiff::civil::Date;
use serde::Serialize;

use crate::costs::add_to_sums;
use crate::db::{Param, Row, Session, params};
use crate::error::{Error, Fault, Result};
use crate::{Store, usd};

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
    /// The assistant's name.
    pub assistant: String,
    /// The model, as `provider/name`.
    pub model: String,
    /// Whether a script stood in for the model. Such a charge is never live spend.
    pub scripted: bool,
    /// What it used.
    pub tokens: Tokens,
    /// The amount, unless the model has no price.
    pub usd: Option<BigDecimal>,
    /// Whether the usage is unknown, and the amount the worst case.
    pub estimated: bool,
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

/// The most that a project may spend.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Cap {
    /// The amount.
    pub usd: BigDecimal,
    /// The time that it is for.
    pub per: Period,
}

impl Cap {
    /// So much in each period.
    pub fn new(usd: BigDecimal, per: Period) -> Self {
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
#[derive(Debug)]
pub struct Reservation {
    id: i64,
    /// With the id, it tells this charge from a later one that SQLite gives a deleted id to.
    nonce: String,
    worst: Charge,
}

/// What became of a request that was reserved for.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Settlement {
    /// Its usage replaces the reservation.
    Used {
        /// What it used.
        tokens: Tokens,
        /// What that cost, unless the model has no price.
        usd: Option<BigDecimal>,
    },
    /// It cost nothing.
    Released,
    /// Its usage is unknown, so the reservation stands.
    Unknown,
}

/// A row of the table `spend`: whether it is scripted, and its day.
type Book = (bool, Date);

/// Whoever changes the table `spend` or `charge_sums` holds this lock, and takes no other after it.
const LOCK: &str = "spend";

macro_rules! insert_charge {
    ($rest:literal) => {
        concat!(
            "insert into charges (run, time, day, tenant, assistant, model, scripted, status, usd,
                input_tokens, output_tokens, cache_read_tokens, cache_write_tokens)
            values (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13) ",
            $rest
        )
    };
}

impl Charge {
    fn params<'a>(&'a self, status: &'a str, tokens: Tokens) -> [Param<'a>; 13] {
        [
            (&self.run).into(),
            self.time.into(),
            self.day.into(),
            (&self.tenant).into(),
            (&self.assistant).into(),
            (&self.model).into(),
            self.scripted.into(),
            status.into(),
            self.usd.as_ref().into(),
            tokens.input.into(),
            tokens.output.into(),
            tokens.cache_read.into(),
            tokens.cache_write.into(),
        ]
    }
}

impl Store {
    /// Sets aside a request's worst case, or gives nothing if that would pass the cap.
    ///
    /// Scripted reservations are held against the cap apart from live ones.
    pub async fn reserve(&self, worst: &Charge, cap: Option<&Cap>) -> Result<Option<Reservation>> {
        usd::check(worst.usd.as_ref())?;
        if cap.is_some() && worst.usd.is_none() {
            return Err(Error::Unpriced(worst.model.clone()));
        }
        let (book, amount) = ((worst.scripted, worst.day), worst.usd.clone().unwrap_or_default());
        let mut session = self.database().transaction().await?;
        session.lock(LOCK).await?;
        if let Some(cap) = cap
            && spent(&mut session, book, cap.per).await? + &amount > cap.usd
        {
            return Ok(None);
        }
        let nonce = format!("reserved {}", uuid::Uuid::new_v4().simple());
        let values = worst.params(&nonce, Tokens::default());
        let id =
            session.first(insert_charge!("returning id"), &values, |row| row.integer()).await?;
        let id = id.ok_or_else(|| Fault::unreadable("a charge").at(self.location()))?;
        drop(values);
        adjust(&mut session, book, &amount).await?;
        session.commit().await?;
        Ok(Some(Reservation { id, nonce, worst: worst.clone() }))
    }

    /// Settles a reservation. Only the first settlement counts, so a failed one may be tried again.
    pub async fn settle(&self, reservation: &Reservation, settlement: Settlement) -> Result<()> {
        let Reservation { id, nonce, worst } = reservation;
        let reserved = &worst.usd.clone().unwrap_or_default();
        let mut settled = None;
        let mut session = self.database().transaction().await?;
        let (changed, actual) = match settlement {
            Settlement::Used { tokens, usd } => {
                usd::check(usd.as_ref())?;
                let sql = "update charges set status = 'summed', usd = ?3, input_tokens = ?4, output_tokens = ?5,
                    cache_read_tokens = ?6, cache_write_tokens = ?7 where id = ?1 and status = ?2";
                // A price that has gone missing gives nothing back.
                let usd = usd.or_else(|| (!reserved.is_zero()).then(|| reserved.clone()));
                settled = Some(Charge { tokens, usd: usd.clone(), ..worst.clone() });
                let Tokens { input, output, cache_read, cache_write } = tokens;
                let values =
                    params![*id, nonce, usd.as_ref(), input, output, cache_read, cache_write];
                (session.execute(sql, values).await?, usd.unwrap_or_default())
            }
            Settlement::Released => {
                let sql = "delete from charges where id = ?1 and status = ?2";
                (session.execute(sql, params![*id, nonce]).await?, BigDecimal::zero())
            }
            Settlement::Unknown => {
                let sql = "update charges set status = 'unknown' where id = ?1 and status = ?2";
                (session.execute(sql, params![*id, nonce]).await?, reserved.clone())
            }
        };
        if changed == 1 {
            session.lock(LOCK).await?;
            adjust(&mut session, (worst.scripted, worst.day), &(actual - reserved)).await?;
            add_to_sums(&mut session, settled.as_ref().as_slice()).await?;
        }
        session.commit().await
    }

    /// Live spend in the period that holds `day`, reservations included.
    pub async fn spent(&self, period: Period, day: Date) -> Result<BigDecimal> {
        spent(&mut self.database().session().await?, (false, day), period).await
    }
}

pub(crate) fn check(charges: &[Charge]) -> Result<()> {
    charges.iter().try_for_each(|charge| usd::check(charge.usd.as_ref()))
}

/// Adds charges that were not reserved. The live ones count against a cap that is set later.
pub(crate) async fn add(session: &mut Session<'_>, charges: &[Charge]) -> Result<()> {
    if charges.is_empty() {
        return Ok(());
    }
    let mut rows = Vec::with_capacity(charges.len());
    let mut days = BTreeMap::<Date, BigDecimal>::new();
    for charge in charges {
        rows.push(
            charge.params(if charge.estimated { "unknown" } else { "summed" }, charge.tokens),
        );
        if let Some(amount) =
            charge.usd.as_ref().filter(|amount| !charge.scripted && !amount.is_zero())
        {
            *days.entry(charge.day).or_default() += amount;
        }
    }
    session.execute_each(insert_charge!(""), &rows).await?;
    session.lock(LOCK).await?;
    for (day, amount) in days {
        adjust(session, (false, day), &amount).await?;
    }
    let settled: Vec<_> = charges.iter().filter(|charge| !charge.estimated).collect();
    add_to_sums(session, &settled).await
}

async fn spent(
    session: &mut Session<'_>,
    (scripted, day): Book,
    period: Period,
) -> Result<BigDecimal> {
    let (first, last) = match period {
        Period::Day => (day, day),
        Period::Month => (day.first_of_month(), day.last_of_month()),
        Period::Total => (Date::ZERO, Date::MAX),
    };
    let sql = "select usd from spend where scripted = ?1 and day between ?2 and ?3";
    let read = |row: &mut Row<'_>| usd::parse(&row.text()?);
    Ok(session.all(sql, params![scripted, first, last], read).await?.into_iter().sum())
}

/// Changes a day's total. The caller holds [`LOCK`].
async fn adjust(session: &mut Session<'_>, book: Book, change: &BigDecimal) -> Result<()> {
    if change.is_zero() {
        return Ok(());
    }
    let total = spent(session, book, Period::Day).await? + change;
    let sql = "insert into spend (scripted, day, usd) values (?1, ?2, ?3)
        on conflict (scripted, day) do update set usd = ?3";
    session.execute(sql, params![book.0, book.1, &total]).await.map(drop)
}
