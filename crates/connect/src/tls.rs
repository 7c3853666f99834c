//! TLS settings. Each checks the server's certificate and its name.

mod verifier;

use std::path::Path;
use std::sync::{Arc, OnceLock};

use rustls::pki_types::{CertificateDer, pem::PemObject};
use rustls::{ClientConfig, ConfigBuilder, RootCertStore, WantsVerifier};
use rustls_platform_verifier::BuilderVerifierExt;

use self::verifier::Verifier;
use crate::Error;

/// Settings that trust what the operating system trusts. Loading that takes milliseconds, so it is done once.
pub fn system() -> Result<ClientConfig, Error> {
    static CONFIG: OnceLock<Result<ClientConfig, Error>> = OnceLock::new();
    let load = || Ok(builder()?.with_platform_verifier().map_err(unusable)?.with_no_client_auth());
    CONFIG.get_or_init(load).clone()
}

/// Where a certificate must name the host.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HostCheck {
    /// Among its alternative names, as on the web.
    AlternativeNames,
    /// There, or else as its common name, as with libpq's `verify-full`.
    OrCommonName,
    /// The same, but a certificate that is itself in the trusted file need not name the host.
    UnlessPinned,
}

/// Settings that trust only the certificates in this PEM text, or None if it has none.
pub fn from_pem(pem: &[u8], host_check: HostCheck) -> Result<Option<ClientConfig>, Error> {
    let trusted = CertificateDer::pem_slice_iter(pem).map_while(Result::ok).collect();
    let Some(verifier) = Verifier::new(trusted, host_check) else { return Ok(None) };
    let builder = builder()?.dangerous().with_custom_certificate_verifier(Arc::new(verifier));
    Ok(Some(builder.with_no_client_auth()))
}

pub(crate) fn from_file(path: &Path, host_check: HostCheck) -> Result<ClientConfig, Error> {
    from_pem(&std::fs::read(path).unwrap_or_default(), host_check)?.ok_or_else(|| {
        let message = format!("cannot read a certificate from `{}`", path.display());
        Error::new(message, "`sslrootcert` names a PEM file, relative to remit.yaml")
    })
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
