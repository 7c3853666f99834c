//! One suite for both databases. Those on PostgreSQL need `REMIT_TEST_POSTGRES`.
#![expect(clippy::unwrap_used, clippy::panic, reason = "the helpers are test code too")]

/// Runs each function on a new SQLite store and on a new PostgreSQL one.
macro_rules! on_both {
    ($($test:ident),* $(,)?) => {$(
        mod $test {
            #[tokio::test(flavor = "multi_thread", worker_threads = 2)]
            async fn sqlite() {
                super::$test(&crate::place::Place::sqlite()).await;
            }

            #[tokio::test(flavor = "multi_thread", worker_threads = 2)]
            #[ignore = "needs PostgreSQL, at REMIT_TEST_POSTGRES"]
            async fn postgres() {
                let place = crate::place::Place::postgres();
                super::$test(&place).await;
                place.sql(&format!("drop schema {} cascade", place.schema)).await;
            }
        }
    )*};
}

/// A value with some members replaced. `..base` cannot do that for another crate's non-exhaustive struct.
macro_rules! with {
    ($base:expr, $($member:ident = $value:expr),+ $(,)?) => {{
        let mut changed = $base;
        $(changed.$member = $value;)+
        changed
    }};
}

mod crashes;
mod leases;
mod ledger;
mod log;
mod opening;
mod place;
mod samples;
mod state;
mod tls;
