//! The server under the scripted models. A fault in it would look like a hook that hangs.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::sync::mpsc;
use std::time::Duration;

use serde_json::{Value, json};

use crate::support::PATIENCE;
use crate::support::http::Server;
use crate::support::model::{Gate, Model, shell, update};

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

fn ask(model: &Model, messages: &[Value]) -> Value {
    let body = json!({"model": "m", "thinking": {"type": "adaptive", "display": "updates"}, "tools": [{"name": "Bash"}], "messages": messages});
    let body = body.to_string();
    let mut stream = TcpStream::connect(model.url.trim_start_matches("http://")).unwrap();
    write!(stream, "POST /v1/messages HTTP/1.1\r\nContent-Length: {}\r\n\r\n{body}", body.len()).unwrap();
    let mut reply = String::new();
    stream.read_to_string(&mut reply).unwrap();
    assert!(reply.contains("\r\nrequest-id: req_"), "{reply}");
    serde_json::from_str(reply.lines().find(|line| line.starts_with('{')).unwrap()).unwrap()
}

#[test]
fn the_model_refuses_what_the_service_refuses() {
    let model = Model::start();
    model.on("go", vec![update("Next.").and(shell("true")); 3]);
    let mut history = vec![json!({"role": "user", "content": "go"})];
    for _ in 0..3 {
        let content = ask(&model, &history)["content"].take();
        let result = json!({"type": "tool_result", "tool_use_id": content[2]["id"], "content": "ok"});
        history
            .extend([json!({"role": "assistant", "content": content}), json!({"role": "user", "content": [result]})]);
    }
    let refusal = |change: &dyn Fn(&mut Vec<Value>)| {
        let mut messages = history.clone();
        change(&mut messages);
        ask(&model, &messages);
        model.take_refusals().concat()
    };
    let without = |message: &mut Value, blocks: std::ops::Range<usize>| {
        drop(message["content"].as_array_mut().unwrap().drain(blocks))
    };

    assert_eq!(refusal(&|messages| without(&mut messages[1], 0..2)), "");
    assert_eq!(refusal(&|messages| without(&mut messages[5], 0..2)), "");
    assert!(refusal(&|messages| without(&mut messages[3], 0..2)).contains("left out in the middle"));
    assert!(refusal(&|messages| without(&mut messages[5], 1..2)).contains("stay or go together"));
    assert!(refusal(&|messages| without(&mut messages[5], 2..3)).contains("ends in thinking"));
    assert!(refusal(&|messages| without(&mut messages[6], 0..1)).contains("one `tool_result` for each"));
    assert!(
        refusal(&|messages| messages[2]["content"][0]["content"] = json!("moved")).contains("different conversation")
    );
    assert!(refusal(&|messages| messages[1]["content"][1]["thinking"] = json!("Else.")).contains("did not write"));
    assert!(refusal(&|messages| messages.push(json!({"role": "user", "content": " "}))).contains("blank"));
}
