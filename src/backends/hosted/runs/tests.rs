//! The suite of every storage, on Postgres. Each storage is a Node.js process that is asked in lines
//! of JSON, and closing one kills it.

use std::cell::RefCell;
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};
use std::rc::Rc;

use futures_util::FutureExt;

use super::HostedRuns;
use crate::error::{Error, Result};
use crate::runs::tests::storage::check;
use crate::value::{Function, Object, Text, Value, json};

const HOST: &str = "packages/postgres/test/support/storage-host.mjs";
const OPERATIONS: &str = "create find claim append cancel abandon entries pieces list delete die";

struct Process(Child);

impl Process {
    fn ask(&mut self, operation: &str, arguments: &[Value]) -> Result<Value> {
        let request = json::stringify(&array![operation, arguments.to_vec()])?.unwrap();
        writeln!(self.0.stdin.as_mut().unwrap(), "{}", request.to_utf8()).unwrap();
        let mut line = String::new();
        BufReader::new(self.0.stdout.as_mut().unwrap()).read_line(&mut line).unwrap();
        let answer = json::parse(&Text::from_utf8(&line));
        answer.map_err(|_| Error::new(format!("{operation} was not answered")))?.get("result")
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _already_ended = self.0.kill().and_then(|()| self.0.wait());
    }
}

fn open() -> HostedRuns {
    let mut node = Command::new("node");
    let child = node.arg(HOST).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let (process, mut storage) = (Rc::new(RefCell::new(Process(child))), Object::default());
    for operation in OPERATIONS.split(' ') {
        let process = process.clone();
        let ask = move |arguments: &[Value]| process.borrow_mut().ask(operation, arguments);
        storage.insert(operation, Function::variadic(ask));
    }
    HostedRuns::new(storage.into())
}

#[test]
#[ignore = "needs the server that `npm run test:postgres` starts"]
fn postgres_passes_the_suite() {
    let close = async |storage: HostedRuns| drop(storage.0.call("die", &[]).await.unwrap());
    check(open, close).now_or_never().unwrap().unwrap();
}
