//! The server under the scripted models. A fault in it would look like a hook that hangs.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::sync::mpsc;
use std::time::Duration;

use crate::support::PATIENCE;
use crate::support::http::Server;
use crate::support::model::Gate;

fn post(server: &Server, path: &str) -> TcpStream {
    let mut stream = TcpStream::connect(server.url().trim_start_matches("http://")).unwrap();
    stream.set_read_timeout(Some(PATIENCE)).unwrap();
    write!(stream, "POST {path} HTTP/1.1\r\nContent-Length: 2\r\n\r\n{{}}").unwrap();
    stream
}

#[test]
fn a_request_is_answered_however_many_others_are_held() {
    let gate = Gate::default();
    let held_at = gate.clone();
    let server = Server::start(move |exchange| {
        if exchange.path == "/held" {
            held_at.wait();
        }
        exchange.respond(200, "text/plain", "served".to_owned());
    });
    let is_served = |mut stream: TcpStream| {
        let mut reply = String::new();
        stream.read_to_string(&mut reply).unwrap();
        reply.ends_with("served\r\n0\r\n\r\n")
    };
    let held: Vec<_> = (0..16).map(|_| post(&server, "/held?beta=true")).collect();
    assert!(is_served(post(&server, "/free")));
    gate.open();
    assert!(held.into_iter().all(is_served));
}

#[test]
fn a_reply_arrives_piece_by_piece_and_ends_when_the_client_hangs_up() {
    let (report, outcome) = mpsc::channel();
    let server = Server::start(move |exchange| {
        let slow_piece = || {
            std::thread::sleep(Duration::from_millis(5));
            "more".to_owned()
        };
        report.send(exchange.respond_in_pieces(200, "text/plain", std::iter::repeat_with(slow_piece))).unwrap();
    });
    assert!(BufReader::new(post(&server, "/")).lines().any(|line| line.unwrap() == "more"));
    assert!(outcome.recv_timeout(PATIENCE).unwrap().is_err());
}
