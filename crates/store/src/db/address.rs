//! A PostgreSQL URL, with the parameters that Remit adds and the choice of TLS.

use std::net::IpAddr;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use percent_encoding::percent_decode_str;
use rustls::pki_types::{CertificateDer, pem::PemObject};
use tokio_postgres::Config;
use tokio_postgres::config::{Host, SslMode};
use tokio_postgres_rustls::MakeRustlsConnect;

use crate::error::{Error, Result};

#[derive(Clone)]
pub(super) struct Address {
    pub(super) config: Config,
    pub(super) tls: MakeRustlsConnect,
    pub(super) pool_size: usize,
    /// Host, port and database, and never the password.
    pub(super) location: String,
}

/// The parameters that the driver does not know, or knows only some values of.
#[derive(Default)]
struct Extras {
    schema: Option<String>,
    pool_size: Option<String>,
    sslmode: Option<String>,
    sslrootcert: Option<String>,
}

impl Address {
    pub(super) fn parse(url: &str, root: &Path) -> Result<Self> {
        let (url, extras) = Extras::split(url)?;
        // The driver's own message may quote part of a password.
        let mut config: Config = url.parse().map_err(|_| malformed())?;
        let location = location(&config)?;
        let schema = extras.schema.as_deref().unwrap_or("remit");
        if !is_plain_name(schema) {
            return Err(bad(
                "has a `schema` that is not 1 to 63 lowercase letters, digits and `_`",
            ));
        }
        let pool_size = extras.pool_size.as_deref().unwrap_or("10").parse().ok();
        let pool_size = pool_size.filter(|size| (1..=1000).contains(size));
        let pool_size =
            pool_size.ok_or_else(|| bad("has a `pool_size` that is not from 1 to 1000"))?;
        config.ssl_mode(extras.ssl_mode(&config)?);
        tune(&mut config, schema);
        let tls = tls(&config, extras.sslrootcert.as_deref(), root)?;
        Ok(Self { config, tls, pool_size, location })
    }
}

impl Extras {
    /// Takes Remit's parameters out of the URL.
    fn split(url: &str) -> Result<(String, Self)> {
        let (base, query) = url.split_once('?').unwrap_or((url, ""));
        // With a stray `@` or `?`, part of the password would be taken for the host, and printed.
        if url.matches('@').count() > usize::from(base.contains('@')) {
            return Err(malformed());
        }
        let (mut extras, mut others) = (Self::default(), Vec::new());
        for pair in query.split('&').filter(|pair| !pair.is_empty()) {
            let (name, value) = pair.split_once('=').ok_or_else(malformed)?;
            let value = Some(percent_decode_str(value).decode_utf8_lossy().into_owned());
            match name {
                "schema" => extras.schema = value,
                "pool_size" => extras.pool_size = value,
                "sslmode" => extras.sslmode = value,
                "sslrootcert" => extras.sslrootcert = value,
                _ => others.push(pair),
            }
        }
        Ok((format!("{base}?{}", others.join("&")), extras))
    }

    fn ssl_mode(&self, config: &Config) -> Result<SslMode> {
        let is_local = config.get_hosts().iter().all(is_local)
            && config.get_hostaddrs().iter().all(IpAddr::is_loopback);
        match self.sslmode.as_deref() {
            None if is_local && self.sslrootcert.is_none() => Ok(SslMode::Disable),
            None | Some("require" | "verify-ca" | "verify-full") => Ok(SslMode::Require),
            Some("prefer") => Ok(SslMode::Prefer),
            Some("disable") => Ok(SslMode::Disable),
            Some(_) => Err(bad(
                "has an `sslmode` that is not `verify-full`, `require`, `prefer` or `disable`",
            )),
        }
    }
}

/// Bounds every wait. The URL's own settings outrank these, except where safety rests on them.
fn tune(config: &mut Config, schema: &str) {
    let given = config.get_options().unwrap_or_default();
    let options = format!(
        "-c statement_timeout=30s -c idle_in_transaction_session_timeout=15s -c synchronous_commit=on \
         {given} -c default_transaction_isolation=read\\ committed -c search_path={schema}"
    );
    config.options(options).keepalives_idle(Duration::from_secs(15));
    if config.get_application_name().is_none() {
        config.application_name("remit");
    }
    if config.get_connect_timeout().is_none() {
        config.connect_timeout(Duration::from_secs(5));
    }
    if config.get_tcp_user_timeout().is_none() {
        config.tcp_user_timeout(Duration::from_secs(30));
    }
}

fn tls(config: &Config, certificates: Option<&str>, root: &Path) -> Result<MakeRustlsConnect> {
    let mut roots = rustls::RootCertStore::empty();
    match certificates {
        _ if config.get_ssl_mode() == SslMode::Disable => {}
        None | Some("system") => {
            roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
        }
        Some(file) => {
            let found =
                CertificateDer::pem_file_iter(root.join(file)).into_iter().flatten().flatten();
            if roots.add_parsable_certificates(found).0 == 0 {
                return Err(bad(&format!("names `{file}`, from which no certificate can be read")));
            }
        }
    }
    let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
    let builder = rustls::ClientConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .map_err(|error| bad(&format!("needs TLS, which is not available: {error}")))?;
    Ok(MakeRustlsConnect::new(builder.with_root_certificates(roots).with_no_client_auth()))
}

fn location(config: &Config) -> Result<String> {
    let host = match config.get_hosts().first().ok_or_else(|| bad("names no host"))? {
        Host::Tcp(name) => name.clone(),
        #[cfg(unix)]
        Host::Unix(folder) => folder.display().to_string(),
    };
    let port = config.get_ports().first().unwrap_or(&5432);
    Ok(format!("postgres://{host}:{port}/{}", config.get_dbname().unwrap_or_default()))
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

fn is_plain_name(name: &str) -> bool {
    (1..=63).contains(&name.len())
        && name.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_'))
}

fn malformed() -> Error {
    bad("is malformed, has an unknown parameter, or has a password that needs percent-encoding")
}

fn bad(why: &str) -> Error {
    Error::Url(why.to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tls_is_required_unless_the_host_is_local_or_the_url_says_otherwise() {
        for (url, mode) in [
            ("postgres://u@127.0.0.1/d", SslMode::Disable),
            ("postgres://u@localhost/d?sslmode=verify-full", SslMode::Require),
            ("postgres://u@db.example/d", SslMode::Require),
            ("postgres://u@db.example/d?sslmode=disable", SslMode::Disable),
        ] {
            assert_eq!(
                Address::parse(url, Path::new("")).unwrap().config.get_ssl_mode(),
                mode,
                "{url}"
            );
        }
    }
}
