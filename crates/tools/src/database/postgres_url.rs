//! Reads a PostgreSQL URL, and makes a pool of connections from it.

use std::net::IpAddr;
use std::path::{Path, PathBuf};

use deadpool_postgres::{Manager, Pool};
use percent_encoding::percent_decode_str;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use rustls::{ClientConfig, RootCertStore};
use tokio_postgres::config::{Host, SslMode};
use tokio_postgres::{Config, NoTls};
use tokio_postgres_rustls::MakeRustlsConnect;

use crate::{Error, tls};

const MAX_CONNECTIONS: usize = 16;

pub(super) struct Address {
    config: Config,
    /// The file of `sslrootcert`, trusted in place of the system's roots.
    roots: Option<PathBuf>,
}

impl Address {
    pub(super) fn parse(url: &str, root: &Path) -> Result<Self, Error> {
        let (base, query) = url.split_once('?').unwrap_or((url, ""));
        let mut roots = None;
        let mut options = Vec::new();
        // The client library knows neither of these. Whenever TLS is used, it is fully verified.
        for option in query.split('&').filter(|option| !option.is_empty()) {
            match option.split_once('=') {
                Some(("sslmode", "verify-ca" | "verify-full")) => options.push("sslmode=require"),
                Some(("sslrootcert", "system")) => {}
                Some(("sslrootcert", path)) => {
                    roots = Some(root.join(&*percent_decode_str(path).decode_utf8_lossy()));
                }
                _ => options.push(option),
            }
        }
        let mut config: Config = format!("{base}?{}", options.join("&")).parse().map_err(|_| {
            // The library's own message may quote part of a password.
            Error::new("the PostgreSQL URL is malformed or has an unknown option")
                .with_help("percent-encode any `@`, `/`, `?` or `%` in the password")
        })?;
        if config.get_application_name().is_none() {
            config.application_name("remit");
        }
        if !options.iter().any(|option| option.starts_with("sslmode=")) {
            let local = config.get_hosts().iter().all(is_local)
                && config.get_hostaddrs().iter().all(IpAddr::is_loopback);
            config.ssl_mode(if local && roots.is_none() {
                SslMode::Disable
            } else {
                SslMode::Require
            });
        }
        Ok(Self { config, roots })
    }

    pub(super) fn pool(&self) -> Result<Pool, Error> {
        let config = self.config.clone();
        let manager = if config.get_ssl_mode() == SslMode::Disable {
            Manager::new(config, NoTls)
        } else {
            let tls = self.roots.as_deref().map_or_else(tls::system, trusting)?;
            Manager::new(config, MakeRustlsConnect::new(tls))
        };
        let pool = Pool::builder(manager).max_size(MAX_CONNECTIONS).build();
        pool.map_err(|error| Error::new(error.to_string()))
    }
}

fn is_local(host: &Host) -> bool {
    match host {
        Host::Tcp(name) => {
            name == "localhost" || name.parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
        }
        #[cfg(unix)]
        Host::Unix(_) => true,
    }
}

fn trusting(path: &Path) -> Result<ClientConfig, Error> {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(
        CertificateDer::pem_file_iter(path).into_iter().flatten().map_while(Result::ok),
    );
    if roots.is_empty() {
        return Err(Error::new(format!("cannot read a certificate from `{}`", path.display())));
    }
    let provider = rustls::crypto::aws_lc_rs::default_provider();
    let builder = (ClientConfig::builder_with_provider(provider.into()))
        .with_safe_default_protocol_versions()
        .map_err(|error| Error::new(error.to_string()))?;
    Ok(builder.with_root_certificates(roots).with_no_client_auth())
}
