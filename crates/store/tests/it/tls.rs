//! PostgreSQL over TLS.

use remitrun_store::Store;

use crate::place::Place;
use crate::samples::*;

#[tokio::test]
#[ignore = "needs PostgreSQL with TLS, and REMIT_TEST_CERTIFICATES"]
async fn tls_is_used_and_only_the_right_certificate_is_accepted() {
    let cases = remitrun_testkit::postgres_over_tls();
    let place = Place::postgres();
    let schema = &place.schema;
    for (url, refusal) in cases {
        let url = format!("{url}&schema={schema}&application_name={schema}");
        let opened = Store::open(&url, place.root.path()).await;
        if let Some(words) = refusal {
            let error = opened.unwrap_err().to_string();
            assert!(error.contains(words), "{url}: {error}");
            continue;
        }
        // A lease brings a second connection, which is made apart from the pool.
        let held = lease(&opened.unwrap(), &uuid::Uuid::new_v4().to_string(), None).await;
        let are_encrypted = format!(
            "do $$ begin assert (select count(*) >= 2 and bool_and(ssl is not false)
             from pg_stat_activity left join pg_stat_ssl using (pid)
             where application_name = '{schema}'); end $$"
        );
        place.sql(&are_encrypted).await;
        held.release().await;
    }
    place.sql(&format!("drop schema {schema} cascade")).await;
}
