//! The certificate authorities that are trusted: the system's, so that a company's own counts.

use std::path::Path;
use std::sync::OnceLock;

use rustls_native_certs::{CertificateResult, load_certs_from_paths, load_native_certs};
use ureq::tls::{Certificate, RootCerts};

/// Where these are set, they are read in place of the system's store.
const REPLACEMENTS: [&str; 2] = ["SSL_CERT_FILE", "SSL_CERT_DIR"];
/// Claude Code reads this one, so behind a company's proxy it may be all that a person has set.
const ADDITION: &str = "NODE_EXTRA_CA_CERTS";

/// Reads them once. A failure is not kept, so that a mended file counts from the next question on.
pub fn trusted() -> Result<RootCerts, String> {
    static LOADED: OnceLock<RootCerts> = OnceLock::new();
    if let Some(roots) = LOADED.get() {
        return Ok(roots.clone());
    }
    let roots = load()?;
    Ok(LOADED.get_or_init(|| roots).clone())
}

fn load() -> Result<RootCerts, String> {
    let value_of = |variable: &str| std::env::var_os(variable).filter(|value| !value.is_empty());
    let mut found = load_native_certs();
    if let Some(variable) = REPLACEMENTS.into_iter().find(|variable| value_of(variable).is_some()) {
        require_some(&found, variable)?;
    }
    if let Some(file) = value_of(ADDITION) {
        let added = load_certs_from_paths(Some(Path::new(&file)), None);
        require_some(&added, ADDITION)?;
        found.certs.extend(added.certs);
    }
    // A slim container has no store.
    if found.certs.is_empty() {
        return Ok(RootCerts::WebPki);
    }
    Ok(found.certs.iter().map(|der| Certificate::from_der(der).to_owned()).into())
}

fn require_some(found: &CertificateResult, variable: &str) -> Result<(), String> {
    if !found.certs.is_empty() {
        return Ok(());
    }
    match found.errors.first() {
        Some(error) => Err(format!("{variable} gives no certificate: {error}")),
        None => Err(format!("{variable} gives no certificate in PEM form")),
    }
}
