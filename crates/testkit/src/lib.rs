//! What Remit's own tests share: finding the parts that a fresh machine may lack.
//!
//! A test that needs such a part is marked `#[ignore]`, with what it needs as the reason. When it is
//! asked for all the same and the part is missing, it fails.
#![expect(clippy::panic, reason = "only tests call these functions")]

use std::path::{Path, PathBuf};

/// The root of the checkout.
pub fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

/// A file or folder of the reference material, in `REMIT_SHARED` or else `../shared`.
pub fn shared(path: &str) -> PathBuf {
    let folder =
        std::env::var_os("REMIT_SHARED").map_or_else(|| root().join("../shared"), PathBuf::from);
    let path = folder.join(path);
    path.canonicalize().unwrap_or_else(|error| panic!("{}: {error}", path.display()))
}

/// The value of a variable that names a server or a program, such as `REMIT_TEST_POSTGRES`.
pub fn provided(variable: &str) -> String {
    std::env::var(variable).unwrap_or_else(|_| panic!("{variable} is not set"))
}

/// URLs of the test server for PostgreSQL that use TLS, each with the words of its refusal, if it must be refused.
///
/// The server's certificate is for `localhost` alone. `.ci/setup/certificates.sh` makes it.
pub fn postgres_over_tls() -> Vec<(String, Option<&'static str>)> {
    let folder = provided("REMIT_TEST_CERTIFICATES");
    let by_address = provided("REMIT_TEST_POSTGRES");
    let by_name = by_address.replace("127.0.0.1", "localhost");
    let mut cases = Vec::new();
    for mode in
        ["", "sslmode=require&", "sslmode=verify-ca&", "sslmode=verify-full&", "sslmode=prefer&"]
    {
        let url =
            |server, authority| format!("{server}?{mode}sslrootcert={folder}/{authority}.pem");
        cases.extend([
            (url(&by_name, "authority"), None),
            (url(&by_name, "stranger"), Some("invalid peer certificate: UnknownIssuer")),
            (url(&by_address, "authority"), Some("certificate not valid for name")),
            (url(&by_name, "missing"), Some("cannot read a certificate from")),
        ]);
    }
    cases.push((format!("{by_name}?sslmode=require"), Some("invalid peer certificate")));
    cases
}
