//! The proxy: passes an agent's request on to the provider, and hands back only what the referee allows.
//!
//! It holds no check. `history` rebuilds what the model has seen, `ask` gets a reply and pays for it,
//! `exchange` acts on the referee's decision, and `keep` saves what a later request will need.

mod ask;
mod client;
mod exchange;
mod history;
mod keep;
mod offered;

use std::time::Instant;

use jiff::Timestamp;
use remitrun_models::Api;
use remitrun_models::proxy::{HeaderMap, Refusal, Upstream};
use remitrun_referee::{Contract, Request};
use remitrun_store::LogEntry;
use tokio::sync::oneshot;

use self::client::Client;
pub use self::client::ProxyResponse;
use crate::driver::await_settlement;
use crate::guard::log_entry;
use crate::{Error, GuardMode, LoadError, Models, Runtime};

/// A request of an agent that takes Remit for its provider.
pub struct ProxyRequest {
    /// The API that its path belongs to.
    pub api: Api,
    /// Its body.
    pub body: Vec<u8>,
    /// Its headers, of which few are sent on.
    pub headers: HeaderMap,
    /// The assistant, who asks, and what the host supplies.
    pub request: Request,
    /// Whether the verdicts are enforced.
    pub mode: GuardMode,
}

impl Runtime {
    /// The error that every request through the proxy would meet, such as for want of the provider's key.
    #[doc(hidden)]
    pub fn check_proxy(&self, contract: &Contract) -> Result<(), Error> {
        match self.models() {
            Models::Live => self.upstream(contract, Api::OpenaiChat).map(drop),
            Models::Stub(_) => Ok(()),
        }
    }

    fn upstream<'a>(&'a self, contract: &'a Contract, api: Api) -> Result<Upstream<'a>, Error> {
        let (provider, _) = self.project().model(&contract.model).map_err(LoadError::from)?;
        Ok(Upstream::new(provider, api, self.0.assistants.environment())?)
    }

    /// Answers an agent's request through `respond`. A stream goes on after that, until this returns.
    ///
    /// Drive it to its end even if the client hangs up, so that the reply is paid for and logged.
    #[doc(hidden)]
    pub async fn proxy(&self, asked: ProxyRequest, respond: oneshot::Sender<ProxyResponse>) {
        let started = Instant::now();
        let (mut entry, mut settling) = (LogEntry::default(), None);
        let contract = self.project().assistant(&asked.request.assistant);
        if let Some(contract) = contract {
            entry = log_entry::open(contract, &asked.request, Timestamp::now());
            log_entry::complete(&mut entry, contract, &[], 0, asked.mode);
        }
        let mut client = Client::new(asked.api, entry.run.clone(), respond);
        let ending = match contract {
            Some(contract) => {
                exchange::answer(self, contract, asked, &mut client, &mut entry, &mut settling)
                    .await
            }
            None => {
                return client.end(Err(Refusal::new(
                    404,
                    "not_found",
                    "there is no such assistant",
                )
                .into()));
            }
        };
        if let Err(failure) = &ending {
            (entry.outcome, entry.reason) = ("failed".to_owned(), Some(failure.code().to_owned()));
        }
        entry.more.insert("proxy".to_owned(), true.into());
        entry.spent.ms = u64::try_from(started.elapsed().as_millis()).unwrap_or(u64::MAX);
        // Like the guard, the proxy hands nothing over that it could not log.
        let logged = self.records().store().append_log(&entry).await;
        await_settlement(settling.filter(|_| logged.is_ok())).await;
        client.end(ending.and_then(|rest| Ok(logged.map(|()| rest)?)));
    }
}

/// Why a client gets no reply.
enum Failure {
    Refused(Refusal),
    /// The provider has answered with an error, which is passed on as it came.
    Provider {
        status: u16,
        headers: Vec<(&'static str, String)>,
        body: Vec<u8>,
    },
    /// The provider's stream has reported an error in this event.
    Reported(Refusal, Vec<u8>),
}

impl Failure {
    fn code(&self) -> &'static str {
        match self {
            Self::Refused(refusal) | Self::Reported(refusal, _) => refusal.code,
            Self::Provider { .. } => remitrun_referee::code::PROVIDER_ERROR,
        }
    }
}

impl From<Refusal> for Failure {
    fn from(refusal: Refusal) -> Self {
        Self::Refused(refusal)
    }
}

impl From<remitrun_store::Error> for Failure {
    fn from(error: remitrun_store::Error) -> Self {
        Error::from(error).into()
    }
}

impl From<Error> for Failure {
    /// The cause may name hosts and files, so only the server's log gets it.
    fn from(error: Error) -> Self {
        tracing::error!(%error, help = error.help(), "the proxy could not serve a request");
        let (status, code, why) = match error {
            Error::Store(_) => (503, "store_error", "Remit's store is not available"),
            _ => {
                (500, "server_error", "Remit could not serve the request; its log gives the cause")
            }
        };
        Refusal::new(status, code, why).into()
    }
}
