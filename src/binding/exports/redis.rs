//! `connectRedis`.

use std::rc::Rc;

use crate::backends::redis::Redis;
use crate::error::Result;
use crate::value::{Function, Value};

exports![client];

fn client(url: Value, options: Value) -> Result<Value> {
    Redis::new(&url, &options).map(client_object)
}

fn client_object(redis: Redis) -> Value {
    let redis = Rc::new(redis);
    object! {
        "connect" => Function::method(&redis, |it, []| async move { it.connect().await }),
        "get" => Function::method(&redis, |it, [key]| async move { it.get(&key).await }),
        "eval" => Function::method(&redis, |it, [script, operands]| async move { it.eval(&script, &operands).await }),
        "close" => Function::method(&redis, |it, []| async move { it.close().await }),
    }
}
