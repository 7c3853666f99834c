//! A PostgreSQL URL, with the parameters that Remit adds and the choice of TLS.

use std::net::IpAddr;
use std::path::{Path, PathBuf};
use std::time::Duration;

use percent_encoding::percent_decode_str;
use rustls::RootCertStore;
use tokio_postgres::Config;
use tokio_postgres::config::{Host, SslMode};
use tokio_postgres_rustls::MakeRustlsConnect;

use crate::Error;
use crate::tls::{self, HostCheck};

/// A PostgreSQL URL that has been read. No file is opened, and no connection made.
#[derive(Clone, Debug)]
pub struct Url {
    config: Config,
    schema: Option<String>,
    pool_size: Option<usize>,
    /// The file of `sslrootcert`, trusted in place of the system's authorities.
    authorities: Option<PathBuf>,
    host_check: HostCheck,
}

/// The parameters that the client library does not know, or knows only some values of.
#[derive(Default)]
struct Extras {
    schema: Option<String>,
    pool_size: Option<String>,
    sslmode: Option<String>,
    sslrootcert: Option<String>,
}

impl Url {
    /// Reads `postgres://…` or `postgresql://…`. A file that it names is relative to `root`.
    pub fn parse(url: &str, root: &Path) -> Result<Self, Error> {
        let (url, extras) = Extras::split(url)?;
        // The library's own message may quote part of a password.
        let mut config: Config = url.parse().map_err(|_| malformed())?;
        if config.get_hosts().is_empty() && config.get_hostaddrs().is_empty() {
            return Err(bad("names no host", "write `postgres://USER:PASSWORD@HOST/DATABASE`"));
        }
        config.ssl_mode(extras.ssl_mode(&config)?);
        set_defaults(&mut config);
        let file = extras.sslrootcert.filter(|file| file != "system");
        Ok(Self {
            config,
            schema: extras.schema.map(schema).transpose()?,
            pool_size: extras.pool_size.as_deref().map(pool_size).transpose()?,
            authorities: file.map(|file| root.join(file)),
            host_check: match extras.sslmode.as_deref() {
                None | Some("verify-full") => HostCheck::OrCommonName,
                Some(_) => HostCheck::UnlessPinned,
            },
        })
    }

    /// The client library's settings, which leave out [`schema`](Self::schema).
    pub fn config(&self) -> &Config {
        &self.config
    }

    /// The `schema` that the URL gives. It needs no quoting in a search path.
    pub fn schema(&self) -> Option<&str> {
        self.schema.as_deref()
    }

    /// The `pool_size` that the URL gives.
    pub fn pool_size(&self) -> Option<usize> {
        self.pool_size
    }

    /// Host, port and database, fit to print.
    pub fn location(&self) -> String {
        let host = match self.config.get_hosts().first() {
            Some(Host::Tcp(name)) => name.clone(),
            #[cfg(unix)]
            Some(Host::Unix(folder)) => folder.display().to_string(),
            None => self.config.get_hostaddrs().first().map(IpAddr::to_string).unwrap_or_default(),
        };
        let port = self.config.get_ports().first().unwrap_or(&5432);
        format!("postgres://{host}:{port}/{}", self.config.get_dbname().unwrap_or_default())
    }

    /// Loads the authorities to trust, unless TLS is off.
    pub fn tls(&self) -> Result<MakeRustlsConnect, Error> {
        let settings = match &self.authorities {
            _ if self.config.get_ssl_mode() == SslMode::Disable => {
                tls::trusting(RootCertStore::empty())
            }
            Some(file) => tls::from_file(file, self.host_check),
            None => tls::system(),
        };
        settings.map(MakeRustlsConnect::new)
    }
}

