//! A small HTTP server that keeps what it was asked.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::time::Instant;

use serde_json::Value;

#[derive(Clone, Debug)]
pub(crate) struct Request {
    pub(crate) method: String,
    pub(crate) path: String,
    pub(crate) query: HashMap<String, String>,
    headers: Vec<(String, String)>,
    pub(crate) at: Instant,
}

pub(crate) struct Response {
    /// 0 hangs up without a word.
    pub(crate) status: u16,
    pub(crate) headers: Vec<(&'static str, String)>,
    pub(crate) body: Vec<u8>,
}

pub(crate) struct Server {
    pub(crate) address: SocketAddr,
    log: Arc<Mutex<Vec<Request>>>,
}

impl Request {
    pub(crate) fn header(&self, name: &str) -> &str {
        self.headers.iter().find(|(key, _)| key.eq_ignore_ascii_case(name)).map_or("", |(_, value)| value)
    }
}

impl Response {
    pub(crate) fn json(status: u16, body: Value) -> Self {
        Self { status, headers: Vec::new(), body: body.to_string().into() }
    }

    pub(crate) fn header(mut self, name: &'static str, value: impl Into<String>) -> Self {
        self.headers.push((name, value.into()));
        self
    }
}

impl Server {
    pub(crate) fn start(answer: impl Fn(&Request) -> Response + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Self { address: listener.local_addr().unwrap(), log: Arc::default() };
        let shared = Arc::new((answer, server.log.clone()));
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let shared = shared.clone();
                std::thread::spawn(move || serve(stream, &shared.0, &shared.1));
            }
        });
        server
    }

    /// The requests whose path holds `part`.
    pub(crate) fn asked(&self, part: &str) -> Vec<Request> {
        self.log.lock().unwrap().iter().filter(|request| request.path.contains(part)).cloned().collect()
    }
}

fn serve(mut stream: TcpStream, answer: &dyn Fn(&Request) -> Response, log: &Mutex<Vec<Request>>) -> Option<()> {
    let mut reader = BufReader::new(&stream);
    // A TLS greeting gets what a plain web server would say.
    if !reader.fill_buf().ok()?.first()?.is_ascii_uppercase() {
        return stream.write_all(b"HTTP/1.1 400 Bad Request\r\n\r\n").ok();
    }
    let mut lines = reader.lines().map_while(Result::ok).take_while(|line| !line.is_empty());
    let first = lines.next()?;
    let [method, target, _] = first.split(' ').collect::<Vec<_>>()[..] else { return None };
    let (path, query) = target.split_once('?').unwrap_or((target, ""));
    let pair = |text: &str, mark: &str| text.split_once(mark).map(|(key, value)| (key.to_owned(), value.to_owned()));
    let request = Request {
        method: method.into(),
        path: path.into(),
        query: query.split('&').filter_map(|part| pair(part, "=")).collect(),
        headers: lines.filter_map(|line| pair(&line, ": ")).collect(),
        at: Instant::now(),
    };
    log.lock().unwrap().push(request.clone());
    let response = Some(answer(&request)).filter(|response| response.status != 0)?;
    let headers: String = response.headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
    let head = format!(
        "HTTP/1.1 {} X\r\nConnection: close\r\nContent-Length: {}\r\n{headers}\r\n",
        response.status,
        response.body.len()
    );
    stream.write_all(&[head.as_bytes(), if method == "HEAD" { b"" } else { &response.body }].concat()).ok()
}
