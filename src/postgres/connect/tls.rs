//! `sslmode`, as libpq means it.

use std::sync::Arc;

use postgres::config::SslMode;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{
    WebPkiSupportedAlgorithms, ring, verify_tls12_signature, verify_tls13_signature,
};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::address::Address;
use crate::error::{Context, Result, bad_input, unknown_name};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Mode {
    Disable,
    Prefer,
    Require,
    VerifyCa,
    VerifyFull,
}

impl Mode {
    pub fn named(name: &str) -> Result<Mode> {
        const MODES: [(&str, Mode); 6] = [
            ("disable", Mode::Disable),
            ("allow", Mode::Prefer),
            ("prefer", Mode::Prefer),
            ("require", Mode::Require),
            ("verify-ca", Mode::VerifyCa),
            ("verify-full", Mode::VerifyFull),
        ];
        let found = MODES.iter().find(|mode| mode.0 == name);
        found
            .map(|mode| mode.1)
            .ok_or_else(|| unknown_name("sslmode", name, MODES.map(|mode| mode.0)))
    }
}

#[derive(Debug)]
struct Verifier {
    /// `None` encrypts without asking who answers.
    trusted: Option<Vec<CertificateDer<'static>>>,
    checks_name: bool,
    algorithms: WebPkiSupportedAlgorithms,
}

type Checked<T> = std::result::Result<T, rustls::Error>;

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        own: &CertificateDer,
        chain: &[CertificateDer],
        name: &ServerName,
        _ocsp: &[u8],
        now: UnixTime,
    ) -> Checked<ServerCertVerified> {
        if let Some(trusted) = &self.trusted {
            let parsed = ParsedCertificate::try_from(own)?;
            // A self-signed certificate is its own root, which path building does not allow for.
            if !trusted.contains(own) {
                let mut roots = RootCertStore::empty();
                roots.add_parsable_certificates(trusted.iter().cloned());
                verify_server_cert_signed_by_trust_anchor(
                    &parsed,
                    &roots,
                    chain,
                    now,
                    self.algorithms.all,
                )?;
            }
            if self.checks_name {
                verify_server_name(&parsed, name)?;
            }
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        own: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Checked<HandshakeSignatureValid> {
        verify_tls12_signature(message, own, signed, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        own: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Checked<HandshakeSignatureValid> {
        verify_tls13_signature(message, own, signed, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}

fn certificates(file: &std::path::Path) -> Result<Vec<CertificateDer<'static>>> {
    CertificateDer::pem_file_iter(file)
        .and_then(Iterator::collect)
        .or_unreadable(file)
}

pub fn connector(address: &Address) -> Result<(SslMode, MakeRustlsConnect)> {
    let mode = if address.is_socket() {
        Mode::Disable
    } else {
        address.ssl
    };
    let trusted = match address
        .file("sslrootcert", ".postgresql/root.crt")
        .filter(|_| mode >= Mode::Require)
    {
        Some(file) if file.as_os_str() == "system" => {
            Some(rustls_native_certs::load_native_certs().certs)
        }
        Some(file) => Some(certificates(&file)?),
        None if mode >= Mode::VerifyCa => {
            return Err(bad_input!(
                "this sslmode needs sslrootcert=FILE, sslrootcert=system or ~/.postgresql/root.crt"
            ));
        }
        None => None,
    };
    #[allow(
        deprecated,
        reason = "the other provider needs a C toolchain and minutes to compile"
    )]
    let provider = Arc::new(ring::default_provider());
    let verifier = Verifier {
        trusted,
        checks_name: mode == Mode::VerifyFull,
        algorithms: provider.signature_verification_algorithms,
    };
    let builder = ClientConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .or_fail("cannot set up TLS")?;
    let builder = builder
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(verifier));
    let identity = address
        .file("sslcert", ".postgresql/postgresql.crt")
        .zip(address.file("sslkey", ".postgresql/postgresql.key"));
    let config = match identity.filter(|_| mode != Mode::Disable) {
        Some((chain, key)) => builder
            .with_client_auth_cert(
                certificates(&chain)?,
                PrivateKeyDer::from_pem_file(&key).or_unreadable(&key)?,
            )
            .or_unreadable(&key)?,
        None => builder.with_no_client_auth(),
    };
    let wire_mode = match mode {
        Mode::Disable => SslMode::Disable,
        Mode::Prefer => SslMode::Prefer,
        _ => SslMode::Require,
    };
    Ok((wire_mode, MakeRustlsConnect::new(config)))
}