impl Extras {
    /// Takes these parameters out of the URL.
    fn split(url: &str) -> Result<(String, Self), Error> {
        let (base, query) = url.split_once('?').unwrap_or((url, ""));
        // With a stray `@` or `?`, part of the password would be taken for the host, and looked up.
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

    /// Says only whether TLS is used. Whenever it is, the server's certificate is verified.
    fn ssl_mode(&self, config: &Config) -> Result<SslMode, Error> {
        let is_local = config.get_hosts().iter().all(is_local)
            && config.get_hostaddrs().iter().all(IpAddr::is_loopback);
        match self.sslmode.as_deref() {
            None if is_local && self.sslrootcert.is_none() => Ok(SslMode::Disable),
            None | Some("require" | "verify-ca" | "verify-full") => Ok(SslMode::Require),
            Some("prefer") => Ok(SslMode::Prefer),
            Some("disable") => Ok(SslMode::Disable),
            Some(_) => Err(bad(
                "has an unknown `sslmode`",
                "write `verify-full`, `verify-ca`, `require`, `prefer` or `disable`",
            )),
        }
    }
}

/// Why the server refused, or could not be reached. Its detail is left out, since that quotes rows.
pub fn cause(error: &tokio_postgres::Error) -> String {
    match error.as_db_error().map(|refusal| (refusal.message(), refusal.hint())) {
        Some((message, Some(hint))) => format!("{message}. {hint}"),
        Some((message, None)) => message.to_owned(),
        None => std::error::Error::source(error).unwrap_or(error).to_string(),
    }
}

/// Bounds each wait for a server that has fallen silent.
fn set_defaults(config: &mut Config) {
    config.keepalives_idle(Duration::from_secs(15));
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

fn schema(name: String) -> Result<String, Error> {
    let is_plain = (1..=63).contains(&name.len())
        && name.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_'));
    is_plain.then_some(name).ok_or_else(|| {
        bad("has a `schema` that is no plain name", "use 1 to 63 lowercase letters, digits and `_`")
    })
}

fn pool_size(text: &str) -> Result<usize, Error> {
    let size = text.parse().ok().filter(|size| (1..=1000).contains(size));
    size.ok_or_else(|| bad("has a `pool_size` out of range", "write a number from 1 to 1000"))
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

fn malformed() -> Error {
    bad(
        "is malformed, or has an unknown parameter",
        "percent-encode any `@`, `?`, `&` or `%` in the user's name and the password",
    )
}

fn bad(why: &str, help: &'static str) -> Error {
    Error::new(format!("the PostgreSQL URL {why}"), help)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(url: &str) -> Result<Url, Error> {
        Url::parse(url, Path::new(""))
    }

    #[test]
    fn tls_is_required_unless_the_host_is_local_or_the_url_says_otherwise() {
        for (url, mode) in [
            ("postgres://u@127.0.0.1/d", SslMode::Disable),
            ("postgresql://u@[::1]/d", SslMode::Disable),
            ("postgres://u@localhost/d?sslmode=verify-full", SslMode::Require),
            ("postgres://u@localhost/d?sslrootcert=system", SslMode::Require),
            ("postgres://u@localhost/d?hostaddr=192.0.2.1", SslMode::Require),
            ("postgres://u@localhost,db.example/d", SslMode::Require),
            ("postgres://u@db.example/d", SslMode::Require),
            ("postgres://u@db.example/d?sslmode=prefer", SslMode::Prefer),
            ("postgres://u@db.example/d?sslmode=disable", SslMode::Disable),
        ] {
            assert_eq!(parse(url).unwrap().config.get_ssl_mode(), mode, "{url}");
        }
    }

    #[test]
    fn a_fault_is_named_without_the_password() {
        for (url, words) in [
            ("postgres://u:a@hunter2@localhost/d", "malformed"),
            ("postgres://u:a?hunter2=b@localhost/d", "malformed"),
            ("postgres://u@localhost/d?password=a&hunter2=b", "unknown parameter"),
            ("postgres://u:hunter2@/d", "names no host"),
            ("postgres://u:hunter2@localhost/d?sslmode=allow", "`sslmode`"),
            ("postgres://u:hunter2@localhost/d?schema=a%20-c", "`schema`"),
            ("postgres://u:hunter2@localhost/d?pool_size=0", "`pool_size`"),
        ] {
            let shown = format!("{:?}", parse(url).unwrap_err());
            assert!(shown.contains(words) && !shown.contains("hunter2"), "{url}: {shown}");
        }
    }
}
