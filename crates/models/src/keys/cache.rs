//! Keeps a fetched secret for its `ttl`, and fetches it once however many callers wait.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use secrecy::SecretString;

use super::{Secret, SecretError};
use crate::{Environment, ErrorKind, ModelError};

const FETCH_TIME: Duration = Duration::from_secs(15);

/// One cache for each secret.
#[derive(Default)]
pub(crate) struct Caches(Mutex<HashMap<(Secret, Duration), Arc<Cache>>>);

impl Caches {
    pub(super) fn of(&self, secret: &Secret, ttl: Duration) -> Arc<Cache> {
        let mut caches = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let new = || Arc::new(Cache { secret: secret.clone(), ttl, last: Default::default() });
        caches.entry((secret.clone(), ttl)).or_insert_with(new).clone()
    }
}

pub(crate) struct Cache {
    secret: Secret,
    ttl: Duration,
    /// Held during a fetch, which is what makes the other callers wait for it.
    last: tokio::sync::Mutex<Option<Fetch>>,
}

struct Fetch {
    ended: Instant,
    outcome: Result<Arc<SecretString>, ModelError>,
}

impl Cache {
    /// The key. If it is the very one in `refused`, it is fetched again.
    pub(crate) async fn get(
        &self,
        refused: Option<&Arc<SecretString>>,
        environment: &Environment,
    ) -> Result<Arc<SecretString>, ModelError> {
        let asked = Instant::now();
        let mut last = self.last.lock().await;
        if let Some(Fetch { ended, outcome }) = &*last {
            let waited_for_it = *ended > asked;
            let serves = match outcome {
                Ok(key) if refused.is_some_and(|refused| Arc::ptr_eq(refused, key)) => false,
                Ok(_) => waited_for_it || ended.elapsed() < self.ttl,
                Err(_) => waited_for_it,
            };
            if serves {
                return outcome.clone();
            }
        }
        // Boxed, so that the rare fetch does not enlarge every request's future.
        let outcome = Box::pin(self.fetch(environment)).await;
        *last = Some(Fetch { ended: Instant::now(), outcome: outcome.clone() });
        outcome
    }

    async fn fetch(&self, environment: &Environment) -> Result<Arc<SecretString>, ModelError> {
        let fetched = tokio::time::timeout(FETCH_TIME, self.secret.fetch(environment)).await;
        let fetched = fetched.unwrap_or(Err(SecretError::Late(FETCH_TIME)));
        fetched.map(Arc::new).map_err(|why| {
            let message = format!("cannot read the secret `{}`: {why}", self.secret);
            ModelError::unsent(ErrorKind::Credential, message)
        })
    }
}
