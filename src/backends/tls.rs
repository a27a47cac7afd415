//! Whom the native clients trust: the system's authorities, and those that the host adds.

use std::error::Error;
use std::sync::Arc;

use rustls::ClientConfig;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls_platform_verifier::Verifier;

pub type Failure = Box<dyn Error + Send + Sync>;

/// Each is PEM text.
#[derive(Default)]
pub struct Certificates {
    pub authorities: Option<String>,
    /// A chain and its key, for servers that ask who the client is.
    pub identity: Option<(String, String)>,
}

/// Reads the system's store on a thread that may block.
pub async fn client_config(certificates: Certificates) -> Result<ClientConfig, Failure> {
    tokio::task::spawn_blocking(|| build(certificates)).await?
}

fn build(Certificates { authorities, identity }: Certificates) -> Result<ClientConfig, Failure> {
    let mut roots = authorities.map_or(Ok(Vec::new()), |pem| chain("tls.ca", pem.as_bytes()))?;
    const EXTRA: &str = "NODE_EXTRA_CA_CERTS";
    if let Some(path) = std::env::var_os(EXTRA).filter(|path| !path.is_empty()) {
        let pem = std::fs::read(path).map_err(|error| format!("Cannot read {EXTRA}: {error}"))?;
        roots.extend(chain(EXTRA, &pem)?);
    }
    // The provider that rustls prefers, aws-lc, is a far larger build on every platform.
    #[allow(deprecated)]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let verifier = Verifier::new_with_extra_roots(roots, provider.clone())?;
    // rustls calls any verifier but its own dangerous. This one is the operating system's.
    let builder = (ClientConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()?)
    .dangerous()
    .with_custom_certificate_verifier(Arc::new(verifier));
    let Some((certificate, key)) = identity else { return Ok(builder.with_no_client_auth()) };
    let key = PrivateKeyDer::from_pem_slice(key.as_bytes()).or(Err("tls.key is not a PEM key"))?;
    Ok(builder.with_client_auth_cert(chain("tls.cert", certificate.as_bytes())?, key)?)
}

fn chain(name: &str, pem: &[u8]) -> Result<Vec<CertificateDer<'static>>, String> {
    let found = CertificateDer::pem_slice_iter(pem).collect::<Result<Vec<_>, _>>().ok();
    found.filter(|it| !it.is_empty()).ok_or_else(|| format!("{name} is not a PEM certificate"))
}
