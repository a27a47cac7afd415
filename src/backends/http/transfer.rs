//! One request and its response. An I/O thread reads ahead into a bounded inbox, and the host's
//! thread takes all that has gathered at once, so the busier it is, the less often it is woken.

use std::cell::Cell;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use reqwest::header::HeaderMap;
use reqwest::{Request, StatusCode};
use tokio::sync::Notify;

use super::{Failure, Fault, client};
use crate::backends::Io;
use crate::backends::io::CancelOnDrop;
use crate::error::{Error, Result};
use crate::telemetry::log;

/// Reading stops while the inbox holds this much, which in time stops the server too.
const READ_AHEAD_BYTES: usize = 64 << 10;

/// The body arrives as pieces of type `T`, which are made on the I/O thread.
pub struct Transfer<T> {
    io: Io,
    inbox: Arc<Inbox<T>>,
    /// The method and origin.
    label: String,
    reader: Cell<Option<CancelOnDrop>>,
}

struct Inbox<T> {
    contents: Mutex<Contents<T>>,
    emptied: Notify,
}

struct Contents<T> {
    head: Option<(StatusCode, HeaderMap)>,
    pieces: Vec<T>,
    /// How much of the body `pieces` stands for.
    byte_count: usize,
    ending: Option<Result<(), Fault>>,
    /// Dropping it resumes the task that waits.
    waiter: Option<Box<dyn Send>>,
}

impl<T: Send + 'static> Transfer<T> {
    /// Sends `request`. `cut` adds the pieces that a chunk completes; `None` is the end of the body.
    pub fn start(
        io: Io,
        request: Request,
        cut: impl FnMut(Option<&[u8]>, &mut Vec<T>) + Send + 'static,
    ) -> Result<Self> {
        let contents =
            Contents { head: None, pieces: Vec::new(), byte_count: 0, ending: None, waiter: None };
        let inbox = Arc::new(Inbox { contents: contents.into(), emptied: Notify::new() });
        let label =
            format!("{} {}", request.method(), request.url().origin().ascii_serialization());
        let guard = EndOnDrop(inbox.clone());
        let reader = io.spawn(async move {
            let ending = guard.0.fill(request, cut).await.map_err(Fault::of);
            guard.0.end(ending);
        })?;
        Ok(Self { io, inbox, label, reader: Some(reader).into() })
    }

    /// Waits for the status and headers.
    pub async fn head(&self, is_redirect_wanted: bool) -> Result<(StatusCode, HeaderMap)> {
        let head = async {
            let head = self.wait_for(|contents| contents.head.take()).await?;
            let (status, headers) = head.ok_or_else(|| Error::new("The head was taken already"))?;
            if !is_redirect_wanted && matches!(status.as_u16(), 301..=303 | 307 | 308) {
                return Err(Error::new("unexpected redirect"));
            }
            Ok((status, headers))
        };
        log::backend_call("http", &self.label, head).await
    }

    /// All the pieces that have gathered, at least one; nothing at the end of the body.
    pub async fn read(&self) -> Result<Option<Vec<T>>> {
        let take = |contents: &mut Contents<T>| {
            if std::mem::take(&mut contents.byte_count) >= READ_AHEAD_BYTES {
                self.inbox.emptied.notify_one();
            }
            Some(std::mem::take(&mut contents.pieces)).filter(|pieces| !pieces.is_empty())
        };
        self.wait_for(take).await
    }

    /// Closes the connection, unless the body has been read through. A wait that is open fails.
    pub fn cancel(&self) {
        self.reader.take();
    }

    /// What came before a fault is handed out before it.
    async fn wait_for<U>(&self, take: impl Fn(&mut Contents<T>) -> Option<U>) -> Result<Option<U>> {
        let mut expected = None;
        loop {
            let ended = {
                let mut contents = self.inbox.lock();
                if let Some(found) = take(&mut contents) {
                    return Ok(Some(found));
                }
                if let Some(ending) = contents.ending.clone() {
                    return Ok(ending.map(|()| None)?);
                }
                expected.take().map(|(ticket, ended)| {
                    contents.waiter = Some(ticket);
                    ended
                })
            };
            // The host is asked with the lock released, so the inbox is looked at once more.
            match ended {
                Some(ended) => drop(ended.await?),
                None => expected = Some(self.io.expect_work()),
            }
        }
    }
}

impl<T> Inbox<T> {
    async fn fill(
        &self,
        request: Request,
        mut cut: impl FnMut(Option<&[u8]>, &mut Vec<T>),
    ) -> Result<(), Failure> {
        let mut response = client().await?.execute(request).await?;
        let head = (response.status(), std::mem::take(response.headers_mut()));
        self.deliver(|contents| contents.head = Some(head));
        let mut pieces = Vec::new();
        loop {
            let chunk = response.chunk().await?;
            cut(chunk.as_deref(), &mut pieces);
            let length = chunk.as_ref().map_or(0, |chunk| chunk.len());
            let is_full = self.add(&mut pieces, length);
            if chunk.is_none() {
                return Ok(());
            }
            if is_full {
                self.emptied.notified().await;
            }
        }
    }

    /// Bytes that complete no piece wake nobody, and so must not count as waiting to be taken.
    fn add(&self, pieces: &mut Vec<T>, length: usize) -> bool {
        let has_pieces = !pieces.is_empty();
        let mut contents = self.lock();
        contents.pieces.append(pieces);
        if !contents.pieces.is_empty() {
            contents.byte_count += length;
        }
        let (is_full, waiter) =
            (contents.byte_count >= READ_AHEAD_BYTES, contents.waiter.take_if(|_| has_pieces));
        drop(contents);
        drop(waiter);
        is_full
    }

    fn end(&self, ending: Result<(), Fault>) {
        self.deliver(|contents| contents.ending = contents.ending.take().or(Some(ending)));
    }

    fn deliver(&self, change: impl FnOnce(&mut Contents<T>)) {
        let mut contents = self.lock();
        change(&mut contents);
        contents.waiter = None;
    }

    fn lock(&self) -> MutexGuard<'_, Contents<T>> {
        self.contents.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Ends the inbox however its reader stops, so that no wait is left open.
struct EndOnDrop<T>(Arc<Inbox<T>>);

impl<T> Drop for EndOnDrop<T> {
    fn drop(&mut self) {
        self.0.end(Err(Fault { code: "ECANCELED", message: "The request was cancelled".into() }));
    }
}
