//! Which proxy the environment names for an address. A setting that cannot be honoured is an error, never a reason to
//! connect directly.
//!
//! ureq's own reading is not used. It passes over a value that it cannot parse, lets `ALL_PROXY` beat `HTTPS_PROXY`,
//! and knows no spaces, subdomains, ports or networks in `NO_PROXY`.

use std::ffi::OsString;
use std::net::IpAddr;

use ureq::http::Uri;

/// The first that is set counts. Claude Code takes `HTTP_PROXY` for https too, so that may be all that a person has set.
const FOR_HTTPS: &[&str] = &["https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY", "http_proxy", "HTTP_PROXY"];
const FOR_HTTP: &[&str] = &["http_proxy", "HTTP_PROXY", "all_proxy", "ALL_PROXY"];
const EXCEPTIONS: &[&str] = &["no_proxy", "NO_PROXY"];

pub struct Chosen {
    /// Messages name this, because the value can hold a password.
    pub variable: &'static str,
    pub proxy: ureq::Proxy,
}

/// `None` means a direct connection. `environment` gives a variable's value.
pub fn choose(target: &Uri, environment: impl Fn(&str) -> Option<OsString>) -> Result<Option<Chosen>, String> {
    let first_set = |variables: &[&'static str]| {
        variables.iter().find_map(|variable| {
            let value = environment(variable)?.to_string_lossy().trim().to_owned();
            (!value.is_empty()).then_some((*variable, value))
        })
    };
    let is_https = target.scheme_str() == Some("https");
    let host = bare(target.host().unwrap_or_default());
    let port = target.port_u16().unwrap_or(if is_https { 443 } else { 80 });
    if is_loopback(&host) {
        return Ok(None);
    }
    if let Some((_, exceptions)) = first_set(EXCEPTIONS)
        && exceptions.split([',', ' ']).any(|exception| covers(exception, &host, port))
    {
        return Ok(None);
    }
    let Some((variable, value)) = first_set(if is_https { FOR_HTTPS } else { FOR_HTTP }) else { return Ok(None) };
    match parse(&value) {
        Some(proxy) => Ok(Some(Chosen { variable, proxy })),
        None => {
            Err(format!("{variable} is not the URL of an http, https, socks4 or socks5 proxy, so nothing was sent"))
        }
    }
}

fn parse(value: &str) -> Option<ureq::Proxy> {
    let proxy = ureq::Proxy::new(value).ok()?;
    // ureq would put the scheme's usual port in the place of one that is no number.
    let host_and_port = proxy.uri().authority()?.as_str().rsplit('@').next()?;
    let has_sound_port = host_and_port == proxy.host() || proxy.uri().port_u16().is_some();
    (has_sound_port && !proxy.host().is_empty()).then_some(proxy)
}

/// A host in lower case, without an IPv6 address's brackets or a name's last dot.
fn bare(host: &str) -> String {
    host.trim_start_matches('[').trim_end_matches([']', '.']).to_ascii_lowercase()
}

fn is_loopback(host: &str) -> bool {
    host == "localhost" || host.parse().is_ok_and(|address: IpAddr| address.is_loopback())
}

/// Whether one entry of `NO_PROXY` holds for this host and port.
fn covers(exception: &str, host: &str, port: u16) -> bool {
    // An IPv6 address without brackets can end in what looks like a port.
    let is_address = exception.parse::<IpAddr>().is_ok();
    let without_port = exception.strip_suffix(&format!(":{port}")).filter(|_| !is_address);
    let pattern = bare(without_port.unwrap_or(exception));
    if let Some(start) = pattern.strip_suffix('*') {
        return host.starts_with(start);
    }
    if let Ok(address) = host.parse() {
        return is_in_network(address, &pattern);
    }
    let domain = pattern.trim_start_matches(['*', '.']);
    !domain.is_empty() && (host == domain || host.ends_with(&format!(".{domain}")))
}

