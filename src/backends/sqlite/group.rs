//! Operations that share one transaction, so that many wait for the disk once.

use rusqlite::Connection;

use super::database::Access;
use super::failure::Outcome;
use super::file::snapshot;

/// Bounds how long the first member waits for the last.
pub const MAX_MEMBERS: usize = 64;

pub trait Member: Send {
    fn access(&self) -> Access;
    /// Does the work and keeps its result. It is called again if that was rolled back.
    fn attempt(&mut self, connection: &Connection) -> Outcome<()>;
    /// Gives the caller the result that was kept, or the failure.
    fn answer(self: Box<Self>, committed: Outcome<()>);
}

/// Nobody is answered before the commit. If a member fails, each runs again by itself, so that the
/// outcomes are those of one transaction each.
pub fn run(connection: &mut Connection, mut members: Vec<Box<dyn Member>>) {
    let committed = transact(connection, &mut members);
    let is_in_doubt = committed.is_err() && members.len() > 1;
    for member in members {
        if is_in_doubt {
            run(connection, vec![member]);
        } else {
            member.answer(committed.clone());
        }
    }
}

fn transact(connection: &mut Connection, members: &mut [Box<dyn Member>]) -> Outcome<()> {
    let writes = members.iter().any(|member| member.access() != Access::Read);
    let transaction = if writes { connection.transaction()? } else { snapshot(connection)? };
    members.iter_mut().try_for_each(|member| member.attempt(&transaction))?;
    Ok(transaction.commit()?)
}
