//! The decision backend on a company's network: a private certificate authority, and proxies. All is on loopback.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{ServerConfig, ServerConnection, StreamOwned};

use crate::support::stage::{Stage, text};

const QUESTION: [&str; 3] = ["decide", "Is it so?", "it is"];
const ANSWER: &str = "yes 0.90\n";

/// A stage, and servers whose certificate comes from an authority that no system knows.
struct Company {
    stage: Stage,
    authority: String,
    tls: Arc<ServerConfig>,
    /// What each proxy was asked for.
    tunnels: Arc<Mutex<Vec<String>>>,
}

/// What a connection begins with, before the TLS of the endpoint.
#[derive(Clone, Copy)]
enum Door {
    Direct,
    HttpProxy,
    HttpsProxy,
    SocksProxy,
}

impl Company {
    fn new() -> Self {
        let stage = Stage::bare();
        stage.write("shop/names", "subjectAltName = DNS:judge.test, IP:127.0.0.1");
        let new_key = "-newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes";
        for step in [
            format!("req -x509 {new_key} -subj /CN=company -keyout authority.key -out authority.pem"),
            format!("req {new_key} -subj /CN=judge -keyout judge.key -out judge.csr"),
            "x509 -req -in judge.csr -CA authority.pem -CAkey authority.key -set_serial 2 -extfile names -out judge.pem"
                .to_owned(),
        ] {
            let mut openssl = std::process::Command::new("openssl");
            let output = openssl.args(step.split(' ')).current_dir(&stage.project).output();
            let output = output.expect("this story needs openssl");
            assert!(output.status.success(), "{}", text(&output.stderr));
        }
        let certificate = CertificateDer::from_pem_file(stage.project.join("judge.pem")).unwrap();
        let key = PrivateKeyDer::from_pem_file(stage.project.join("judge.key")).unwrap();
        let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
        let builder = ServerConfig::builder_with_provider(provider).with_safe_default_protocol_versions().unwrap();
        let tls = builder.with_no_client_auth().with_single_cert(vec![certificate], key).unwrap();
        let authority = stage.project.join("authority.pem").display().to_string();
        Self { stage, authority, tls: Arc::new(tls), tunnels: Arc::default() }
    }

    /// Returns its address. A proxy answers as the endpoint itself, as one that inspects traffic does.
    fn open(&self, door: Door) -> String {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = listener.local_addr().unwrap().to_string();
        let tls = self.tls.clone();
        let tunnels = self.tunnels.clone();
        std::thread::spawn(move || {
            for stream in listener.incoming() {
                // A client that refuses the certificate hangs up.
                let _ = serve(door, stream.unwrap(), &tls, &tunnels);
            }
        });
        address
    }

    fn set_up(&mut self, host: &str, environment: &[(&'static str, &str)]) -> &Stage {
        self.stage.configure(&format!("[decision]\nendpoint = \"https://{host}/v1\"\nmodel = \"jev\"\n"));
        self.stage.extra_env = environment.iter().map(|(name, value)| (*name, (*value).to_owned())).collect();
        &self.stage
    }

    fn take_tunnels(&self) -> Vec<String> {
        std::mem::take(&mut self.tunnels.lock().unwrap())
    }
}

fn serve(
    door: Door,
    mut stream: TcpStream,
    tls: &Arc<ServerConfig>,
    tunnels: &Mutex<Vec<String>>,
) -> std::io::Result<()> {
    let tunnel = match door {
        Door::Direct => return answer(stream, tls),
        Door::HttpProxy => accept_connect(&mut stream)?,
        Door::SocksProxy => accept_socks(&mut stream)?,
        Door::HttpsProxy => {
            let mut stream = StreamOwned::new(ServerConnection::new(tls.clone()).unwrap(), stream);
            let tunnel = accept_connect(&mut stream)?;
            tunnels.lock().unwrap().push(tunnel);
            return answer(stream, tls);
        }
    };
    tunnels.lock().unwrap().push(tunnel);
    answer(stream, tls)
}

/// The lines of a request up to the empty one.
fn read_head(stream: &mut impl BufRead) -> std::io::Result<Vec<String>> {
    stream.lines().take_while(|line| !line.as_ref().is_ok_and(String::is_empty)).collect()
}

fn header<'a>(head: &'a [String], name: &str) -> Option<&'a str> {
    head.iter().filter_map(|line| line.split_once(": ")).find(|it| it.0.eq_ignore_ascii_case(name)).map(|it| it.1)
}

fn accept_connect(stream: &mut (impl Read + Write)) -> std::io::Result<String> {
    let head = read_head(&mut BufReader::new(&mut *stream))?;
    stream.write_all(b"HTTP/1.1 200 OK\r\n\r\n")?;
    Ok(format!("{} as {}", head[0], header(&head, "proxy-authorization").unwrap_or("nobody")))
}