/// `network` is one address, or a range such as `10.0.0.0/8`.
fn is_in_network(address: IpAddr, network: &str) -> bool {
    let Some((base, length)) = network.split_once('/') else { return network.parse() == Ok(address) };
    let shared_bits = match (address, base.parse()) {
        (IpAddr::V4(address), Ok(IpAddr::V4(base))) => (address.to_bits() ^ base.to_bits()).leading_zeros(),
        (IpAddr::V6(address), Ok(IpAddr::V6(base))) => (address.to_bits() ^ base.to_bits()).leading_zeros(),
        _ => return false,
    };
    length.parse().is_ok_and(|length: u32| shared_bits >= length)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The variable that is followed, `direct` or `refused`.
    fn way(url: &str, settings: &[(&str, &str)]) -> &'static str {
        let environment =
            |name: &str| settings.iter().find(|setting| setting.0 == name).map(|setting| setting.1.into());
        match choose(&url.parse().unwrap(), environment) {
            Ok(Some(chosen)) => chosen.variable,
            Ok(None) => "direct",
            Err(_) => "refused",
        }
    }

    #[test]
    fn the_schemes_own_variable_comes_first_and_an_empty_one_is_unset() {
        let all = [("ALL_PROXY", "socks5://p"), ("HTTPS_PROXY", "p:1"), ("HTTP_PROXY", "http://u:pw@[::1]:2/")];
        assert_eq!(way("https://a.test", &all), "HTTPS_PROXY");
        assert_eq!(way("http://a.test", &all), "HTTP_PROXY");
        assert_eq!(way("https://a.test", &[("https_proxy", " "), all[0], all[2]]), "ALL_PROXY");
        assert_eq!(way("https://a.test", &[all[2]]), "HTTP_PROXY");
        assert_eq!(way("http://a.test", &[all[1]]), "direct");
    }

    #[test]
    fn a_value_that_cannot_be_honoured_is_not_passed_over() {
        for value in ["ftp://p", "socks6://p:1", "http://", "http://:8", "http://p:99999", "p:x", "two words", "/path"]
        {
            assert_eq!(way("https://a.test", &[("HTTPS_PROXY", value), ("ALL_PROXY", "p:1")]), "refused", "{value}");
        }
    }

    #[test]
    fn only_loopback_and_what_no_proxy_covers_go_directly() {
        for (host, exceptions, expected) in [
            ("localhost:1", "", "direct"),
            ("127.0.0.2", "", "direct"),
            ("[::1]:1", "", "direct"),
            ("localhost.a.test", "", "ALL_PROXY"),
            ("127.a.test", "", "ALL_PROXY"),
            ("a.test", "*", "direct"),
            ("a.test", "b.test, A.test", "direct"),
            ("a.test", "b.test,,.", "ALL_PROXY"),
            ("api.a.test", "a.test", "direct"),
            ("api.a.test", ".a.test", "direct"),
            ("api.a.test", "*.a.test", "direct"),
            ("nota.test", "a.test", "ALL_PROXY"),
            ("a.test", "a.test:443", "direct"),
            ("a.test", "a.test:80", "ALL_PROXY"),
            ("192.0.2.9", "192.0.2.0/28", "direct"),
            ("192.0.2.16", "192.0.2.0/28", "ALL_PROXY"),
            ("192.0.2.9", "192.0.*", "direct"),
            ("192.0.2.9", "2.9", "ALL_PROXY"),
            ("[2001:db8::443]", "2001:db8::443", "direct"),
            ("[2001:db8::1]", "[2001:db8::1]:443", "direct"),
            ("[2001:db8::1]", "2001:db8::/32", "direct"),
        ] {
            let settings = [("ALL_PROXY", "socks5h://p"), ("NO_PROXY", exceptions)];
            assert_eq!(way(&format!("https://{host}"), &settings), expected, "{host} with `{exceptions}`");
        }
        assert_eq!(way("https://a.test", &[("ALL_PROXY", "ftp://p"), ("no_proxy", "a.test")]), "direct");
    }
}
