//! Checks a server's certificate against authorities that the user names, as `psql` and `vault` do.
//!
//! rustls alone follows the rules of the web. Those refuse three things that PostgreSQL's manual has
//! people make: a self-signed certificate that calls itself an authority, one that has the host only
//! as its common name, and one of X.509 version 1.

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{WebPkiSupportedAlgorithms, verify_tls13_signature_with_raw_key};
use rustls::pki_types::{CertificateDer, ServerName, SignatureVerificationAlgorithm, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, DigitallySignedStruct, Error, RootCertStore, SignatureScheme};
use x509_cert::der::asn1::AnyRef;
use x509_cert::der::oid::db::rfc4519::COMMON_NAME;
use x509_cert::der::{Decode, Encode};
use x509_cert::ext::pkix::name::GeneralName;
use x509_cert::ext::pkix::{NameConstraints, SubjectAltName};
use x509_cert::spki::AlgorithmIdentifierOwned;
use x509_cert::{Certificate, Version};

use super::HostCheck;

#[derive(Debug)]
pub(crate) struct Verifier {
    trusted: Vec<Certificate>,
    roots: RootCertStore,
    host_check: HostCheck,
    algorithms: WebPkiSupportedAlgorithms,
}

impl Verifier {
    /// None if not one of the certificates can be read.
    pub(crate) fn new(trusted: Vec<CertificateDer<'_>>, host_check: HostCheck) -> Option<Self> {
        let parsed: Vec<_> = trusted.iter().filter_map(|der| parse(der).ok()).collect();
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(trusted);
        let algorithms =
            rustls::crypto::aws_lc_rs::default_provider().signature_verification_algorithms;
        (!roots.is_empty()).then_some(Self { trusted: parsed, roots, host_check, algorithms })
    }

    /// Version 1 is accepted only straight from a trusted authority, so no chain is built here.
    fn check_version_1(&self, certificate: &Certificate) -> Result<(), Error> {
        let signed = certificate.tbs_certificate.to_der().map_err(bad_encoding)?;
        let kind = identifier(&certificate.signature_algorithm)?;
        let mut algorithms = self.algorithms.all.to_vec();
        algorithms.retain(|algorithm| *algorithm.signature_alg_id() == *kind);
        let signature = certificate.signature.raw_bytes();
        let is_issuer = |issuer: &Certificate| {
            issuer.tbs_certificate.subject == certificate.tbs_certificate.issuer
                && !limits_names(issuer)
                && check_signature(issuer, &algorithms, &signed, signature).is_ok()
        };
        let is_known = self.trusted.iter().any(is_issuer);
        is_known.then_some(()).ok_or(CertificateError::UnknownIssuer.into())
    }