/// SOCKS 5 without a password, to a host that is given by name.
fn accept_socks(stream: &mut TcpStream) -> std::io::Result<String> {
    let mut greeting = [0; 3];
    stream.read_exact(&mut greeting)?;
    stream.write_all(&[5, 0])?;
    let mut request = [0; 5];
    stream.read_exact(&mut request)?;
    let mut name = vec![0; request[4].into()];
    stream.read_exact(&mut name)?;
    let mut port = [0; 2];
    stream.read_exact(&mut port)?;
    stream.write_all(&[5, 0, 0, 1, 0, 0, 0, 0, 0, 0])?;
    Ok(format!("SOCKS {}:{}", text(&name), u16::from_be_bytes(port)))
}

fn answer(stream: impl Read + Write, tls: &Arc<ServerConfig>) -> std::io::Result<()> {
    let mut stream = BufReader::new(StreamOwned::new(ServerConnection::new(tls.clone()).unwrap(), stream));
    let head = read_head(&mut stream)?;
    let length = header(&head, "content-length").map_or(0, |length| length.parse().unwrap());
    stream.read_exact(&mut vec![0; length])?;
    let body = r#"{"answers": {"answer": {"type": "noul", "noul": 0.9}}}"#;
    write!(stream.get_mut(), "HTTP/1.1 200 OK\r\ncontent-length: {}\r\n\r\n{body}", body.len())?;
    stream.get_mut().flush()
}

#[test]
fn a_private_authority_is_trusted_once_the_environment_names_it() {
    let mut company = Company::new();
    let judge = company.open(Door::Direct);
    let refusal = company.set_up(&judge, &[]).fail(2, &QUESTION);
    assert!(refusal.contains("authority is not trusted") && refusal.contains("SSL_CERT_FILE"), "{refusal}");

    let file = company.authority.clone();
    let copy = company.stage.write("roots/company.pem", &std::fs::read_to_string(&file).unwrap());
    let folder = copy.parent().unwrap().to_str().unwrap();
    for (variable, place) in [("SSL_CERT_FILE", &*file), ("SSL_CERT_DIR", folder), ("NODE_EXTRA_CA_CERTS", &file)] {
        assert_eq!(company.set_up(&judge, &[(variable, place)]).succeed(&QUESTION), ANSWER, "{variable}");
        let refusal = company.set_up(&judge, &[(variable, "missing")]).fail(2, &QUESTION);
        assert!(refusal.contains(&format!("{variable} gives no certificate")), "{refusal}");
    }
}

#[test]
fn each_kind_of_proxy_carries_the_question() {
    let mut company = Company::new();
    let authority = company.authority.clone();
    for (door, variable, start, tunnel) in [
        (Door::HttpProxy, "HTTPS_PROXY", "http://me:pw@", "CONNECT judge.test:443 HTTP/1.1 as Basic bWU6cHc="),
        (Door::HttpsProxy, "https_proxy", "https://", "CONNECT judge.test:443 HTTP/1.1 as nobody"),
        (Door::SocksProxy, "ALL_PROXY", "socks5h://", "SOCKS judge.test:443"),
        (Door::SocksProxy, "HTTPS_PROXY", "socks5h://", "SOCKS judge.test:443"),
    ] {
        let proxy = format!("{start}{}", company.open(door));
        let stage = company.set_up("judge.test", &[(variable, &proxy), ("SSL_CERT_FILE", &authority)]);
        assert_eq!(stage.succeed(&QUESTION), ANSWER);
        assert_eq!(company.take_tunnels(), [tunnel]);
    }

    let proxy = company.open(Door::HttpProxy);
    let judge = company.open(Door::Direct);
    let stage = company.set_up(&judge, &[("HTTPS_PROXY", &proxy), ("SSL_CERT_FILE", &authority)]);
    assert_eq!(stage.succeed(&QUESTION), ANSWER);
    assert_eq!(company.take_tunnels(), [""; 0], "a proxy cannot reach this machine's loopback");
}

#[test]
fn a_proxy_that_cannot_be_used_is_named_without_its_password() {
    let mut company = Company::new();
    let spare = company.open(Door::HttpProxy);
    let no_socks_proxy = company.open(Door::Direct);
    for (scheme, cause) in [
        ("ftp", "judge.test: HTTPS_PROXY is not the URL of an http, https, socks4 or socks5 proxy"),
        ("socks5h", "judge.test, through the proxy in HTTPS_PROXY: "),
    ] {
        let proxy = format!("{scheme}://me:hunter2@{no_socks_proxy}");
        let refusal =
            company.set_up("judge.test", &[("HTTPS_PROXY", &proxy), ("ALL_PROXY", &spare)]).fail(2, &QUESTION);
        assert!(refusal.contains(cause) && !refusal.contains("hunter2"), "{refusal}");
    }
    assert_eq!(company.take_tunnels(), [""; 0]);
}
