//! TLS settings. Each checks the server's certificate and its name.

use std::path::Path;
use std::sync::OnceLock;

use rustls::pki_types::{CertificateDer, pem::PemObject};
use rustls::{ClientConfig, ConfigBuilder, RootCertStore, WantsVerifier};
use rustls_platform_verifier::BuilderVerifierExt;

use crate::Error;

/// Settings that trust what the operating system trusts. Loading that takes milliseconds, so it is done once.
pub fn system() -> Result<ClientConfig, Error> {
    static CONFIG: OnceLock<Result<ClientConfig, Error>> = OnceLock::new();
    let load = || Ok(builder()?.with_platform_verifier().map_err(unusable)?.with_no_client_auth());
    CONFIG.get_or_init(load).clone()
}

/// Settings that trust only the authorities in a PEM file.
pub(crate) fn from_file(path: &Path) -> Result<ClientConfig, Error> {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(
        CertificateDer::pem_file_iter(path).into_iter().flatten().map_while(Result::ok),
    );
    if roots.is_empty() {
        let message = format!("cannot read a certificate from `{}`", path.display());
        return Err(Error::new(message, "`sslrootcert` names a PEM file, relative to remit.yaml"));
    }
    trusting(roots)
}

pub(crate) fn trusting(roots: RootCertStore) -> Result<ClientConfig, Error> {
    Ok(builder()?.with_root_certificates(roots).with_no_client_auth())
}

/// The provider is named, since rustls panics if it must choose and an application has linked two.
fn builder() -> Result<ConfigBuilder<ClientConfig, WantsVerifier>, Error> {
    ClientConfig::builder_with_provider(rustls::crypto::aws_lc_rs::default_provider().into())
        .with_safe_default_protocol_versions()
        .map_err(unusable)
}

fn unusable(error: rustls::Error) -> Error {
    let help = "install the system's certificates, or name a PEM file in `SSL_CERT_FILE`";
    Error::new(format!("cannot set up TLS: {error}"), help)
}