    /// An authority's limits on names cover only the alternative names, so under any such limit the
    /// common name does not count.
    fn takes_common_name(&self, intermediates: &[CertificateDer<'_>]) -> bool {
        self.host_check != HostCheck::AlternativeNames
            && !self.trusted.iter().any(limits_names)
            && intermediates.iter().all(|der| parse(der).is_ok_and(|it| !limits_names(&it)))
    }
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        der: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        host: &ServerName<'_>,
        _ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let certificate = parse(der)?;
        check_dates(&certificate, now)?;
        let is_version_1 = certificate.tbs_certificate.version == Version::V1;
        if self.trusted.contains(&certificate) {
            if self.host_check == HostCheck::UnlessPinned {
                return Ok(ServerCertVerified::assertion());
            }
        } else if is_version_1 {
            self.check_version_1(&certificate)?;
        } else if certificate.tbs_certificate.issuer == certificate.tbs_certificate.subject
            && !self
                .trusted
                .iter()
                .any(|it| it.tbs_certificate.subject == certificate.tbs_certificate.issuer)
        {
            // rustls would say that an authority may not be a server, which is not the cause.
            return Err(CertificateError::UnknownIssuer.into());
        } else {
            let (parsed, all) = (ParsedCertificate::try_from(der)?, self.algorithms.all);
            verify_server_cert_signed_by_trust_anchor(
                &parsed,
                &self.roots,
                intermediates,
                now,
                all,
            )?;
        }

        if !(self.takes_common_name(intermediates) && is_commonly_named(&certificate, host)) {
            if is_version_1 {
                let (expected, presented) =
                    (host.to_owned(), vec![certificate.tbs_certificate.subject.to_string()]);
                return Err(CertificateError::NotValidForNameContext { expected, presented }.into());
            }
            verify_server_name(&ParsedCertificate::try_from(der)?, host)?;
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        der: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let known = self.algorithms.mapping.iter().find(|(scheme, _)| *scheme == signed.scheme);
        let algorithms = known.map(|(_, algorithms)| *algorithms).unwrap_or_default();
        check_signature(&parse(der)?, algorithms, message, signed.signature())?;
        Ok(HandshakeSignatureValid::assertion())
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        der: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let key = parse(der)?.tbs_certificate.subject_public_key_info;
        let key = key.to_der().map_err(bad_encoding)?.into();
        verify_tls13_signature_with_raw_key(message, &key, signed, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}

fn parse(der: &CertificateDer<'_>) -> Result<Certificate, Error> {
    Certificate::from_der(der).map_err(bad_encoding)
}

fn bad_encoding(_: x509_cert::der::Error) -> Error {
    CertificateError::BadEncoding.into()
}

fn check_dates(certificate: &Certificate, now: UnixTime) -> Result<(), Error> {
    let validity = certificate.tbs_certificate.validity;
    if now.as_secs() < validity.not_before.to_unix_duration().as_secs() {
        Err(CertificateError::NotValidYet.into())
    } else if now.as_secs() > validity.not_after.to_unix_duration().as_secs() {
        Err(CertificateError::Expired.into())
    } else {
        Ok(())
    }
}

/// Checks that the key of `signer` made the signature, by one of these algorithms.
fn check_signature(
    signer: &Certificate,
    algorithms: &[&dyn SignatureVerificationAlgorithm],
    message: &[u8],
    signature: &[u8],
) -> Result<(), Error> {
    let key = &signer.tbs_certificate.subject_public_key_info;
    let (kind, key) = (identifier(&key.algorithm)?, key.subject_public_key.raw_bytes());
    let is_good = algorithms.iter().any(|algorithm| {
        *algorithm.public_key_alg_id() == *kind
            && algorithm.verify_signature(key, message, signature).is_ok()
    });
    is_good.then_some(()).ok_or(CertificateError::BadSignature.into())
}

/// An algorithm's identifier as rustls holds it: without the tag and length around it.
fn identifier(algorithm: &AlgorithmIdentifierOwned) -> Result<Vec<u8>, Error> {
    let whole = algorithm.to_der().map_err(bad_encoding)?;
    Ok(AnyRef::from_der(&whole).map_err(bad_encoding)?.value().to_vec())
}

fn limits_names(authority: &Certificate) -> bool {
    !matches!(authority.tbs_certificate.get::<NameConstraints>(), Ok(None))
}

/// As in libpq, the common name counts only if no alternative name is of the host's kind.
fn is_commonly_named(certificate: &Certificate, host: &ServerName<'_>) -> bool {
    let Ok(alternatives) = certificate.tbs_certificate.get::<SubjectAltName>() else {
        return false;
    };
    let is_address = matches!(host, ServerName::IpAddress(_));
    let is_of_kind = |name: &GeneralName| match name {
        GeneralName::IpAddress(_) => is_address,
        GeneralName::DnsName(_) => !is_address,
        _ => false,
    };
    if alternatives.is_some_and(|(_, names)| names.0.iter().any(is_of_kind)) {
        return false;
    }
    let mut parts = certificate.tbs_certificate.subject.0.iter().flat_map(|part| part.0.iter());
    let Some(name) = parts.find(|part| part.oid == COMMON_NAME) else { return false };
    let (name, host) = (name.value.value(), host.to_str());
    match (name.strip_prefix(b"*."), host.split_once('.')) {
        (Some(domain), Some((_, rest))) if !is_address => {
            domain.eq_ignore_ascii_case(rest.as_bytes())
        }
        _ => name.eq_ignore_ascii_case(host.as_bytes()),
    }
}
