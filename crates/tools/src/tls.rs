//! TLS settings. Loading the system's roots takes milliseconds, so it is done once, and late.

use std::sync::OnceLock;

use rustls::ClientConfig;
use rustls_platform_verifier::ConfigVerifierExt;

use crate::Error;

/// Settings that trust what the operating system trusts.
pub(crate) fn system() -> Result<ClientConfig, Error> {
    static CONFIG: OnceLock<Result<ClientConfig, Error>> = OnceLock::new();
    let load = || {
        ClientConfig::with_platform_verifier()
            .map_err(|error| Error::new(format!("cannot load the system's certificates: {error}")))
    };
    CONFIG.get_or_init(load).clone()
}
