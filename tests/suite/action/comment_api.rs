//! GitHub's API for the comments of one pull request, on loopback.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

pub const WRITING_TOKEN: &str = "token-that-may-write";
pub const BOT: &str = "github-actions[bot]";
const PAGE: usize = 100;

#[derive(Clone)]
pub struct Comment {
    pub author: String,
    pub body: String,
}

pub struct CommentApi {
    pub url: String,
    pub comments: Arc<Mutex<Vec<Comment>>>,
}

struct Request {
    method: String,
    path: String,
    may_write: bool,
    body: Value,
}

impl CommentApi {
    pub fn start() -> CommentApi {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let api = CommentApi {
            url: format!("http://{}", listener.local_addr().unwrap()),
            comments: Arc::default(),
        };
        let comments = api.comments.clone();
        std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let reply = answer(&read(&stream), &mut comments.lock().unwrap());
                let status = if reply.is_some() {
                    "200 OK"
                } else {
                    "403 Forbidden"
                };
                let body = reply.unwrap_or_default();
                write!(
                    stream,
                    "HTTP/1.1 {status}\r\nConnection: close\r\n\r\n{body}"
                )
                .unwrap();
            }
        });
        api
    }

    pub fn bodies_by(&self, author: &str) -> Vec<String> {
        let comments = self.comments.lock().unwrap();
        let own = comments.iter().filter(|it| it.author == author);
        own.map(|it| it.body.clone()).collect()
    }
}

fn read(stream: &TcpStream) -> Request {
    let mut reader = BufReader::new(stream);
    let lines = reader.by_ref().lines().map(Result::unwrap);
    let head = Vec::from_iter(lines.take_while(|line| !line.is_empty()));
    let length = head
        .iter()
        .find_map(|it| it.strip_prefix("Content-Length: "));
    let mut body = vec![0; length.map_or(0, |it| it.parse().unwrap())];
    reader.read_exact(&mut body).unwrap();
    let mut words = head[0].split(' ').map(String::from);
    Request {
        method: words.next().unwrap(),
        path: words.next().unwrap(),
        may_write: head.contains(&format!("Authorization: Bearer {WRITING_TOKEN}")),
        body: serde_json::from_slice(&body).unwrap_or_default(),
    }
}

/// `None` for what a job's token may not do. A comment's id is its position.
fn answer(request: &Request, comments: &mut Vec<Comment>) -> Option<Value> {
    let path = request.path.strip_prefix("/repos/team/extension/issues/")?;
    if request.method == "GET" {
        let page = path.strip_prefix("7/comments?per_page=100&page=")?;
        let kind = |it: &Comment| if it.author == BOT { "Bot" } else { "User" };
        let all = comments.iter().enumerate();
        let listed =
            all.map(|(id, it)| json!({"id": id, "user": {"login": it.author, "type": kind(it)}, "body": it.body}));
        let skipped = PAGE * (page.parse::<usize>().ok()? - 1);
        return Some(listed.skip(skipped).take(PAGE).collect());
    }
    let body = request.body["body"]
        .as_str()
        .filter(|_| request.may_write)?
        .into();
    match (request.method.as_str(), path.strip_prefix("comments/")) {
        ("POST", None) if path == "7/comments" => comments.push(Comment {
            author: BOT.into(),
            body,
        }),
        ("PATCH", Some(id)) => comments[id.parse::<usize>().ok()?].body = body,
        _ => return None,
    }
    Some(json!({}))
}
