//! Rules about text that several areas share. Nothing here knows a Node or a Worker.

pub mod folding;
pub mod http_header;
pub mod http_url;
pub mod positions;
pub mod secret;
pub mod spelling;
pub mod words;
