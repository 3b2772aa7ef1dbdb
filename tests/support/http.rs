//! The HTTP server under the scripted models: loopback, JSON in, and one request on each connection.
//!
//! Each connection has a thread of its own. With a pool, one that is held at a gate or kept open can leave another
//! unread, and the agent behind that one then waits for ever.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::Value;

/// Takes connections until it is dropped.
pub struct Server {
    address: SocketAddr,
    is_closed: Arc<AtomicBool>,
}

impl Server {
    pub fn start(handle: impl Fn(Exchange) + Clone + Send + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Self { address: listener.local_addr().unwrap(), is_closed: Arc::default() };
        let is_closed = server.is_closed.clone();
        std::thread::spawn(move || {
            for stream in listener.incoming().take_while(|_| !is_closed.load(Ordering::SeqCst)) {
                let handle = handle.clone();
                // A client may hang up before it has asked anything.
                std::thread::spawn(move || stream.and_then(Exchange::read).map(handle));
            }
        });
        server
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.is_closed.store(true, Ordering::SeqCst);
        // Wakes the listener, so that it sees the flag.
        let _ = TcpStream::connect(self.address);
    }
}

/// A request that has been read, and the way back to its client.
pub struct Exchange {
    /// Without the query.
    pub path: String,
    /// Nothing if it is not JSON.
    pub body: Option<Value>,
    headers: Vec<String>,
    /// Whole lines, for the response.
    added_headers: String,
    stream: TcpStream,
}

impl Exchange {
    fn read(stream: TcpStream) -> io::Result<Self> {
        stream.set_nodelay(true)?;
        let mut reader = BufReader::new(stream.try_clone()?);
        let mut lines = reader.by_ref().lines();
        let request_line = lines.next().ok_or(io::ErrorKind::UnexpectedEof)??;
        let path = request_line.split([' ', '?']).nth(1).ok_or(io::ErrorKind::InvalidData)?.to_owned();
        let headers = lines.take_while(|line| !line.as_ref().is_ok_and(String::is_empty)).collect::<Result<_, _>>()?;
        let mut exchange = Self { path, body: None, headers, added_headers: String::new(), stream };
        assert_eq!(exchange.header("transfer-encoding"), None, "only a body of a stated length can be read");
        let mut body = vec![0; exchange.header("content-length").map_or(0, |length| length.parse().unwrap())];
        reader.read_exact(&mut body)?;
        exchange.body = serde_json::from_slice(&body).ok();
        Ok(exchange)
    }

    pub fn header(&self, name: &str) -> Option<String> {
        let mut fields = self.headers.iter().filter_map(|line| line.split_once(':'));
        fields.find(|(field, _)| field.eq_ignore_ascii_case(name)).map(|(_, value)| value.trim().to_owned())
    }

    pub fn add_header(&mut self, name: &str, value: &str) {
        self.added_headers += &format!("{name}: {value}\r\n");
    }

    pub fn respond(self, status: u16, content_type: &str, body: String) {
        // A client that was interrupted has gone.
        let _ = self.respond_in_pieces(status, content_type, [body]);
    }

    /// Sends each piece as soon as `pieces` gives it. Fails within a piece or two of the client hanging up.
    pub fn respond_in_pieces(
        mut self,
        status: u16,
        content_type: &str,
        pieces: impl IntoIterator<Item = String>,
    ) -> io::Result<()> {
        let framing = format!("{}transfer-encoding: chunked\r\nconnection: close", self.added_headers);
        self.send(&format!("HTTP/1.1 {status} Scripted\r\ncontent-type: {content_type}\r\n{framing}\r\n\r\n"))?;
        // An empty chunk would end the body.
        for piece in pieces.into_iter().filter(|piece| !piece.is_empty()) {
            self.send(&format!("{:x}\r\n{piece}\r\n", piece.len()))?;
        }
        self.send("0\r\n\r\n")
    }

    fn send(&mut self, text: &str) -> io::Result<()> {
        self.stream.write_all(text.as_bytes())
    }
}
